"""The ray and nearest queries of a `Batch`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.overlay import check_points
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.core.world_access import WorldAccess
from sensorgym.scene.arguments import as_array, check_reach, thickness
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.patterns import RayPattern, check_rotate
from sensorgym.scene.tags import MISSED, UNLISTED, TagFilter
from sensorgym.scene.world import World
from sensorgym.sources.step_inputs import StepInputs

_MOST_PATTERNS = 32  # A sensor whose rays change at every step must not fill the memory.


class Hits(NamedTuple):
    """What a query found. Each array has an axis for the rows, then one for the rays or things.

    Attributes:
        found: Whether a ray hit, or a place in the list is taken.
        distance: How far, in world units. Where nothing was found, it is the query's reach.
        point: Where, as (ahead, left) of the observer, and in a 3-D scene also up. That is the
            end of a ray, or the centre of a thing, or zeros for an empty place.
        tag_index: The index in ``tags`` of the shape's tag, or −1 for another tag or for nothing.
    """

    found: Array
    distance: Array
    point: Array
    tag_index: Array


class Queries:
    """Checks one sensor's queries, sends them to the world, and turns the answers into `Hits`.

    Attributes:
        world: The world, from the first query on.
    """

    def __init__(self, owner: str, inputs: StepInputs, worlds: WorldAccess) -> None:
        self._owner, self._inputs, self._worlds = owner, inputs, worlds
        self.world: World | None = None
        self._expected: set[str] = set()
        self._patterns: dict[Any, RayPattern] = {}
        self._room = 8  # The places in a list that has no limit. It doubles when they run out.

    def rays(self, pattern: RayPattern, tags: Any, ignore: Any) -> Hits:
        """Where the rays of each row end."""
        listed = TagFilter(*check_listed_and_ignored(self._owner, tags, ignore))
        world = self._world((*listed.listed, *(listed.ignored or ())))
        world.check_rays(self._owner, pattern)
        results = self._results(len(pattern.directions))
        world.cast_rays(pattern, listed, results)
        distance = results.distance * np.float64(pattern.length)
        point = np.zeros((*distance.shape, world.dimensions))
        point[..., : pattern.origins.shape[1]] = (
            pattern.origins + pattern.directions * distance[..., None]
        )
        return _hits(results.slot, distance, point)

    def pattern(
        self, origins: Any, directions: Any, length: Any, radius: Any, rotate: Any
    ) -> RayPattern:
        """The pattern that a user's arguments describe. Recent ones are kept, to save time."""
        owner = self._owner
        directions = check_points(owner, "directions", as_array(owner, "directions", directions))
        origins = as_array(owner, "origins", origins)
        origins = check_points(owner, "origins", origins[None] if origins.ndim == 1 else origins)
        options = (
            check_reach(owner, "length", length),
            thickness(owner, radius),
            check_rotate(owner, "rotate", rotate),
        )
        key = (origins.shape, origins.tobytes(), directions.shape, directions.tobytes(), options)
        if key not in self._patterns:
            if len(origins) not in (1, len(directions)):
                raise ValueError(
                    f"{owner}: origins must be one point, or one for each of the "
                    f"{len(directions)} rays, found {len(origins)}"
                )
            sizes = np.hypot.reduce(directions, axis=1)[:, None]
            if not sizes.all():
                raise ValueError(f"{owner}: direction {sizes.argmin()} must not be all zeros")
            if len(self._patterns) == _MOST_PATTERNS:
                self._patterns.clear()
            self._patterns[key] = RayPattern.of(origins, directions / sizes, *options)
        return self._patterns[key]

    def nearest(self, tags: Any, max_distance: Any, count: Any, rotate: Any) -> Hits:
        """The nearest things of each row: ``count`` of them, or all for None."""
        owner = self._owner
        listed = TagFilter(check_tags(owner, "tags", tags), None)
        reach = check_reach(owner, "max_distance", max_distance)
        rotate, world = check_rotate(owner, "rotate", rotate), self._world(listed.listed)
        if count is not None:
            count = checks.count(owner, "max_entities", count)
        while True:
            results = self._results(count or self._room)
            points = np.zeros((*results.slot.shape, world.dimensions), np.float32)
            world.nearest(reach, rotate, listed, results, points)
            if count is not None or (results.slot[:, -1] == MISSED).all():
                scale = np.float64(reach)
                return _hits(results.slot, results.distance * scale, points * scale)
            self._room *= 2

    def _results(self, places: int) -> QueryResults:
        rows = len(self._inputs.live)
        checks.elements(self._owner, rows * places, "the hits of a query")
        return QueryResults.empty(rows, places)

    def _world(self, tags: Sequence[str]) -> World:
        """The world. The suite keeps it up to date from the first query on."""
        is_new = None not in self._worlds.made
        world = self._worlds.get(self._owner, [t for t in tags if t not in self._expected])
        self._expected.update(tags)
        self.world = world
        if is_new:
            world.refresh()
        world.check_expected()
        return world


def _hits(slots: Array, distance: Array, point: Array) -> Hits:
    return Hits(slots != MISSED, distance, point, np.where(slots < UNLISTED, slots, -1))
