"""Reports on what sensors read. They need no display."""
