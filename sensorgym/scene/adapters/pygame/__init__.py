"""The adapter for pygame games and plain data.

The user *declares* what shapes a game's objects ("things") have, with `Circles`, `Tiles` and so on.
At each step, a reader turns each source into a `Layer`, and `MirrorWriter` copies the layers that
have changed to the row's `Mirror`.
"""
