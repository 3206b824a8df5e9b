"""Features and mounts in the audit, the panels and the sliders."""

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym.inspector import audit
from sensorgym.wrappers import SensorObservation
from tests.inspector.test_panels import ACCENT, NEGATIVE, columns, drawn
from tests.support import Playback, scene_with_observer

TAGS, FEATURES = ["far", "near"], ["debt", "velocity", "hp"]


def two_things():
    scene, _ = scene_with_observer()
    near, far = scene.add_circle((2, 0), 0.4, tag="near"), scene.add_circle((50, 0), 1, tag="far")
    near["debt"], near["hp"], far.velocity = -2, 1, (1, 1)
    return scene


@pytest.mark.parametrize(
    "sensor",
    [
        s.RayPerceptionSensor(TAGS, 5, features=FEATURES),
        s.GridSensor(TAGS, 7, 7, 1, features=FEATURES, occlusion=True, unseen=True),
        s.GridSensor(TAGS, 7, 7, 1, features=FEATURES, encoding="index"),
        s.NearestSensor(TAGS, 2, 5, features=FEATURES),
    ],
)
def test_the_audit_names_a_feature_that_was_never_seen_once(sensor):
    env = SensorObservation(Playback(spaces.Discrete(1), [0], scene=two_things()), sensor)
    findings = audit(env, episodes=1, max_steps=3).findings
    assert [it.label for it in findings if it.kind == "unseen"] == ["far", "velocity"]
    assert sum("velocity" in it.label for it in findings) == 1


def test_a_grids_features_have_tiles_of_their_own_that_show_the_sign():
    suite = s.SensorSuite(s.GridSensor(TAGS, 5, 1, 1, features=["debt", "hp"]), scene=two_things())
    values = suite.reset()
    figure, pixels = drawn(suite.specs["grid"], values, {"near": (1, 2, 3)})
    points = [np.argwhere((pixels == it).all(axis=2))[0] for it in ((1, 2, 3), NEGATIVE, ACCENT)]
    told = ["[0, 0]  far = 0, near = 1", "[0, 0]  debt = -2", "[0, 0]  hp = 1"]
    assert [figure.tooltip_at(*point, values) for point in points] == told


def test_a_feature_has_one_scale_for_all_rays():
    from sensorgym.inspector.window.style import SERIES_COLORS

    lidar = s.LidarSensor(2, 5, features=["hp"])
    spec = s.SensorSuite(lidar, scene=two_things()).specs["lidar"]
    long, short = (drawn(spec, [0, a, 0, -40])[1] for a in (40, 20))
    assert len(columns(short, SERIES_COLORS[1])) == pytest.approx(
        len(columns(long, SERIES_COLORS[1])) / 2, abs=1
    )


def test_sliders_follow_pairs_and_mounts_and_leave_listed_angles_alone():
    from sensorgym.inspector.window.settings import settings

    grid = s.GridSensor(TAGS, 3, 3, (2, 1), offset=(3, 0), direction_degrees=10)
    sliders = {it.title: it for it in settings(grid)}
    for title, value in (("Cell Size Across", 0.5), ("Offset Left", -2), ("Direction", -45)):
        assert sliders[title].least <= value / sliders[title].tick <= sliders[title].most
        grid = sliders[title].write(grid, value)
    assert grid == s.GridSensor(TAGS, 3, 3, (2, 0.5), offset=(3, -2), direction_degrees=-45)
    titles = [it.title for it in settings(s.LidarSensor(length=3, angles_degrees=[0]))]
    assert titles == ["Ray Length", "Ray Radius", "Stacked Raycasts"]
