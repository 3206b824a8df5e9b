"""The tables that hold shapes, and their broad phase. No other package writes to them."""
