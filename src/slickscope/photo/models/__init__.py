"""Models: loading, fitting and prediction."""
