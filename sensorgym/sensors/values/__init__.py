"""The sensors that read a source."""
