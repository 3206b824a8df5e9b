"""Reads and writes ``.demo`` files."""
