"""Readers of cubes, wavelengths and labels, and the ENVI writer."""
