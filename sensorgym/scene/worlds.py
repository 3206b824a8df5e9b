"""What spatial sensors ask their queries of: a scene or an adapter, bound to a feed."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._descriptions import Description
from sensorgym._feed import Feed
from sensorgym._kernels import Array
from sensorgym.scene.fans import Fan, cast_fan
from sensorgym.scene.geometry import Geometry
from sensorgym.scene.scene import Scene


class World(ABC):
    """The surroundings of each row of a feed."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self._expected: list[tuple[str, str]] = []

    @abstractmethod
    def refresh(self) -> None:
        """Catch up with the env. Called once an update, before any query."""

    @abstractmethod
    def tags(self) -> Collection[str | None]:
        """The tags that the world has."""

    @abstractmethod
    def check_fan(self, owner: str, fan: Fan) -> None:
        """Raise if the world cannot cast these rays."""

    @abstractmethod
    def cast(self, fan: Fan, out_fraction: Array, out_slot: Array) -> None:
        """For each live row and ray: the hit fraction, and a tag's slot, UNLISTED or MISSED."""

    @abstractmethod
    def top_view(self, row: int) -> tuple[Geometry, int, int]:
        """What to draw for a row: the geometry, the world in it, and the observer's shape."""

    def expect(self, owner: str, tags: Collection[str]) -> None:
        """Have `warn_of_unknown_tags` look for these."""
        self._expected += [(owner, tag) for tag in tags if tag]

    def warn_of_unknown_tags(self) -> None:
        """Warn, once, of each expected tag that the world lacks."""
        while self._expected:
            owner, tag = self._expected.pop(0)
            known = [known for known in self.tags() if known]
            if tag not in known:
                hint = _checks.closest(tag, known)
                warnings.warn(f"{owner}: the scene has no tag {tag!r}.{hint}", stacklevel=2)


class FlatWorld(World):
    """A 2-D world held in `Geometry`, which serves every spatial sensor.

    Attributes:
        parts: Each geometry, with the rows that it serves, from and before.
        observers: For each row, its world in that geometry and its observer's shape.
    """

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.parts: list[tuple[Geometry, int, int]] = []
        self.observers = np.zeros((feed.rows, 2), np.int64)

    def query(
        self,
        kernel: Callable[..., None],
        tags: tuple[str, ...],
        ignore: tuple[str, ...] | None,
        *args: Any,
    ) -> None:
        """Run ``kernel(start, stop, tables, slots, observers, mode, mirror, *args)``."""
        feed = self.feed
        for geometry, start, stop in self.parts:
            tables = tuple(geometry.ready())  # numba takes a plain tuple faster than a named one.
            slots, mirror = geometry.slots(tags, ignore), geometry.mirror
            feed.run(kernel, start, stop, tables, slots, self.observers, feed.mode, mirror, *args)

    def tags(self) -> Collection[str | None]:
        return {tag for geometry, _, _ in self.parts for tag in geometry.tags}

    def check_fan(self, owner: str, fan: Fan) -> None:
        if fan.pitches is not None or len(fan.offset) > 2:
            option = "an offset of three numbers" if fan.pitches is None else "pitch_degrees"
            raise ValueError(f"{owner}: {option} needs a 3-D scene (MujocoScene), found a 2-D one")

    def cast(self, fan: Fan, out_fraction: Array, out_slot: Array) -> None:
        self.query(cast_fan, fan.tags, fan.ignore, *fan.arguments, out_fraction, out_slot)

    def top_view(self, row: int) -> tuple[Geometry, int, int]:
        geometry = next(geometry for geometry, start, stop in self.parts if start <= row < stop)
        return geometry, int(self.observers[row, 0]), int(self.observers[row, 1])


class SceneWorld(FlatWorld):
    """The `Scene` that an env keeps in its attribute ``scene``."""

    def __init__(self, feed: Feed, owner: str, scene: Scene | None) -> None:
        super().__init__(feed)
        self._owner, self._given = owner, scene
        self._scene: Scene | None = None
        self._observer_count = 0
        found = scene or getattr(feed.unwrapped, "scene", None)
        if found is not None or not _may_get_scene(feed.unwrapped):
            self._check(found)

    def _check(self, scene: Any) -> Scene:
        feed = self.feed
        if not isinstance(scene, Scene):
            raise ValueError(
                f"{self._owner} needs a scene: give the env a Scene as its attribute 'scene', or "
                "pass an adapter such as scene=PygameScene(...). "
                f"Found {'none' if scene is None else _checks.show(scene)} on "
                f"{type(feed.unwrapped).__name__}. If it is made in reset, set it to None before."
            )
        worlds = 1 if feed.batch is None else feed.rows
        if scene.worlds != worlds:
            raise ValueError(
                f"{self._owner}: the scene has {scene.worlds} worlds and the env has {worlds}. "
                f"Make it with Scene(worlds={worlds})."
            )
        return scene

    def refresh(self) -> None:
        feed = self.feed
        scene: Any = self._given or getattr(feed.unwrapped, "scene", None)
        known = self._scene
        if known is None or scene is not known or len(known._observers) != self._observer_count:
            self._scene = self._check(scene)
            self._observer_count = len(self._scene._observers)
            self.parts = [(scene._geometry, 0, feed.rows)]
            self.observers[:, 0] = 0 if feed.batch is None else np.arange(feed.rows)
            self.observers[:, 1] = [self._observer(scene, step.agent) for step in feed.steps]
            self._complete = bool(self.observers.min() >= 0)
        if not self._complete:
            for row in feed.live:
                if self.observers[row, 1] < 0:
                    raise self._no_observer(scene, feed.step(row).agent)

    @staticmethod
    def _observer(scene: Scene, agent: Any) -> int:
        if agent is None and len(scene._observers) == 1:
            return next(iter(scene._observers.values()))
        return scene._observers.get(agent, -1)

    def _no_observer(self, scene: Scene, agent: Any) -> ValueError:
        call = "shape" if agent is None else f"shape, agent={agent!r}"
        return ValueError(
            f"{self._owner} needs an observer: call scene.add_observer({call}). "
            f"Found observers for {list(scene._observers)}."
        )


def _may_get_scene(env: Any) -> bool:
    """Whether an env that has no scene yet may make one in ``reset``: its code names one."""
    members = (member for cls in type(env).__mro__ for member in vars(cls).values())
    return hasattr(env, "scene") or any(
        "scene" in member.__code__.co_names for member in members if inspect.isfunction(member)
    )


@dataclass(frozen=True, repr=False)
class SceneAdapter(Description, ABC, abstract=True):
    """Describes how to read the world of another engine."""

    @abstractmethod
    def _bind(self, feed: Feed) -> World:
        """The world that this adapter finds in the feed's env."""
