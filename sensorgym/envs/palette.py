"""The colours that the example scenes share."""

__all__ = ["AGENT", "BAD", "GOLD", "GOOD", "INK", "VIOLET", "WALL"]

AGENT = (104, 160, 232)
WALL = (124, 136, 158)
GOOD = (112, 200, 150)
BAD = (232, 116, 124)
GOLD = (236, 196, 110)
VIOLET = (176, 146, 228)
INK = (40, 46, 58)
