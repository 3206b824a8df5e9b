"""Vector envs and large scenes."""

import time

import gymnasium as gym
import numpy as np
from embreex import mesh_construction, rtcore_scene
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack

from benchmarks.fixtures import RAY_LENGTH, SIDE, Field, Fields, StillBatch, clutter, stepper
from benchmarks.harness import Row, added, beside, faster, memory, race
from sensorgym import wrappers
from sensorgym.sensors import (
    BatchSensor,
    ImageSensor,
    LidarSensor,
    NearestSensor,
    ObservationSpec,
    VectorSensor,
)
from sensorgym.wrappers.vector import SensorObservation

LIDAR = LidarSensor(32, RAY_LENGTH)


def embree_caster(fields):
    """Casts the rays of each pose in turn. Making them is not timed. A circle is 12 walls."""
    circles, segments = clutter()
    turn = np.linspace(0, 2 * np.pi, 13)
    rim = np.column_stack([np.cos(turn), np.sin(turn)])
    rims = circles[:, None, :2] + circles[:, None, 2:] * rim
    walls = np.vstack(
        [segments, np.concatenate([rims[:, :-1], rims[:, 1:]], axis=2).reshape(-1, 4)]
    )
    # One upright triangle a wall is enough: the rays run just above its base.
    triangles = np.zeros((len(walls), 3, 3), np.float32)
    triangles[:, :, :2] = walls[:, [0, 1, 2, 3, 0, 1]].reshape(-1, 3, 2)
    triangles[:, 2, 2] = 1
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, triangles)
    batches = []
    for positions, angles in zip(fields.positions, fields.angles, strict=True):
        angles = (angles[:, None] + np.linspace(0, 2 * np.pi, 32, endpoint=False)).ravel()
        origins = np.column_stack([np.repeat(positions, 32, axis=0), np.full(len(angles), 1e-4)])
        directions = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        batches.append((origins.astype(np.float32), directions.astype(np.float32)))

    def cast():
        batches.append(batches.pop(0))
        lengths = np.full(len(batches[0][0]), RAY_LENGTH, np.float32)
        return scene.run(*batches[0], dists=lengths, query="DISTANCE")

    return cast


def vmas_caster(fields):
    """VMAS holds spheres and lines too. Its lidar is timed alone, from one pose per world."""
    import torch
    from vmas.simulator import core, sensors

    torch.set_num_threads(1)
    world = core.World(fields.num_envs, torch.device("cpu"))
    lidar = sensors.Lidar(world, n_rays=32, max_range=RAY_LENGTH, entity_filter=lambda e: True)
    agent = core.Agent("me", shape=core.Sphere(0.3), sensors=[lidar])
    world.add_agent(agent)
    starts, ends = fields.segments[:, :2], fields.segments[:, 2:]
    poses = [(core.Sphere(radius), (x, y), 0.0) for x, y, radius in fields.circles]
    for middle, (dx, dy) in zip((starts + ends) / 2, ends - starts, strict=True):
        poses.append((core.Line(np.hypot(dx, dy)), middle, np.arctan2(dy, dx)))
    for i, (shape, position, angle) in enumerate(poses):
        world.add_landmark(landmark := core.Landmark(str(i), shape=shape, collide=True))
        landmark.set_pos(torch.tensor(position, dtype=torch.float32), batch_index=None)
        landmark.set_rot(torch.tensor([angle], dtype=torch.float32), batch_index=None)
    agent.set_pos(torch.tensor(fields.positions[0], dtype=torch.float32), batch_index=None)
    agent.set_rot(torch.tensor(fields.angles[0, :, None], dtype=torch.float32), batch_index=None)
    return lidar.measure


class StillVecEnv(VecEnv):
    """`StillBatch` for Stable-Baselines3."""

    def __init__(self, batch):
        self.batch, self.infos = batch, [{} for _ in range(batch.num_envs)]
        super().__init__(batch.num_envs, batch.single_observation_space, batch.single_action_space)

    def reset(self):
        return self.batch.obs

    def step_wait(self):
        return self.batch.obs, self.batch.rewards, self.batch.no, self.infos

    def get_attr(self, *args):
        return [None]

    step_async = close = set_attr = env_method = env_is_wrapped = get_attr


def peak_megabytes(make):
    stepper(make())()  # Leave out importing and compiling.
    return memory(lambda: stepper(make())()).peak / 1e6


class CopyFive(BatchSensor):
    def spec(self):
        return ObservationSpec.vector(5, low=-1, high=1)

    def write_batch(self, batch, out):
        out[:] = batch.read("obs")


def lidars(worlds, threads=1):
    return SensorObservation(Fields(worlds), LIDAR, threads=threads)


def food(worlds):
    return SensorObservation(gym.make_vec("sensorgym/FoodCollector-v0", worlds))


def hiding():
    """The whole field is in reach, and its density stays the same."""
    for listed, places in (("the 8 nearest", lambda count: 8), ("all", lambda count: count // 2)):
        steps = []
        for count in (2000, 200):
            side = 5 * count**0.5
            sensor = NearestSensor(["round"], places(count), 2 * side, occlusion=True)
            steps.append(stepper(wrappers.SensorObservation(Field(count, side), sensor)))
        many, few = race(*steps, rounds=9)
        work = f"`NearestSensor(occlusion=True)`: {listed} in sight, of 2,000 shapes"
        yield beside(work, many, "200 shapes", few)


def rows():
    fields, work = Fields(1024), "1,024 worlds × 32 rays, 64 shapes each"
    bare, ours, embree = race(stepper(fields), stepper(lidars(1024)), embree_caster(fields))
    yield faster(work, ours - bare, "Embree", embree)
    bare, ours, vmas = race(stepper(fields), stepper(lidars(1024)), vmas_caster(fields), rounds=5)
    yield faster(work, ours - bare, "VMAS", vmas)

    frames = StillBatch(spaces.Box(0, 255, (84, 84, 1), np.uint8), 256)
    theirs = VecFrameStack(StillVecEnv(frames), 4)
    theirs.reset()
    steps = stepper(frames), stepper(SensorObservation(frames, ImageSensor("obs").stack(4)))
    work = "256 envs, 84×84 grey, stack 4"
    yield added(work, *steps, "SB3's `VecFrameStack`", lambda: theirs.step(None))

    floats = StillBatch(spaces.Box(-1, 1, (5,)), 1024)
    own, built_in = race(
        *(stepper(SensorObservation(floats, it)) for it in (CopyFive(), VectorSensor()))
    )
    work = "1,024 rows of 5 floats, a `BatchSensor`"
    yield beside(work, own, "`VectorSensor`", built_in, "× as much")

    used = peak_megabytes(lambda: food(1024))
    yield Row("FoodCollector × 1,024 with its sensors, peak memory", f"{used:.1f} MB", "", "")

    yield from hiding()

    sizes = [(count, SIDE * (count / 64) ** 0.5) for count in (1000, 10000)]
    envs = [wrappers.SensorObservation(Field(*size), LIDAR) for size in sizes]
    bare, few, many = race(stepper(Field()), *map(stepper, envs))
    few, many = few - bare, many - bare
    work = "32 rays among 10,000 static shapes"
    yield beside(work, many, "1,000 shapes", few, "× as much")

    few, many = race(stepper(lidars(1024)), stepper(lidars(10240)))
    work = "10,240 worlds × 32 rays"
    yield beside(work, many, "1,024 worlds", few, "× as much")
    few, many = (peak_megabytes(lambda n=n: lidars(n)) for n in (1024, 10240))
    work = "The same, peak memory"
    yield beside(work, many, "1,024 worlds", few, "× as much", "{:.1f} MB".format)

    envs = Fields(10240), lidars(10240, threads=2), lidars(10240)
    bare, two, one = race(*map(stepper, envs), clock=time.perf_counter)
    yield faster("10,240 worlds × 32 rays, `threads=2`", two - bare, "`threads=1`", one - bare)
