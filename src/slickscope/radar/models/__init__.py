"""The radar detector, its method presets and its threshold search."""
