"""The sensors that query a scene, and encode its hits."""
