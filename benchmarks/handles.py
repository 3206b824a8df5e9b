"""A `Scene` used by hand, one call at a time, beside the same calls in pymunk."""

import itertools

import numpy as np
import pymunk

from benchmarks.fixtures import RAY_LENGTH, SIDE, clutter
from benchmarks.harness import faster, race
from sensorgym.scene import Scene


def our_scene(circles, segments):
    scene = Scene()
    for center, radius in circles:
        scene.add_circle(center, radius, tag="round")
    for start, end in segments:
        scene.add_segment(start, end, tag="flat")
    return scene


def their_space(circles, segments):
    """All on the static body and added in one call, which is pymunk's fastest way."""
    space = pymunk.Space()
    body = space.static_body
    space.add(
        *[pymunk.Circle(body, radius, center) for center, radius in circles],
        *[pymunk.Segment(body, start, end, 0.0) for start, end in segments],
    )
    return space


def plain_clutter(count):
    circles, segments = (shapes.tolist() for shapes in clutter(count))
    return [((x, y), r) for x, y, r in circles], [((a, b), (c, d)) for a, b, c, d in segments]


def mover(thing, points):
    def move():
        for point in points:
            thing.position = point

    return move


def reader(thing, times):
    return lambda: [thing.position for _ in range(times)]


def rows():
    rng, shapes = np.random.default_rng(0), plain_clutter(64)
    starts, angles = rng.uniform(-SIDE / 4, SIDE / 4, (256, 2)), rng.uniform(-np.pi, np.pi, 256)
    units = np.column_stack([np.cos(angles), np.sin(angles)])
    starts, units, ends = (
        list(map(tuple, it.tolist())) for it in (starts, units, starts + RAY_LENGTH * units)
    )
    count = len(starts)

    things = our_scene(*shapes).add_circle((0, 0), 0.3), pymunk.Body(1, 1)
    ours, theirs = race(*(mover(thing, starts) for thing in things))
    yield faster("Set a position", ours / count, "pymunk", theirs / count)
    ours, theirs = race(*(reader(thing, count) for thing in things))
    yield faster("Get a position", ours / count, "pymunk", theirs / count)

    raycast, query = our_scene(*shapes).raycast, their_space(*shapes)
    lengths, everything = itertools.repeat(RAY_LENGTH), pymunk.ShapeFilter()
    ours, theirs = race(
        lambda: list(map(raycast, starts, units, lengths)),
        lambda: [
            query.segment_query_first(start, end, 0.0, everything)
            for start, end in zip(starts, ends, strict=True)
        ],
    )
    yield faster("One `raycast`, 64 shapes", ours / count, "pymunk", theirs / count)

    shapes = plain_clutter(100)
    ours, theirs = race(lambda: our_scene(*shapes), lambda: their_space(*shapes))
    yield faster("Build a scene of 100 shapes", ours, "pymunk", theirs)
