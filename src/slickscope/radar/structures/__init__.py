"""The radar data types that every other layer uses."""
