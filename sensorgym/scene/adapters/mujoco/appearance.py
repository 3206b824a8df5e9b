"""Which of a model's geoms and flexes can be seen, and in what colour."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array

DRAWN_GROUPS = (0, 1, 2)  # MuJoCo's renderer hides the others, unless it is told to show them.
_DEFAULT_COLOR = (0.5, 0.5, 0.5, 1.0)  # A shape's default. Any other overrides its material's.
_FIELDS = ("rgba", "group", "contype", "conaffinity")


def _materials(model: Any) -> Array:
    """The material of each geom and flex, or -1. A flex that has several takes its most opaque."""
    of_flexes = model.flex_matid
    if len(of_flexes) > model.nflex:  # Later versions have one for each element.
        alphas = np.append(model.mat_rgba[:, 3], 1)
        each = np.split(of_flexes, model.flex_elemadr[1:])
        of_flexes = [materials[alphas[materials].argmax()] for materials in each]
    return np.concatenate([model.geom_matid, of_flexes])


class Appearance:
    """Colour and visibility of each geom, then of each flex. `refresh` picks up model edits.

    Attributes:
        version: It goes up with each edit.
        colors: The RGBA that MuJoCo's renderer gives each shape.
        collides: Whether each can take part in a contact.
    """

    colors: Array
    collides: Array

    def __init__(self, model: Any) -> None:
        self._fields = [
            (getattr(model, f"geom_{it}"), getattr(model, f"flex_{it}")) for it in _FIELDS
        ]
        self._model = model
        self._paired = np.concatenate([model.pair_geom1, model.pair_geom2])
        arrays = [array for pair in self._fields for array in pair]
        arrays += [model.geom_matid, model.flex_matid, model.mat_rgba]
        self._watched = [array for array in arrays if array.size]
        self._last: list[bytes] | None = None
        self.version = 0
        self.refresh()

    def refresh(self) -> None:
        """Read the model again if it was edited."""
        now = [array.tobytes() for array in self._watched]
        if now == self._last:
            return
        self._last, self.version = now, self.version + 1
        own, groups, contypes, affinities = map(np.concatenate, self._fields)
        materials, of_material = _materials(self._model), own.copy()
        of_material[materials >= 0] = self._model.mat_rgba[materials[materials >= 0]]
        self.colors = np.where((own == _DEFAULT_COLOR).all(axis=1)[:, None], of_material, own)
        self.collides = (contypes | affinities) != 0
        self.collides[self._paired] = True
        self._stops_rays = of_material[:, 3] != 0  # mj_ray asks the material, if there is one.
        self._groups = groups.clip(0, mujoco.mjNGROUP - 1)

    def seen(self, groups: Sequence[int] | None, tagged: Array, in_color: bool) -> Array:
        """Whether each shape is seen: by MuJoCo's renderer if ``in_color``, or else by its rays.

        A marker, which is see-through and does not collide, is seen only if it is tagged.
        """
        alphas = self.colors[:, 3]
        groups = groups or (DRAWN_GROUPS if in_color else range(mujoco.mjNGROUP))
        visible = (alphas != 0 if in_color else self._stops_rays) & np.isin(self._groups, groups)
        seen: Array = visible & (self.collides | (alphas >= 1) | tagged)
        return seen
