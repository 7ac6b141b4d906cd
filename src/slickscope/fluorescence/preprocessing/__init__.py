"""Stages that convert input data to model features."""
