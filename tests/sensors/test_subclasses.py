"""A user's dataclass may give a sensor's options other defaults, and add fields of its own."""

from dataclasses import make_dataclass

import numpy as np
import pytest

from sensorgym import sensors as s
from tests.support import scene_with_observer, sense

REQUIRED = {
    s.RayPerceptionSensor: (["a"], 5),
    s.LidarSensor: (4, 5),
    s.GridSensor: (["a"], 3, 3, 2),
    s.NearestSensor: (["a"], 2, 5),
    s.CameraSensor: (8,),
}


@pytest.mark.parametrize("kind", REQUIRED)
def test_a_subclass_changes_the_default_of_an_option(kind):
    scene, _ = scene_with_observer((0, 0), 2.0)
    scene.add_circle((2, 0), 1, tag="a")
    options = {"rotate": False, "offset": (0.5, 0)}
    options |= {} if kind is s.CameraSensor else {"features": ("heading",)}
    fields = [(name, object, value) for name, value in options.items()]
    own = make_dataclass("Own", fields, bases=(kind,), frozen=True)
    expected = sense(scene, kind(*REQUIRED[kind], **options))
    np.testing.assert_array_equal(sense(scene, own(*REQUIRED[kind])), expected)


@pytest.mark.parametrize("kind", REQUIRED)
def test_a_subclass_adds_a_required_field(kind):
    own = make_dataclass("Own", [("gain", float)], bases=(kind,), frozen=True)
    assert own(*REQUIRED[kind], 0.5).gain == 0.5


def test_a_buffer_may_have_required_fields_and_its_own_called_fields():
    added = [("gain", float), ("fields", tuple, ("x", "y", "z"))]
    own = make_dataclass("Own", added[:1], bases=(s.BufferSensor,), frozen=True)
    named = make_dataclass("Named", added[1:], bases=(s.BufferSensor,), frozen=True)
    for sensor in (own("obs", 1, 2, 0.5), named("obs", 1, 2)):
        assert s.SensorSuite(sensor).reset([(3, 4)]).tolist() == [[1, 3, 4]]
