"""Image segmentation for all imaging sensors: labelled datasets, networks, training and inference.

`training` imports `datasets`, `networks` and `inference`, which do not import each other.
"""
