"""Overlays of features and mounts, at 32 pixels a unit, with the observer at pixel (64, 64)."""

import numpy as np
import pytest

from sensorgym import sensors as s
from sensorgym.viewer.arrows import MOVING
from sensorgym.wrappers import SensorObservation
from tests.viewer.test_rendering import Room, overlay_of

VELOCITY = {"features": ["velocity"], "direction_degrees": -90}


def shown(sensor, y_down=False):
    """The observer faces up the screen, and the wall on its right moves to the right and up."""
    room, up = Room(y_down=y_down), -1 if y_down else 1
    room.me.angle, room.wall.velocity = up * np.pi / 2, (3, 4 * up)
    env = SensorObservation(room, sensor)
    env.reset()
    return env


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max(), rows.max()]


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize("modify", [lambda it: it, lambda it: it.scale(3).stack(2)])
@pytest.mark.parametrize(
    ("sensor", "x"),
    [
        (s.RayPerceptionSensor(["wall"], 9, rays_per_direction=0, **VELOCITY), 4),
        (s.LidarSensor(1, 9, **VELOCITY), 4),
        (s.GridSensor(["wall"], 1, 1, 2, offset=(0, -5), **VELOCITY), 5),
        (s.NearestSensor(["wall"], 2, 9, offset=(1, 1), **VELOCITY), 4.5),
    ],
)
def test_an_arrow_starts_at_the_thing_and_points_where_it_goes(sensor, x, modify, y_down):
    arrow = (abs(shown(modify(sensor), y_down).render() - np.array(MOVING)) < 45).all(axis=2)
    left = 64 + 32 * x
    assert box_of(arrow) == pytest.approx([left, 64 - 0.8 * 36, left + 0.6 * 36, 64], abs=3)


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize("degrees", [0, 30, 135])
def test_an_arrow_points_the_same_way_however_the_sensor_is_turned(degrees, y_down):
    sensor = s.NearestSensor(["wall"], 1, 9, direction_degrees=degrees, features=["velocity"])
    arrow = (abs(shown(sensor, y_down).render() - np.array(MOVING)) < 45).all(axis=2)
    left = 64 + 32 * 4.5
    assert box_of(arrow) == pytest.approx([left, 64 - 0.8 * 36, left + 0.6 * 36, 64], abs=3)


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize(
    ("sensor", "box"),
    [
        (s.GridSensor(["wall"], 2, 1, (0.5, 2), offset=(0.5, -2)), [96, 32, 160, 64]),
        (
            s.GridSensor(["wall"], 1, 1, (2, 1), offset=(1, -2), direction_degrees=90),
            [96, 16, 160, 48],
        ),
        (s.NearestSensor(["wall"], 1, 1, fov_degrees=180, direction_degrees=-90), [64, 32, 96, 96]),
    ],
)
def test_a_mounted_outline_lies_where_the_sensor_looks(sensor, box, y_down):
    assert box_of(overlay_of(shown(sensor, y_down))) == pytest.approx(box, abs=2)


def test_unseen_cells_are_hatched():
    options = {"offset": (0, -5), "occlusion": True}
    plain, hatched = (
        shown(s.GridSensor(["wall"], 1, 4, 1, unseen=it, **options)).render()
        for it in (False, True)
    )
    assert box_of((plain != hatched).any(axis=2)) == pytest.approx([224, 48, 288, 80], abs=2)
