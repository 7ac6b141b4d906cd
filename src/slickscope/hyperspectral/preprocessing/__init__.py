"""Stages that convert a cube to model features."""
