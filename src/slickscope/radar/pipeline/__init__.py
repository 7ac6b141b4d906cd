"""Inference, as a sequence of named stages."""
