"""The adapters for pymunk and Box2D, whose shapes are fixed to bodies."""
