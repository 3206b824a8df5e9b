"""The same world gives the same readings in Scene and through each 2-D adapter."""

import gc
import json
import math
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.scene.colors import tag_color
from sensorgym.sensors import (
    CameraSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
)
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.scene.adapters.stages import (
    ADAPTED,
    TAGS,
    Batch,
    SceneStage,
    Theatre,
    Thing,
    Troupe,
    scatter,
)
from tests.support import traced_memory

SENSORS = [
    RayPerceptionSensor(TAGS, 90, rays_per_direction=15, max_degrees=170),
    RayPerceptionSensor(["wall"], 70, radius=1.5, offset=(1, 2), ignore=["food"], name="thick"),
    LidarSensor(48, 100),
    LidarSensor(9, 100, fov_degrees=100, rotate=False, direction_degrees=31, name="fixed"),
    GridSensor(TAGS, 9, 13, 11.3),
    GridSensor(TAGS, 9, 9, 13.7, encoding="count", occlusion=True, name="counts"),
    NearestSensor(TAGS, 8, 70.5),
    CameraSensor(150.7, width=48, height=40),
]
every_stage = pytest.mark.parametrize("kind", [SceneStage, *ADAPTED])
every_adapter = pytest.mark.parametrize("kind", ADAPTED)


def wrapped(kind, script=scatter, sensors=SENSORS, **attributes):
    env = Theatre(kind=kind, script=script, **attributes)
    return SensorObservation(env, sensors, scene=kind.adapter())


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-5, err_msg=name)


def expected_of(things, agent="me"):
    """What a Scene made afresh reads."""
    things = sorted(things.items(), key=lambda item: TAGS.index(item[1].tag))
    stage = SceneStage(things)
    agents = [name for name, thing in things if thing.tag == "agent"]
    return parallel.SensorObservation(Troupe(agents, scene=stage.scene), SENSORS).reset()[0][agent]


def one_ray(kind, things, me=Thing("agent", 0, 0, 1), **mount):  # noqa: B008
    env = wrapped(
        kind, lambda seed: {**dict(enumerate(things)), "me": me}, LidarSensor(1, 10, **mount)
    )
    return env.reset()[0].item()


def wall(x, y=0):
    return Thing("wall", x, y, half=(1, 1))


@every_stage
@pytest.mark.parametrize(
    ("things", "options", "fraction"),
    [
        ([wall(8), wall(4)], {}, 0.3),
        ([wall(4), wall(8)], {}, 0.3),
        ([wall(5)], {}, 0.4),
        ([], {}, 1),
        ([wall(0, 6)], {"me": Thing("agent", 0, 0, 1, angle=math.pi / 2)}, 0.5),
        ([wall(0, -6)], {"direction_degrees": 90}, 0.5),
        ([Thing("food", 1, 0, 3)], {}, 0),
        ([Thing("fence", 1, 0, half=(0, 3))], {"radius": 1.2}, 0),
        ([Thing("food", 4, 0, 1), wall(8)], {"ignore": ["food"]}, 0.7),
    ],
)
def test_right_values(kind, things, options, fraction):
    assert one_ray(kind, things, **options) == pytest.approx(fraction, abs=1e-6)


@every_adapter
@pytest.mark.parametrize("count", [24, 300])
def test_worlds_rebuilt_in_reset(kind, count):
    env = wrapped(kind, lambda seed: scatter(seed, count))
    for seed in range(5):
        obs, expected = env.reset(seed=seed)[0], expected_of(scatter(seed, count))
        assert_same(obs, expected)
        assert expected["lidar"].min() < 1 and expected["camera"].any()


@every_stage
@pytest.mark.parametrize("count", [24, 300])
def test_things_moved_added_and_removed(kind, count):
    env, rng = wrapped(kind, lambda seed: scatter(seed, count)), np.random.default_rng(0)
    env.reset(seed=1)
    stage, spare = env.unwrapped.stage, list(scatter(2, 30).values())[:30]
    for turn in range(12):
        names = [name for name in stage.things if name != "me"]
        if turn % 3 == 0:
            for _ in range(8):  # Long enough for a broad phase to be built.
                env.step(0)
            for i in rng.choice(len(names), 4):
                stage.move(names[i], int(rng.integers(20, 60)), int(rng.integers(-50, 50)))
            stage.move("me", turn - 5, 3, turn + 0.1)
        if turn % 4 in (1, 3):
            stage.remove(names[rng.integers(len(names))])
        if turn % 4 in (2, 3):
            stage.add(f"new{turn}", spare[rng.integers(30)])
        obs, expected = env.step(0)[0], expected_of(stage.things)
        for each in (obs, expected):  # Which shape is on top depends on when it was added.
            each["camera"] = each["camera"].any(axis=-1)
        assert_same(obs, expected)


@every_stage
def test_a_thing_replaced_by_one_of_another_size(kind):
    things = {"me": Thing("agent", 0, 0, 1), "food": Thing("food", 6, 0, 1)}
    env = wrapped(kind, lambda seed: things, LidarSensor(1, 10))
    assert env.reset()[0] == pytest.approx(0.5)
    env.unwrapped.stage.remove("food")
    env.unwrapped.stage.add("food", Thing("food", 6, 0, 4))
    assert env.step(0)[0] == pytest.approx(0.2)


@every_adapter
def test_each_row_of_a_vector_env(kind):
    inner = Batch(3, stages=[kind(scatter(seed)) for seed in range(3)])
    env = vector.SensorObservation(inner, SENSORS, scene=kind.adapter("env.stages"))

    def check(obs):
        for row, stage in enumerate(inner.stages):
            assert_same({name: rows[row] for name, rows in obs.items()}, expected_of(stage.things))

    check(env.reset()[0])
    inner.stages[1] = kind(scatter(9))
    check(env.reset(options={"reset_mask": np.array([False, True, False])})[0])
    inner.stages[2].move("me", 3, 3, 1.0)
    check(env.step(np.zeros(3, int))[0])


@every_adapter
def test_env_paths_are_refused_over_sync(kind):
    envs = gym.vector.SyncVectorEnv([lambda: Theatre(kind=kind, script=scatter)])
    with pytest.raises(ValueError, match="Wrap each sub-env"):
        vector.SensorObservation(envs, SENSORS, scene=kind.adapter())


@every_adapter
def test_agents_see_each_other_and_may_leave(kind):
    agents = ["a", "b", "c"]
    stage = kind(scatter(0, agents=agents))
    inner = Troupe(agents, stage=stage)
    env = parallel.SensorObservation(inner, SENSORS, scene=kind.adapter(me="{agent}"))
    first = env.reset()[0]
    for agent in agents:
        assert_same(first[agent], expected_of(stage.things, agent))
    stage.remove("b")
    inner.leaving = {"b"}
    obs = env.step(dict.fromkeys(agents, 0))[0]
    assert_same(obs["b"], first["b"])
    assert_same(obs["a"], expected_of(stage.things, "a"))
    assert (obs["a"]["lidar"] != first["a"]["lidar"]).any()


@every_adapter
def test_a_copy_reads_its_own_world(kind, clone):
    env = wrapped(kind)
    first = env.reset(seed=3)[0]
    twin = clone(env)
    twin.unwrapped.stage.move("me", 4, 4, 2.0)
    assert_same(twin.step(0)[0], expected_of(twin.unwrapped.stage.things))
    assert_same(env.step(0)[0], first)


@every_adapter
def test_a_record_rebuilds_the_adapter(kind):
    record = json.loads(json.dumps(kind.adapter()._record()))
    env = SensorObservation(Theatre(kind=kind, script=scatter), SENSORS, scene=record)
    assert env._suite.adapter == kind.adapter()
    assert hash(env._suite.adapter) == hash(kind.adapter())
    assert_same(env.reset(seed=1)[0], expected_of(scatter(1)))


@every_adapter
def test_the_panel_shows_the_world(kind):
    env = wrapped(kind, sensors=LidarSensor(4, 100), render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    assert frame.shape[1] > 200
    assert (frame[:250] == tag_color("wall")).all(axis=-1).sum() > 100


@every_adapter
def test_memory_stays_flat_over_many_resets(kind):
    things = {0: wall(5), "me": Thing("agent", 0, 0, 1)}
    env = wrapped(kind, lambda seed: things, LidarSensor(4, 10))

    def blocks_after(resets):
        for _ in range(resets):
            env.reset()
        gc.collect()
        # CPython's cache of attributes is bounded, but fills slowly with names that numba asks for.
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        return sys.getallocatedblocks()

    before = blocks_after(200)
    assert blocks_after(9600) - before < 500
    with traced_memory() as memory:  # It also sees arrays that grow, but it is slow.
        sizes = [blocks_after(100) and memory()[0] for _ in range(4)]
        assert np.diff(sizes).min() < 5000  # A leak grows each time; a resized table does not.
    assert len(pickle.dumps(env._suite.worlds.first.stores)) < 5000


@every_adapter
def test_an_unreadable_thing_names_its_path_and_type(kind):
    env = wrapped(kind)
    env.reset()
    env.unwrapped.stage.made[0] = 3j
    with pytest.raises(TypeError, match=r"'env.stage.tagged.food'.*expected a .*found complex 3j"):
        env.step(0)


def test_no_engine_is_imported_and_a_missing_one_names_its_extra():
    code = """
import sys
from sensorgym.scene import *
from sensorgym.sensors import LidarSensor, SensorSuite
scenes = PymunkScene("env.a", "env.b", {}), Box2DScene("env.a", "env.b", {}), MujocoScene("a", {})
assert not {"pygame", "pymunk", "Box2D", "mujoco"} & set(sys.modules)
sys.modules.update(pymunk=None, Box2D=None, mujoco=None)
for scene in scenes:
    try:
        SensorSuite(LidarSensor(1, 1), env=object(), scene=scene)
    except ImportError as error:
        print(error)
"""
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    for extra in ("pymunk", "box2d", "mujoco"):
        assert f"sensorgym[{extra}]" in out.stdout
