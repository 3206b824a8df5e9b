"""NearestSensor in a MujocoScene, against MuJoCo's poses, velocities and rays."""

import mujoco
import numpy as np
import pytest

from sensorgym.scene import MujocoScene
from sensorgym.sensors import NearestSensor, SensorSuite
from tests.scene.adapters.test_mujoco_rays import load
from tests.scene.adapters.test_mujoco_sensors import shaken, suite_of
from tests.support import scene_with_observer

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
NAMES = [f"{kind}{i}" for kind in ("cup", "pan") for i in range(6)]
TAGS = {"pan": "pan*", "cup": "cup*"}
KITCHEN = '<geom type="box" size=".1 1 1" pos="1 0 0"/>' + "".join(
    f'<body name="{name}"><freejoint/><geom size=".2"/><geom size=".1" pos=".2 0 0"/>'
    '<body pos="0 .2 0"><geom size=".1"/></body></body>'
    for name in ("arm", *NAMES)
)


def is_hidden(data, name):
    """Whether ``mj_ray`` meets another tree on the way, once it is out of the observer's own."""
    model, start, end = data.model, data.body("arm").xpos.copy(), data.body(name).xpos
    way, geom = (end - start) / np.linalg.norm(end - start), np.empty(1, np.int32)
    own = model.body_rootid[model.geom_bodyid] == data.body("arm").id
    model.geom_group[:] = own
    far = mujoco.mj_ray(model, data, start, way, np.uint8([1, 0, 0, 0, 0, 0]), 1, -1, geom)
    is_other = model.body_rootid[model.geom_bodyid[geom[0]]] != data.body(name).id
    return is_other and 0 <= far < np.linalg.norm(end - start)


@pytest.mark.parametrize("order", ["distance", "scene"])
@pytest.mark.parametrize("occlusion", [False, True])
def test_a_row_for_each_body_in_a_cone(order, occlusion):
    options = {"offset": (0.1, -0.2, 0.3), "direction_degrees": 90, "fov_degrees": 200}
    features = ["velocity", "heading"]
    sensor = NearestSensor(
        ["cup", "pan"], 12, 4, order=order, occlusion=occlusion, features=features, **options
    )
    listed = hidden = 0
    for seed in range(6):
        data = load(KITCHEN)
        data.qpos.reshape(-1, 7)[:, :3] = np.random.default_rng(seed).uniform(-2, 2, (13, 3))
        own = shaken(data, seed + 9).body("arm").xmat.reshape(3, 3)
        axes, tip = own[:, [1, 0, 2]] * (1, -1, 1), data.body("arm").xpos + own @ options["offset"]
        rows = np.zeros((12, 11))
        for row, name in zip(rows, NAMES, strict=True):
            place = (data.body(name).xpos - tip) @ axes / 4
            size = np.linalg.norm(place)
            if size <= 1 and np.arccos(place[0] / size) <= np.radians(100):
                if occlusion and is_hidden(data, name):
                    hidden += 1
                    continue
                velocity = data.qvel[data.model.body(name).dofadr[0] :][:3] @ axes
                nose = data.body(name).xmat[::3] @ axes[:, :2]
                row[:] = 1, *place, "cup" in name, "pan" in name, *velocity, *nose / np.hypot(*nose)
        if order == "distance":
            rows = rows[np.argsort(np.linalg.norm(rows[:, 1:4], axis=1) - 9 * rows[:, 0])]
        suite, listed = suite_of(data, sensor, tags=TAGS), listed + rows[:, 0].sum()
        np.testing.assert_allclose(suite.reset(), rows, atol=1e-6)
    assert listed > 10 and (hidden > 0) == occlusion
    assert suite.specs["nearest"].labels == (
        *("present", "ahead", "left", "up", "cup", "pan"),
        *("velocity_ahead", "velocity_left", "velocity_up", "heading_cos", "heading_sin"),
    )


def test_what_counts_as_one_thing():
    data = load(
        '<body name="arm"><joint/><geom size=".1"/><geom name="own" size=".1" pos=".5 0 0"/></body>'
        '<body name="cup" pos="1 0 0"><geom name="cup" size=".1" pos="0 .1 0"/></body>'
        '<body name="goal" pos="2 0 0"><site/></body><geom name="rock" size=".1" pos="3 0 0"/>'
        '<body name="door" pos="4 0 0"><geom size=".1"/><geom name="knob" size=".1" pos="1 0 0"/>'
        '</body><body name="ghost" pos="6 0 0"><geom size=".1" rgba="1 1 1 0"/></body>'
    )
    tags = {"thing": ["own", "cup", "goal", "rock", "door", "ghost"], "knob": "knob"}

    def places(**options):
        suite = suite_of(data, NearestSensor(["thing", "knob"], 8, 10, **options), tags=tags)
        rows = suite.reset()
        return (10 * rows[rows[:, 0] > 0, 1]).round(3).tolist(), suite

    found, suite = places()
    assert found == [1, 2, 3, 4, 5] and places(see_self=True)[0] == [0.5, *found]
    data.model.geom_rgba[-1, 3] = 1
    assert suite.step()[:, 0].sum() == 6
    with pytest.raises(ValueError, match="Raise max_entities from 2"):
        suite_of(data, NearestSensor(["thing"], 2, 10, order="scene"), tags=tags).reset()


def test_up_needs_three_dimensions():
    sensor = NearestSensor(["a"], 1, 1, offset=(0, 0, 1))
    with pytest.raises(ValueError, match="an offset of three numbers needs a 3-D scene"):
        SensorSuite(sensor, scene=scene_with_observer()[0])
    supplied = SensorSuite(sensor, scene=MujocoScene("arm"), supplied=["nearest"])
    assert supplied.observation_space.shape == (1, 5)
