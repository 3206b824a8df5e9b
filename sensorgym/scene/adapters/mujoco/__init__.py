"""The adapter for MuJoCo."""
