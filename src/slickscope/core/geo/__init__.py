"""Georeferencing and WGS 84 geometry."""
