"""Plots of spectra and of scores, as PNG bytes."""
