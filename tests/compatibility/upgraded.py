"""Programs of 0.2.0 whose defaults have changed, before and after their upgrade steps.

``python -m tests.compatibility.upgraded FOLDER`` saved their layouts, with that release installed.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import mujoco
import numpy as np
import pymunk
from gymnasium import spaces

from sensorgym import scene as sc
from sensorgym import sensors as s
from sensorgym.files import save_layout

BOX, BYTES = spaces.Box(-1, 1, (2,)), spaces.Box(0, 255, (2,), np.uint8)
SPACE = spaces.Dict(
    box=BOX,
    bytes=BYTES,
    frames=spaces.Box(0, 255, (5, 9, 9), np.uint8),
    depth=spaces.Box(0, 65535, (2, 2), np.uint16),
)
ARM = """<mujoco><worldbody>
<geom name="marker" pos="1 0 0" size=".3" rgba="1 0 0 .3" contype="0" conaffinity="0"/>
<body><geom name="base" size=".2"/><body name="hand"><joint/><geom size=".1"/></body></body>
</worldbody></mujoco>"""


def only(upgraded, **settings):
    return settings if upgraded else {}


def values(up):
    sensors = [
        s.VectorSensor("obs.box", **only(up, low=-1, high=1)),
        s.RawSensor("obs.box", name="raw", **only(up, space=BOX)),
        s.RawSensor("obs.bytes").map(
            np.invert, **only(up, spec=s.ObservationSpec.vector(2, continuous=False))
        ),
        s.RawSensor("obs.frames", **only(up, source_axes="hwc")),
        s.ImageSensor("obs.depth", **only(up, source_range=(0, 65535))),
    ]
    return s.SensorSuite(sensors, SPACE)


def game(up):
    tags = {
        "wall": sc.Tiles("env.level", ["#", "X"] if up else "#X", 10),
        "track": sc.Pixels("env.track", "white", **only(up, static=True)),
        "coin": sc.Circles("env.coins", 1, **only(up, velocity=(0, 0), angle=0)),
    }
    sensor = s.NearestSensor(["coin"], 1, 50, features=["velocity", "heading"])
    return s.SensorSuite(sensor, env=SimpleNamespace(), scene=sc.PygameScene("env.me", tags))


def trigger(up):
    scene = sc.PymunkScene("env.space", "env.me", only(up, zone="env.zone"))
    env = SimpleNamespace(space=pymunk.Space())
    return s.SensorSuite(s.LidarSensor(1, 9), env=env, scene=scene)


def arm(up):
    model = mujoco.MjModel.from_xml_string(ARM)
    options = only(up, groups=[0, 1, 2, 3, 4, 5], model="env.model")
    scene = sc.MujocoScene("hand", only(up, marker="marker", base="base"), **options)
    env = SimpleNamespace(model=model, data=mujoco.MjData(model))
    return s.SensorSuite(s.LidarSensor(1, 9, **only(up, ignore=["base"])), env=env, scene=scene)


PROGRAMS = [values, game, trigger, arm]

if __name__ == "__main__":
    for program in PROGRAMS:
        save_layout(Path(sys.argv[1]) / f"{program.__name__}_layout.json", program(False))
