"""The forest, the detector that combines it with the network, and novelty detection."""
