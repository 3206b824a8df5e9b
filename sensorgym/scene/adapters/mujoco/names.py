"""Finds the objects of a model by their names, in which ``*`` stands for any text."""

from collections.abc import Mapping, Sequence
from typing import Any

import mujoco

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.wildcards import compile_pattern
from sensorgym.scene.adapters.arguments import listed

_KINDS = {
    "body": (mujoco.mjtObj.mjOBJ_BODY, "nbody"),
    "geom": (mujoco.mjtObj.mjOBJ_GEOM, "ngeom"),
    "flex": (mujoco.mjtObj.mjOBJ_FLEX, "nflex"),
    "site": (mujoco.mjtObj.mjOBJ_SITE, "nsite"),
    "camera": (mujoco.mjtObj.mjOBJ_CAMERA, "ncam"),
    "joint": (mujoco.mjtObj.mjOBJ_JOINT, "njnt"),
    "sensor": (mujoco.mjtObj.mjOBJ_SENSOR, "nsensor"),
}


class UnknownNameError(ValueError):
    """The model has no object of a name."""


def name_of(model: Any, kind: str, number: int) -> str:
    """The name of an object, which is empty if it has none."""
    return mujoco.mj_id2name(model, _KINDS[kind][0], number) or ""


def find(model: Any, what: str, name: str, kinds: tuple[str, ...]) -> list[tuple[str, int]]:
    """The kind and id of each object that has or matches this name. Raises if there is none.

    ``what`` begins the error, as in ``"MujocoScene: observer"``.
    """
    numbers = [(kind, mujoco.mj_name2id(model, _KINDS[kind][0], name)) for kind in kinds]
    if found := [(kind, number) for kind, number in numbers if number >= 0]:
        return found
    names = {
        (kind, number): own
        for kind in kinds
        for number in range(getattr(model, _KINDS[kind][1]))
        if (own := name_of(model, kind, number))
    }
    match = compile_pattern(name).match
    if found := [key for key, own in names.items() if match(own)]:
        return found
    kind = " or ".join(filter(None, (", ".join(kinds[:-1]), kinds[-1])))
    raise UnknownNameError(
        f"{what} must name a {kind} of the model, "
        f"found {name!r}.{checks.closest(name, names.values(), most=3)}"
    )


def find_observer(model: Any, what: str, name: str) -> tuple[str, int]:
    """The kind and id of an observer. A body is preferred to a site, and a site to a camera."""
    found = find(model, what, name, ("body", "site", "camera"))
    names = list(dict.fromkeys(name_of(model, *each) for each in found))
    if len(names) > 1:
        raise ValueError(
            f"{what} must match one name, found that {name!r} matches {checks.show(names)}"
        )
    return found[0]


def named_by_tags(model: Any, tags: Mapping[str, Any]) -> dict[tuple[str, int], str]:
    """The kind and id of each body, geom and flex that the tags name, with its first tag."""
    named: dict[tuple[str, int], str] = {}
    for tag, names in tags.items():
        for name in listed(names):
            for key in find(model, f"MujocoScene: tags[{tag!r}]", name, ("body", "geom", "flex")):
                named.setdefault(key, tag)
    return named


def named_ancestors(model: Any, named: Mapping[tuple[str, int], str]) -> list[int]:
    """For each body, the nearest one at or above it that has a tag, or -1."""
    found: list[int] = []
    for body, parent in enumerate(model.body_parentid.tolist()):  # Parents come first.
        found.append(body if ("body", body) in named else found[parent] if parent else -1)
    return found


def shape_tags(
    model: Any, named: Mapping[tuple[str, int], str], flex_bodies: Sequence[Array]
) -> list[str | None]:
    """The tag of each geom, and then of each flex.

    A shape with no tag of its own takes that of its nearest tagged ancestor body. A flex takes the
    tag of its bodies only if they all have the same one.
    """
    of_body = [named.get(("body", it)) for it in named_ancestors(model, named)]
    bodies = model.geom_bodyid.tolist()
    found = [named.get(("geom", i), of_body[body]) for i, body in enumerate(bodies)]
    for i, of_flex in enumerate(flex_bodies):
        shared = {of_body[body] for body in of_flex.tolist()}
        found.append(named.get(("flex", i), shared.pop() if len(shared) == 1 else None))
    return found
