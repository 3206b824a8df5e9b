"""A large scene must read like brute force, however its shapes change."""

import numpy as np
import pytest

from sensorgym.scene import Scene
from sensorgym.sensors import CameraSensor, LidarSensor, SensorSuite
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
    assert scene._geometry.t.cell_size > 0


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
    assert scene._geometry.t.cell_size > 0


def test_later_shapes_stay_on_top_in_a_large_scene():
    scene, _ = scene_with_observer()
    rng = np.random.default_rng(2)
    for i, center in enumerate(rng.uniform(-6, 6, (250, 2))):
        scene.add_circle(center, 0.8, color=(i, 0, 0))
    scanned, indexed = (sense(scene, CameraSensor(8)) for _ in range(2))
    assert scene._geometry.t.cell_size > 0
    np.testing.assert_array_equal(scanned, indexed)
