"""Plays the part of Unity for ML-Agents' trainer."""
