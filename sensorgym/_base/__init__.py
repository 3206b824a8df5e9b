"""Plumbing that every other package may use. It knows nothing of sensors or scenes."""
