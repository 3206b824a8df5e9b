"""Kernels that read the tables, and find which shapes are hit and how far away they are."""
