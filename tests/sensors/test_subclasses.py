"""A user's dataclass may give a sensor's options other defaults, and add fields of its own."""

from dataclasses import field, make_dataclass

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
    fields = [(name, object, field(default=value, kw_only=True)) for name, value in options.items()]
    own = make_dataclass("Own", fields, bases=(kind,), frozen=True)
    expected = sense(scene, kind(*REQUIRED[kind], **options))
    np.testing.assert_array_equal(sense(scene, own(*REQUIRED[kind])), expected)


@pytest.mark.parametrize("kind", REQUIRED)
def test_a_subclass_adds_a_field_and_builds_on_write_batch(kind):
    def write_batch(self, batch, out):
        kind.write_batch(self, batch, out)
        out //= self.divisor

    scene, _ = scene_with_observer()
    scene.add_circle((2, 0), 1, tag="a")
    added, methods = [("divisor", int, field(kw_only=True))], {"write_batch": write_batch}
    own = make_dataclass("Own", added, bases=(kind,), namespace=methods, frozen=True)
    expected = sense(scene, kind(*REQUIRED[kind])) // 2
    np.testing.assert_array_equal(sense(scene, own(*REQUIRED[kind], divisor=2)), expected)
