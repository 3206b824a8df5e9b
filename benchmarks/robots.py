"""A height scan and a depth camera in MuJoCo, against MuJoCo's own ray casts.

The robot has a new pose at every call. Our time is that of a whole step of a suite, which computes
the poses from ``qpos``. The peers are given the poses, get their rays from one NumPy product, and
leave out the robot's body.
"""

import itertools
from types import SimpleNamespace

import mujoco
import numpy as np

from benchmarks.harness import faster, race
from sensorgym.scene import MujocoScene
from sensorgym.sensors import FirstPersonSensor, HeightScanSensor, SensorSuite

ROWS, COLUMNS, CELL, REACH = 17, 11, 0.1, 2.0
SIDE, LENGTH = 64, 10.0


def boxes(rng):
    """50 boxes, as MJCF."""
    return "".join(
        f'<geom type="box" pos="{x} {y} {c}" size="{a} {b} {c}" euler="0 0 {turn}"/>'
        for (x, y), (a, b, c), turn in zip(
            rng.uniform(-5, 5, (50, 2)),
            rng.uniform(0.1, 0.4, (50, 3)),
            rng.uniform(0, 360, 50),
            strict=True,
        )
    )


def world(rough):
    """50 boxes on a plane or on a height field, and a function that moves the robot."""
    rng = np.random.default_rng(0)
    ground = 'type="hfield" hfield="h"' if rough else 'type="plane" size="0 0 1"'
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><asset><hfield name="h" nrow="64" ncol="64" size="8 8 0.2 0.1"/></asset>'
        f'<worldbody><geom {ground}/>{boxes(rng)}<body name="robot"><freejoint/><geom size="0.2"/>'
        "</body></worldbody></mujoco>"
    )
    model.hfield_data[:] = rng.random(model.nhfielddata)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    poses = []
    for x, y, turn in rng.uniform(-3.1, 3.1, (64, 3)):
        data.qpos[:] = x, y, 1, np.cos(turn / 2), 0, 0, np.sin(turn / 2)
        mujoco.mj_kinematics(model, data)
        poses.append((data.qpos.copy(), data.xpos[1].copy(), data.xmat[1].copy()))
    qpos, position, matrix, cycle = data.qpos, data.xpos[1], data.xmat[1], itertools.cycle(poses)

    def move():
        qpos[:], position[:], matrix[:] = next(cycle)

    return data, position, matrix.reshape(3, 3), move


def by_mj_ray(data, position, axes):
    v, u = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    cells = np.column_stack([(ROWS // 2 - v) * CELL, (COLUMNS // 2 - u) * CELL, 0 * u + REACH])
    model, down, geom = data.model, np.array([0, 0, -1.0]), np.empty(1, np.int32)

    def scan():
        starts = position + cells @ axes.T
        return REACH - np.array(
            [mujoco.mj_ray(model, data, at, down, None, 1, 1, geom) for at in starts]
        )

    return scan


def by_multi_ray(data, position, axes):
    v, u = np.indices((SIDE, SIDE)).reshape(2, -1) + 0.5
    rays = np.column_stack([0 * u + SIDE / 2, SIDE / 2 - u, SIDE / 2 - v])
    rays /= np.linalg.norm(rays, axis=1)[:, None]
    model, geoms, far = data.model, np.empty(len(rays), np.int32), np.empty(len(rays))
    scale = rays[:, 0] / LENGTH

    def depth():
        ways = (rays @ axes.T).ravel()
        mujoco.mj_multiRay(
            model, data, position, ways, None, 1, 1, geoms, far, None, len(rays), mujoco.mjMAXVAL
        )
        return np.where(far < 0, 1, np.minimum(far * scale, 1))

    return depth


def compare(work, rough, sensor, peer_name, make_peer):
    data, position, axes, move = world(rough)
    suite = SensorSuite(sensor, env=SimpleNamespace(data=data), scene=MujocoScene("robot"))
    peer = make_peer(data, position, axes)
    move()
    np.testing.assert_allclose(suite.reset().ravel(), peer(), atol=1e-5)
    still, ours, theirs = race(move, lambda: (move(), suite.step()), lambda: (move(), peer()))
    return faster(work, ours - still, peer_name, theirs - still)


def rows():
    scan = HeightScanSensor(ROWS, COLUMNS, CELL, REACH)
    depth = FirstPersonSensor(LENGTH, width=SIDE, height=SIDE, output="depth")
    for rough, ground in ((False, "50 boxes"), (True, "50 boxes on a height field")):
        yield compare(f"Height scan 17 × 11, {ground}", rough, scan, "mj_ray", by_mj_ray)
        yield compare(f"Depth 64 × 64, {ground}", rough, depth, "mj_multiRay", by_multi_ray)
