"""Training data and model training."""
