"""Overview images and plots."""
