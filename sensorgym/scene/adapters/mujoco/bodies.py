"""The poses and motions of bodies."""

import math
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene.adapters.mujoco.observer import Axes, Observer
from sensorgym.scene.adapters.mujoco.primitives import Vector, along
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.adapters.mujoco.surfaces import cross
from sensorgym.scene.bodies import (
    GRAVITY_AT,
    ORIENTATION_AT,
    POSITION_AT,
    SPIN_AT,
    VELOCITY_AT,
    product,
)
from sensorgym.scene.patterns import Rotate


def velocities_of(model: Any, data: Any, bodies: Array, points: Array) -> Array:
    """The velocity of a point on each body. MuJoCo stores it only at the tree's centre of mass."""
    return _velocities(data.cvel, data.subtree_com, model.body_rootid, bodies, points)


@helper
def _velocity_at(motion: Array, center: Array, point: Array) -> Vector:
    arm = (point[0] - center[0], point[1] - center[1], point[2] - center[2])
    turning = cross((motion[0], motion[1], motion[2]), arm)
    return along((motion[3], motion[4], motion[5]), 1.0, turning)


@kernel
def _velocities(
    motions: Array, centers: Array, roots: Array, bodies: Array, points: Array
) -> Array:
    found = np.empty((len(bodies), 3))
    for i, body in enumerate(bodies):
        x, y, z = _velocity_at(motions[body], centers[roots[body]], points[i])
        found[i, 0], found[i, 1], found[i, 2] = x, y, z
    return found


def bodies_of_shapes(simulation: Simulation, shapes: Array) -> Array:
    """The body of each geom, and below 0 for a flex. A number past the shapes is a body."""
    model = simulation.model
    bodies: Array = shapes - len(simulation.tags)
    is_geom = shapes < model.ngeom
    bodies[is_geom] = model.geom_bodyid[shapes[is_geom]]
    return bodies


def motions_of_shapes(simulation: Simulation, shapes: Array) -> tuple[Array, Array]:
    """The velocity and the +x axis of each shape's body.

    A flex has the mean velocity of its bodies, and no axis.
    """
    model, data = simulation.model, simulation.data
    bodies = bodies_of_shapes(simulation, shapes)
    is_rigid = bodies >= 0
    bodies = bodies[is_rigid]
    velocities, axes = np.zeros((2, len(shapes), 3))
    velocities[is_rigid] = velocities_of(model, data, bodies, data.xpos[bodies])
    axes[is_rigid] = data.xmat[bodies, ::3]
    for shape, bodies in enumerate(simulation.flexes.bodies, model.ngeom):
        if (is_it := shapes == shape).any():
            velocities[is_it] = velocities_of(model, data, bodies, data.xpos[bodies]).mean(axis=0)
    return velocities, axes


def write_states(observer: Observer, rotate: Rotate, states: Array) -> None:
    """Write the observer's state, and that of its parts if ``states`` has rows for them."""
    model, data, axes = observer.model, observer.data, observer.axes(rotate)
    into_axes = np.empty(4)
    if len(states) > 1:
        mujoco.mju_mat2Quat(into_axes, axes)
    states[0, ORIENTATION_AT:VELOCITY_AT] = observer.orientation()
    _write_states(
        *(data.xpos, data.xquat, data.cvel, data.subtree_com, model.body_rootid, model.opt.gravity),
        *(observer.body, observer.position, observer.parts, axes, into_axes, states),
    )


@helper
def _put_vector(states: Array, i: int, at: int, axes: Axes, x: float, y: float, z: float) -> None:
    states[i, at] = x * axes[0] + y * axes[1] + z * axes[2]
    states[i, at + 1] = x * axes[3] + y * axes[4] + z * axes[5]
    states[i, at + 2] = x * axes[6] + y * axes[7] + z * axes[8]


@helper
def _put_product(states: Array, i: int, a: Array, b: Array) -> None:
    """Write the product of two quaternions, with the sign that makes its w positive."""
    w, x, y, z = product(a, b)
    for j, part in enumerate((w, x, y, z)):
        states[i, ORIENTATION_AT + j] = -part if w < 0 else part


@kernel
def _write_states(
    positions: Array,
    quaternions: Array,
    motions: Array,
    centers: Array,
    roots: Array,
    gravity: Array,
    own: int,
    at: Array,
    parts: Array,
    axes: Axes,
    into_axes: Array,
    states: Array,
) -> None:
    for i in range(len(states)):
        body = parts[i - 1] if i else own
        p, m, c = positions[body] if i else at, motions[body], centers[roots[body]]
        if i:
            _put_vector(states, i, POSITION_AT, axes, p[0] - at[0], p[1] - at[1], p[2] - at[2])
            _put_product(states, i, into_axes, quaternions[body])
        else:
            for j in range(3):
                states[0, POSITION_AT + j] = p[j]
        _put_vector(states, i, VELOCITY_AT, axes, *_velocity_at(m, c, p))
        _put_vector(states, i, SPIN_AT, axes, m[0], m[1], m[2])
    size = math.sqrt(gravity[0] ** 2 + gravity[1] ** 2 + gravity[2] ** 2)
    _put_vector(
        states, 0, GRAVITY_AT, axes, gravity[0] / size, gravity[1] / size, gravity[2] / size
    )
