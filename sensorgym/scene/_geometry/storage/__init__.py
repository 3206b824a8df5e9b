"""The tables that hold shapes, and their broad phase. No other code writes to them."""
