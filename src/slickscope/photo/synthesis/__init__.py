"""Labelled training images, composed from labelled spills and oil-free backgrounds."""
