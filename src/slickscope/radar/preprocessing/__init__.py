"""Stages that convert radar frames to the input image of the networks."""
