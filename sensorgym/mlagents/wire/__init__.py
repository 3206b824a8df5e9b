"""Observations and actions as Unity's messages hold them."""
