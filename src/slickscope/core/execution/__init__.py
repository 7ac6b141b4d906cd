"""Threads, clusters, devices, batches and progress reporting."""
