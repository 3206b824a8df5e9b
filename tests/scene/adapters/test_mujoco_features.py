"""The features of what rays hit in MuJoCo, against its own ``mj_objectVelocity``."""

import mujoco
import numpy as np
import pytest

from sensorgym.scene import MujocoScene
from sensorgym.sensors import LidarSensor
from tests.scene.adapters.test_mujoco import load, read

BODIES = """
<body name="a" euler="0 0 90"><freejoint/><geom size="0.5" pos="-0.2 0 0"/></body>
<body pos="-9 0 0" euler="0 0 30"><freejoint/><geom size="0.3" pos="0 0 5"/>
  <body name="arm" pos="4 -2 0" euler="0 40 0"><joint axis="0 0 1"/><geom size="1"/></body></body>
"""


def velocity(data, name):
    both = np.zeros(6)
    mujoco.mj_objectVelocity(
        data.model, data, mujoco.mjtObj.mjOBJ_XBODY, data.body(name).id, both, 0
    )
    return both[3:]


@pytest.mark.parametrize(("rotate", "degrees"), [(True, 90), (False, 180)])
def test_velocities_and_headings_are_those_of_the_body(rotate, degrees):
    data = load(BODIES)
    data.qvel[:] = np.random.default_rng(0).normal(size=data.model.nv)
    mujoco.mj_forward(data.model, data)
    lidar = LidarSensor(
        length=9,
        angles_degrees=[180, 0],
        direction_degrees=degrees,
        rotate=rotate,
        features=["velocity", "heading", "relative_velocity"],
    )
    missed, hit = read(lidar, MujocoScene("a"), data).reshape(2, 7)
    assert missed.tolist() == [1] + [0] * 6
    arm, heading = velocity(data, "arm"), np.radians(30 - 180)  # Ahead is -x, and left is -y.
    expected = [*-arm[:2], np.cos(heading), np.sin(heading), *(velocity(data, "a") - arm)[:2]]
    assert hit[1:] == pytest.approx(expected, abs=1e-5)


def test_a_named_feature_raises():
    with pytest.raises(ValueError, match=r"feature in a MujocoScene must be one of .* found 'hp'"):
        read(LidarSensor(1, 1, features=["hp"]))
