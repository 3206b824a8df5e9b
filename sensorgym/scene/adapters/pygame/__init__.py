"""The adapter for pygame games and plain data."""
