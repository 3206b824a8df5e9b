"""Lists the things that the tags name, for `NearestSensor`.

A thing is a body that a tag names, with the geoms below it, or else a geom or flex that is named by
itself. In hits, a body has a number after those of the shapes.
"""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.mujoco.names import named_ancestors
from sensorgym.scene.adapters.mujoco.observer import Observer, Visibility
from sensorgym.scene.adapters.mujoco.rays import cast
from sensorgym.scene.tags import IGNORED, UNLISTED, TagFilter
from sensorgym.scene.world3d import Cone

_NONE = -1


class Entities:
    """The things that one observer may list with one filter, by tag and then as they are named.

    Attributes:
        numbers: The number of each one's shape or body.
        slots: The slot of its tag.
    """

    def __init__(self, observer: Observer, tags: TagFilter) -> None:
        model, simulation = observer.model, observer.simulation
        self.observer, self._tags = observer, tags
        named, count = simulation.named, len(simulation.tags)
        ancestors = np.array(named_ancestors(model, named))
        of_flexes = [np.unique(ancestors[bodies]) for bodies in simulation.flexes.bodies]
        bodies = [
            *ancestors[model.geom_bodyid],
            *(it[0] if len(it) == 1 else -1 for it in of_flexes),
        ]
        self._owners = np.array([count + it if it >= 0 else _NONE for it in bodies] + [_NONE])
        starts, things = {"geom": 0, "flex": model.ngeom, "body": count}, dict[int, str]()
        for (kind, own), tag in named.items():
            number = starts[kind] + own
            if kind == "body":
                is_own = observer.own_bodies[own]
            elif named.get(("body", bodies[number])) == tag:
                continue  # It is a part of that body.
            else:
                self._owners[number], is_own = number, observer.own_shapes[number]
            if tags.see_self or not is_own:
                things[number] = tag
        slots = tags.slots(things.values())
        order = [i for i in np.argsort(slots, kind="stable") if IGNORED < slots[i] < UNLISTED]
        self.numbers, self.slots = np.array(list(things), np.int64)[order], slots[order]
        self._sight: Visibility | None = None

    def in_sight(self, cone: Cone) -> tuple[Array, Array, Array] | None:
        """The indices of those in a cone, and the places and distances of all, over its reach.

        Returns None if a pose is not finite.
        """
        observer, data = self.observer, self.observer.data
        everything = [data.geom_xpos, observer.simulation.flexes.centers(), data.xpos]
        centers = np.concatenate(everything)[self.numbers]
        tip = observer.position + observer.frame(cone.rotate) @ cone.offset
        points = (centers - tip) @ observer.turned_frame(cone.rotate, cone.turn) / cone.reach
        distances = np.linalg.norm(points, axis=1)
        if not np.isfinite(distances).all():
            return None
        is_within = (distances <= 1) & (points[:, 0] >= (cone.least_cos - 1e-12) * distances)
        found = np.flatnonzero(is_within & self._are_shown())
        if cone.occlusion and len(found):
            if (is_hidden := self._are_hidden(self.numbers[found], centers[found])) is None:
                return None
            found = found[~is_hidden]
        return found, points, distances

    def _are_shown(self) -> Array:
        """False for a thing that has shapes, of which none can be seen."""
        if (sight := self.observer.sight(self._tags)) is not self._sight:
            shown = self._owners[:-1][self.observer.shown()]
            self._sight = sight
            self._shown: Array = np.isin(self.numbers, shown) | ~np.isin(self.numbers, self._owners)
        return self._shown

    def _are_hidden(self, numbers: Array, centers: Array) -> Array | None:
        """Whether the line from the observer to each centre meets another thing's shape first."""
        origin = self.observer.position
        lengths = np.linalg.norm(centers - origin, axis=1)
        rays = np.where(lengths[:, None] > 0, centers - origin, (1, 0, 0))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        sight = self.observer.sight_from(origin, self._tags)
        if (hits := cast(self.observer.simulation, sight, origin, rays, lengths.max())) is None:
            return None
        # A body's origin may lie just on the surface that it stands on.
        is_hidden: Array = (hits[1] < lengths * (1 - 1e-6)) & (self._owners[hits[0]] != numbers)
        return is_hidden
