"""The proof that the sensors teach. See docs/learning.md."""
