"""Runs the models that ML-Agents exports."""
