"""Finds the worlds and the agents of a vector env from its scene."""

from collections import Counter
from typing import Any

from sensorgym.scene.scene import Scene
from sensorgym.sources.roster import Roster


def observer_names(scene: Scene) -> list[Any]:
    """The agents that have a body in a scene, in the order that they were added."""
    return list(scene._store.observers)


def roster_of(env: Any, given: Any) -> Roster:
    """The rows of a native vector env: worlds × observers if its scene has as many, else worlds.

    If the env lists the same agents in ``possible_agents``, that gives their order. If it does not,
    a world's only observer loses its name.

    Args:
        given: What was passed as ``scene=``.
    """
    scene = given if isinstance(given, Scene) else getattr(env, "scene", None)
    if isinstance(scene, Scene):
        names = observer_names(scene)
        listed = list(getattr(env, "possible_agents", ()))
        is_listed = Counter(listed) == Counter(names)
        if (is_listed or len(names) > 1) and scene.worlds * len(names) == env.num_envs:
            return Roster(scene.worlds, listed if is_listed else names)
    return Roster(env.num_envs)
