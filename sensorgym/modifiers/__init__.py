"""The built-in modifiers."""
