"""The inspector's window. It needs the extra ``inspector``."""
