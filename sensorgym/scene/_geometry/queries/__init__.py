"""Kernels that read the tables, and say which shapes were hit and how far away."""
