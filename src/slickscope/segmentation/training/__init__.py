"""Trainers for the segmentation networks, and calibration of their thresholds."""
