"""A large scene must read like brute force, however its shapes change."""

import numpy as np
import pytest

from sensorgym.scene import Scene
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.sensors import (
    CameraSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.wrappers import vector
from tests.scene.adapters.stages import Batch
from tests.support import scene_with_observer, sense


def brute_force(origin, angles, centers, radii, length):
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    along = directions @ (centers - origin).T
    excess = ((centers - origin) ** 2).sum(axis=1) - radii**2
    with np.errstate(invalid="ignore"):
        hits = along - np.sqrt(along**2 - excess)
    hits = np.where(excess <= 0, 0, np.where(hits >= 0, hits, np.inf))
    return np.minimum(hits.min(axis=1) / length, 1)


@pytest.mark.parametrize(
    ("extent", "length", "movers"),
    [((60, 60), 8, 5), ((60, 60), 8, 500), ((900, 1), 8, 5), ((1, 900), 30, 5), ((40, 40), 500, 5)],
)
def test_shapes_move_appear_and_vanish_at_every_step(extent, length, movers):
    rng = np.random.default_rng(0)

    def somewhere(*shape):
        return rng.uniform(-1, 1, (*shape, 2)) * extent

    scene, me = scene_with_observer()
    radii = [*rng.uniform(0.1, 0.6, 600), 6.0, 0.2]
    balls = [scene.add_circle(somewhere(), radius) for radius in radii]
    balls[-1].position = (1e12, -1e12)
    suite = SensorSuite(LidarSensor(24, length), scene=scene)
    suite.reset()
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    for _ in range(80):
        radii.append(0.5)
        balls.append(scene.add_circle(somewhere(), 0.5))
        group = scene.group(balls)
        group[rng.choice(600, movers, replace=False)].position = somewhere(movers)
        group.active = rng.random(len(balls)) < 0.8
        me.position, me.angle = somewhere(), rng.uniform(-4, 4)
        present = group.position[group.active], np.array(radii)[group.active]
        expected = brute_force(me.position, me.angle + turns, *present, length)
        np.testing.assert_allclose(suite.step(), expected, atol=1e-6)
    assert scene._store.t.cell_size > 0


def test_each_world_has_its_own_grid():
    rng = np.random.default_rng(1)
    scene = Scene(worlds=3)
    centers = rng.uniform(-30, 30, (400, 3, 2))
    for center in centers:
        scene.add_circle(center, 0.5)
    angles = np.linspace(0, 6, 40)
    directions = np.broadcast_to(np.column_stack([np.cos(angles), np.sin(angles)]), (3, 40, 2))
    for _ in range(3):
        found = np.minimum(scene.raycast((0, 0), directions, 9).distance / 9, 1)
        for world in range(3):
            expected = brute_force(np.zeros(2), angles, centers[:, world], 0.5, 9)
            np.testing.assert_allclose(found[world], expected, atol=1e-9)
    assert scene._store.t.cell_size > 0


def test_later_shapes_stay_on_top_in_a_large_scene():
    scene, _ = scene_with_observer()
    rng = np.random.default_rng(2)
    for i, center in enumerate(rng.uniform(-6, 6, (250, 2))):
        scene.add_circle(center, 0.8, color=(i, 0, 0))
    scanned, indexed = (sense(scene, CameraSensor(8)) for _ in range(2))
    assert scene._store.t.cell_size > 0
    np.testing.assert_array_equal(scanned, indexed)


SENSORS = [
    LidarSensor(32, 5),
    RayPerceptionSensor(["agent", "rock"], length=9, features=["number"]),
    NearestSensor(["agent", "rock"], 8, 5, features=["number"]),
]


def crowd_readings(worlds, agents, size, wrap, sensors, check):
    """What a crowd reads while it walks, jumps, hides, loses its rocks and gains others."""
    rng = np.random.default_rng(3)
    edges = {"bounds": ((0, 0), size), "wrap": True} if wrap else {}
    scene = Scene(worlds=worlds, **edges)

    def add(tag, radius):
        shape = scene.add_circle(rng.uniform(0, size), radius, tag=tag)
        shape["number"] = rng.random()
        return shape

    rocks = [add("rock", radius) for radius in [3.0, *rng.uniform(0.1, 0.4, 150)]]
    bodies = [add("agent", 0.2) for _ in range(agents)]
    for agent, body in enumerate(bodies):
        scene.add_observer(body, agent=agent)
    inner = Batch(worlds * agents, scene=scene)
    env, readings = vector.SensorObservation(inner, sensors, flatten=True), []
    env.reset()
    for step in range(8):
        crowd = scene.group(bodies + rocks[1::2])
        crowd.position += rng.normal(0, 20 if step == 2 else 0.5, crowd.position.shape)
        if step == 5:  # On a lattice, many things are equally near.
            crowd.position = np.rint(crowd.position)
        crowd.angle = rng.uniform(-4, 4, crowd.angle.shape)
        crowd.active = rng.random(crowd.active.shape) < 0.9
        for _ in range(15):
            rocks.pop(rng.integers(1, len(rocks))).remove()
            rocks.append(add("rock", 0.3))
        readings.append(env.step(np.zeros(worlds * agents, int))[0])
        check(scene._store.t)
    return np.array(readings)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize(
    ("worlds", "agents", "size"),
    [
        (1, 300, (40, 40)),
        (1, 300, (600, 3)),
        (1, 300, (3, 600)),
        (1, 200, (12, 12)),
        (3, 80, (30, 20)),
    ],
)
def test_a_moving_crowd_is_sorted_at_every_step_and_reads_like_a_scan(
    worlds, agents, size, wrap, monkeypatch
):
    def is_sorted(t):
        assert t.cell_size > 0
        assert t.unindexed[0] <= 1  # the large rock

    def is_scanned(t):
        assert t.cell_size == 0

    indexed = crowd_readings(worlds, agents, size, wrap, SENSORS, is_sorted)
    monkeypatch.setattr(Store, "_rebuild", lambda self: None)
    scanned = crowd_readings(worlds, agents, size, wrap, SENSORS, is_scanned)
    assert len(np.unique(scanned)) > 10_000
    np.testing.assert_array_equal(indexed, scanned)


def test_one_observer_does_not_pay_for_sorting_at_every_step(monkeypatch):
    scene, me = scene_with_observer()
    balls = scene.group([scene.add_circle((i % 30, i // 30), 0.2) for i in range(900)])
    suite = SensorSuite(LidarSensor(8, 5), scene=scene)
    suite.reset(), suite.step()
    calls, rebuild = [], Store._rebuild
    monkeypatch.setattr(Store, "_rebuild", lambda self: calls.append(0) or rebuild(self))
    for moving, expected in ((me, 0), (balls, 1)):
        for _ in range(40):
            moving.position += 0.01
            suite.step()
        assert len(calls) == expected


def test_of_equal_hits_a_raycast_gives_the_oldest_shape_in_a_large_scene():
    rng, scene = np.random.default_rng(4), Scene()
    centers = rng.uniform(0, 12, (400, 2))
    for center in centers:
        scene.add_circle(center, 0.6)
    found = [shape.position for shape in scene.raycast(centers, (1, 0), 3).shape]
    assert scene._store.t.cell_size > 0
    covers = np.linalg.norm(centers[:, None] - centers, axis=2) <= 0.6
    np.testing.assert_array_equal(found, centers[covers.argmax(axis=1)])
