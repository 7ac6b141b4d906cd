"""The public functions and classes. Each module is imported on first use."""
