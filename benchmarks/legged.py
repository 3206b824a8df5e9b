"""A legged robot's whole observation, against the same by hand and against its physics.

The robot has 12 joints and walks on the spot, on a plane or on a height field, among 50 boxes. The
observation is its velocities and gravity, its joints, four foot contacts and a height scan, with
noise, in a stack of 3. Every call gets another state of that walk. The code by hand takes the poses
that the physics left behind, where we compute them anew from ``qpos``.
"""

import copy
import itertools
from collections import deque
from functools import partial
from types import SimpleNamespace

import mujoco
import numpy as np

from benchmarks.harness import beside, faster, race
from benchmarks.robots import CELL, COLUMNS, REACH, ROWS, boxes
from sensorgym.scene import MujocoScene
from sensorgym.sensors import (
    BodySensor,
    ConcatSensor,
    ContactSensor,
    HeightScanSensor,
    JointSensor,
    SensorSuite,
)

LEGS = {"fl": (1, 1), "fr": (1, -1), "hl": (-1, 1), "hr": (-1, -1)}
LEG = """<body pos="{x} {y} 0"><joint name="{leg}_roll" axis="1 0 0"/><geom size=".04"/>
<body euler="0 45 0"><joint name="{leg}_hip"/>
<geom type="capsule" size=".02" fromto="0 0 0 0 0 -.2"/>
<body pos="0 0 -.2" euler="0 -90 0"><joint name="{leg}_knee"/>
<geom type="capsule" size=".012" fromto="0 0 0 0 0 -.18"/>
<geom name="{leg}_foot" size=".025" pos="0 0 -.2"/></body></body></body>"""
NOISE = {"body": 0.05, "joints": 0.01, "heights": 0.02}
SENSORS = (
    ConcatSensor(
        [
            BodySensor(["velocity", "angular_velocity", "gravity"]),
            JointSensor(),
            ContactSensor(["*_foot"]),
            HeightScanSensor(ROWS, COLUMNS, CELL, REACH),
        ]
    )
    .noise({f"{name}.*": std for name, std in NOISE.items()})
    .stack(3, padding="repeat")
)


def walk(rough):
    """The model, and 64 states of a trot."""
    rng = np.random.default_rng(0)
    ground = 'type="hfield" hfield="h"' if rough else 'type="plane" size="0 0 1"'
    legs = "".join(LEG.format(leg=leg, x=0.19 * x, y=0.12 * y) for leg, (x, y) in LEGS.items())
    joints = [f"{leg}_{joint}" for leg in LEGS for joint in ("roll", "hip", "knee")]
    motors = "".join(f'<position joint="{joint}" kp="60" kv="1.5"/>' for joint in joints)
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><option integrator="implicitfast"/><asset>'
        '<hfield name="h" nrow="128" ncol="128" size="8 8 0.04 0.1"/></asset>'
        '<default><default class="robot"><joint axis="0 1 0" armature=".01"/>'
        '<geom group="1" conaffinity="0"/></default></default>'
        f'<worldbody><geom {ground}/>{boxes(rng)}<body name="trunk" pos="0 0 .36" '
        f'childclass="robot"><freejoint/><geom type="box" size=".2 .08 .04"/>{legs}</body>'
        f"</worldbody><actuator>{motors}</actuator></mujoco>"
    )
    model.hfield_data[:] = rng.random(model.nhfielddata)
    data, states = mujoco.MjData(model), []
    for step in range(84):
        lift = np.maximum(np.sin(0.9 * step) * np.array([1, -1, -1, 1]), 0)
        data.ctrl[:] = np.outer(lift, (0, 0.2, -0.4)).ravel()
        mujoco.mj_step(model, data, 20)
        states.append(copy.copy(data))
    assert data.xmat[1, 8] > 0.9, "it has fallen"
    return model, states[20:]


def by_hand(model, data, noise):
    """The usual code: NumPy, ``mj_objectVelocity``, the list of contacts, and ``mj_ray``."""
    v, u = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    cells = np.column_stack([(ROWS // 2 - v) * CELL, (COLUMNS // 2 - u) * CELL, 0 * u + REACH])
    feet = np.array([model.geom(f"{leg}_foot").id for leg in LEGS])
    stds = np.repeat([NOISE["body"], NOISE["joints"], 0, NOISE["heights"]], [9, 24, 4, len(u)])
    motion, down, geom = np.empty(6), np.array([0, 0, -1.0]), np.empty(1, np.int32)
    ground, rng, frames = np.uint8([1, 0, 0, 0, 0, 0]), np.random.default_rng(0), deque(maxlen=3)

    def observe():
        position, axes = data.xpos[1], data.xmat[1].reshape(3, 3)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, 1, motion, 1)
        touching = (data.contact.geom.reshape(-1, 1) == feet).any(axis=0)
        cos, sin = axes[:2, 0] / np.hypot(*axes[:2, 0])
        starts = position + cells @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        far = [mujoco.mj_ray(model, data, at, down, ground, 1, -1, geom) for at in starts]
        parts = [motion[3:], motion[:3], -axes[2], data.qpos[7:], data.qvel[6:], touching]
        frame = np.concatenate([*parts, REACH - np.array(far)])
        frames.extend(
            [frame + noise * stds * rng.standard_normal(len(frame))] * (1 if frames else 3)
        )
        return np.concatenate(frames, dtype=np.float32)

    return observe


def rows():
    for rough, ground in ((False, "a plane"), (True, "a height field")):
        model, states = walk(rough)
        data, cycle = copy.copy(states[0]), itertools.cycle(states)
        env, scene = SimpleNamespace(model=model, data=data), MujocoScene("trunk")
        suite = SensorSuite(SENSORS, env=env, scene=scene, corruption=False)
        mujoco.mj_forward(model, data)
        np.testing.assert_allclose(suite.reset(), by_hand(model, data, 0)(), atol=1e-4)
        suite.corruption = True

        def after_a_move(call, model=model, data=data, cycle=cycle):
            return lambda: (mujoco.mj_copyData(data, model, next(cycle)), call())

        calls = (int, suite.step, by_hand(model, data, 1), partial(mujoco.mj_step, model, data))
        still, *times = race(*map(after_a_move, calls))
        ours, theirs, physics = (it - still for it in times)
        work = f"A legged robot's whole observation, on {ground}"
        yield faster(work, ours, "NumPy and mj_ray", theirs)
        yield beside(work, ours, "one mj_step", physics)
