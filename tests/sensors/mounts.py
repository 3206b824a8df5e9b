"""Where a mounted sensor sits, by angles and without the library's help."""

import numpy as np
import shapely

MOUNTS = [
    {},
    {"offset": (2, -1.5), "direction_degrees": 50},
    {"offset": (-1, 2.5), "direction_degrees": -120, "rotate": False},
]


def unit(angle):
    return np.array([np.cos(angle), np.sin(angle)])


class Frame:
    """A sensor's origin and axes. Left is a quarter turn counter-clockwise on screen."""

    def __init__(self, scene, me, mount, screen_up=False):
        quarter = -np.pi / 2 if scene.y_down else np.pi / 2
        angle = me.angle if mount.get("rotate", True) else quarter * screen_up
        ahead, left = mount.get("offset", (0, 0))
        self.origin = me.position + ahead * unit(angle) + left * unit(angle + quarter)
        angle += quarter * mount.get("direction_degrees", 0) / 90
        self.axes = np.array([unit(angle), unit(angle + quarter)])

    def along(self, vector):
        """A vector of the world as (ahead, left)."""
        return self.axes @ vector

    def point(self, ahead, left):
        return self.origin + np.array([ahead, left]) @ self.axes

    def cells(self, rows, columns, sides):
        """The row and column of each cell of a grid, and its polygon."""
        for row, column in np.ndindex(rows, columns):
            corners = [
                self.point((rows / 2 - row - i) * sides[0], (columns / 2 - column - j) * sides[1])
                for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))
            ]
            yield (row, column), shapely.Polygon(corners)
