"""Readers of scans, images, arrays, SAR rasters and labelled datasets."""
