"""Training of the forest and the network."""
