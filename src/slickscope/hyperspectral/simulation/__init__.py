"""Simulated flight lines with ground truth."""
