"""Adapters to other engines. Only the ``*_world`` modules and their helpers import an engine."""
