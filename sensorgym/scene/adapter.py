"""The base of the adapters, and the binding of whatever is given as ``scene=``."""

from dataclasses import dataclass

from sensorgym._base.descriptions import Description
from sensorgym._rows.feed import Feed
from sensorgym.scene.bound import BoundScene
from sensorgym.scene.native import NativeScene
from sensorgym.scene.scene import Scene


@dataclass(frozen=True, repr=False)
class SceneAdapter(Description, abstract=True):
    """Describes how to read the world of another engine."""

    def _bind(self, feed: Feed) -> BoundScene:
        """The scene that this adapter finds in the feed's env."""
        raise NotImplementedError


def bind_scene(given: SceneAdapter | Scene | None, feed: Feed, owner: str) -> BoundScene:
    """Bind an adapter, a scene, or else the env's own scene. ``owner`` is the sensor that asks."""
    if isinstance(given, SceneAdapter):
        return given._bind(feed)
    if given is None and "env" in feed.refusals:
        raise ValueError(f"{owner} needs a scene, but {feed.refusals['env']}")
    return NativeScene(feed, owner, given)
