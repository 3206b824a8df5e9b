"""Worlds × agents: a batch of teams against the PettingZoo env of each world."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import VectorEnv

from sensorgym.envs import food_collector_parallel, soccer_parallel
from sensorgym.envs.food_collector import FoodCollector, FoodCollectorVectorEnv, Meal
from sensorgym.envs.task import TaskEnv, TaskParallelEnv, TaskVectorEnv, TeamTask
from sensorgym.scene import Scene
from sensorgym.sensors import (
    EnumSensor,
    LidarSensor,
    NearestSensor,
    ObservableSensor,
    RawSensor,
    VectorSensor,
)
from sensorgym.sources.vector_rows import info_rows, row_of
from sensorgym.viewer import Viewer
from sensorgym.wrappers import parallel, vector
from tests import catalog

FOOD, SOCCER = "sensorgym/FoodCollector-v0", "sensorgym/Soccer-v0"
MODES = ["NextStep", "SameStep", "Disabled"]
LANES = np.array([(0, 0), (0, 2), (0, 4)])


class Race(TeamTask):
    """Three runners. A world ends when one of them passes its finishing line."""

    possible_agents = ("a", "b", "c")

    @property
    def places(self):
        return self.per_env(self.runners.position)

    @property
    def line(self):
        return self.per_env(self._line)

    def build(self, worlds):
        bodies = [self.scene.add_circle((0, 2 * i), 0.5, tag="runner") for i in range(3)]
        for name, body in zip(self.possible_agents, bodies, strict=True):
            self.scene.add_observer(body, agent=name)
        self.runners, self._line = self.scene.group(bodies), np.zeros(worlds)
        self.viewer = Viewer((-1, -1), (9, 5), 8)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (2,))
        self.single_action_space = spaces.Box(0, 1, (2,))

    def restart(self, rows):
        self.runners[rows].position = self.uniform(rows, 0, 0.5, (3, 2)) + LANES
        self._line[rows] = self.uniform(rows, 1, 5)

    def advance(self, actions):
        self.runners.position += actions * (1, 0.1)
        return actions[..., 0], self.runners.position[..., 0].max(axis=1) > self._line

    def observe(self):
        return self.runners.position.astype(np.float32)

    def report(self):
        return {"to_go": self._line[:, None] - self.runners.position[..., 0]}


class RaceVectorEnv(Race, TaskVectorEnv): ...


class RaceParallelEnv(Race, TaskParallelEnv): ...


RACE_SENSORS = [
    NearestSensor(["runner"], 2, 9).noise(0.1).stack(2),
    VectorSensor("env.places.{index}", size=2, name="own").bias(0.1).delay(0, at_most=2),
    VectorSensor("env.places", size=6, name="all").dropout(0.3),
    VectorSensor("env.line", size=1).noise(0.1),
    VectorSensor("info.to_go", size=1),
    VectorSensor("agent"),
    VectorSensor("action"),
    VectorSensor("reward"),
    VectorSensor(lambda step: ord(step.agent), size=1, name="letter"),
]


def inner_mode(mode):
    return "Disabled" if mode == "SameStep" else mode


def compare(batch, make_world, sensors, mode, steps):
    """Play a batch beside a PettingZoo env for each world, and return how many episodes ended."""
    ours = vector.SensorObservation(batch, sensors, autoreset_mode=mode)
    worlds = [parallel.SensorObservation(make_world(), sensors) for _ in range(batch.scene.worlds)]
    names, space = worlds[0].possible_agents, ours.single_observation_space
    assert space == worlds[0].observation_space(names[-1])

    def flat(dicts):
        return [own[name] for own in dicts for name in names]

    def assert_same(obs, expected):
        assert obs in ours.observation_space
        for row, own in enumerate(flat(expected)):
            assert data_equivalence(row_of(space, obs, row), own, exact=True), row

    obs, info = ours.reset(seed=5)
    expected, infos = zip(*(env.reset(seed=5 + w) for w, env in enumerate(worlds)), strict=True)
    assert_same(obs, expected)
    assert info_rows(info, ours.num_envs) == flat(infos)
    ours.action_space.seed(0)
    ends = 0
    for _ in range(steps):
        actions, results = ours.action_space.sample(), []
        for env, own in zip(worlds, np.split(actions, len(worlds)), strict=True):
            if env.agents:
                results.append(env.step(dict(zip(names, own, strict=True))))
            else:
                first, infos = env.reset()
                results.append((first, *[dict.fromkeys(names, 0)] * 3, infos))
        expected, *outcome, infos = map(list, zip(*results, strict=True))
        obs, *found, info = ours.step(actions)
        np.testing.assert_array_equal(found, [flat(part) for part in outcome])
        done, rows = found[1] | found[2], info_rows(info, ours.num_envs)
        assert [own.get("final_info", own) for own in rows] == flat(infos)
        for row in np.flatnonzero(done) if mode == "SameStep" else ():
            assert data_equivalence(info["final_obs"][row], flat(expected)[row], exact=True)
        ends += done.sum() // len(names)
        if mode == "Disabled" and done.any():
            assert_same(obs, expected)
            obs, _ = ours.reset(options={"reset_mask": done})
        for w, env in enumerate(worlds):
            if mode != "NextStep" and not env.agents:
                expected[w] = env.reset()[0]
        assert_same(obs, expected)
    return ends


@pytest.mark.parametrize("mode", MODES)
def test_worlds_that_end_at_different_times_equal_their_pettingzoo_envs(mode):
    batch = RaceVectorEnv(12, 5, autoreset_mode=inner_mode(mode))
    assert compare(batch, lambda: RaceParallelEnv(5), RACE_SENSORS, mode, 25) > 16


@catalog.allow_idle_noise
@pytest.mark.parametrize(("mode", "agents"), [*((mode, 3) for mode in MODES), ("NextStep", 1)])
def test_every_sensor_reads_as_in_pettingzoo(mode, agents):
    options = {"agents": agents, "max_episode_steps": 3}
    batch = gym.make_vec(FOOD, 2 * agents, autoreset_mode=inner_mode(mode), **options)
    own = [*batch.default_sensors, EnumSensor("env.foragers.{agent}.last_meal", Meal)]
    sensors = [
        catalog.replace(catalog.CHAINS[1](sensor.noise(0.1)), name=f"sensor_{i}")
        for i, sensor in enumerate(catalog.SENSORS + own)
        if agents == 1 or getattr(sensor, "read", None) not in ("env", "env.last_meal")
    ]
    ends = compare(batch, lambda: food_collector_parallel.parallel_env(**options), sensors, mode, 8)
    assert ends == 4


@pytest.mark.parametrize("mode", MODES)
def test_soccer_reads_as_in_pettingzoo(mode):
    batch = gym.make_vec(SOCCER, 12, max_episode_steps=15, autoreset_mode=inner_mode(mode))
    assert compare(batch, lambda: soccer_parallel.parallel_env(15), None, mode, 32) == 6


@pytest.mark.parametrize("make", [RaceParallelEnv, soccer_parallel.parallel_env])
def test_pettingzoos_own_check(make):
    from pettingzoo.test import parallel_api_test

    parallel_api_test(make(max_episode_steps=10), 25)


def test_paths_give_each_row_its_agents_value_or_its_worlds():
    sensors = [VectorSensor("env.places.{index}", size=2), VectorSensor("env.line", size=1)]
    env = vector.SensorObservation(RaceVectorEnv(6), sensors)
    obs, _ = env.reset(seed=0)
    np.testing.assert_allclose(obs["places"], env.unwrapped.places.reshape(6, 2), 1e-6)
    np.testing.assert_allclose(obs["line"][:, 0], env.unwrapped.line.repeat(3), 1e-6)
    env = vector.SensorObservation(RaceVectorEnv(6), VectorSensor("env.odd", size=1))
    env.unwrapped.odd = np.zeros(4)
    with pytest.raises(ValueError, match="each of the 6 envs, or for each of their 2 worlds"):
        env.reset()


def test_a_list_of_seeds_has_one_for_each_world_or_row():
    env = vector.SensorObservation(RaceVectorEnv(6), VectorSensor().noise(1))
    expected = env.reset(seed=3)[0]
    for seeds in [3, 4], [3, 3, 3, 4, 4, 4]:
        np.testing.assert_array_equal(env.reset(seed=seeds)[0], expected)
    with pytest.raises(ValueError, match="same for the 3 agents of a world, found 0 and 1"):
        env.reset(seed=list(range(6)))


def test_num_envs_must_be_a_multiple_of_the_agents():
    with pytest.raises(ValueError, match="multiple of the 4 in a world, such as 12, found 10"):
        gym.make_vec(FOOD, 10, agents=4)
    with pytest.raises(ValueError, match="the scene's 3 worlds × its 2 observers, found 4"):
        vector.SensorObservation(Pairs(worlds=3), LidarSensor(8, 10))


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_mask_that_splits_a_world_is_refused_and_changes_nothing(wrapped):
    env = vector.SensorObservation(RaceVectorEnv(6), RawSensor()) if wrapped else RaceVectorEnv(6)
    before, _ = env.reset(seed=0)
    with pytest.raises(ValueError, match=r"reset_mask .* in world 1, which has the rows 3 to 5"):
        env.reset(options={"reset_mask": np.arange(6) < 4})
    np.testing.assert_array_equal(env.step(np.zeros((6, 2)))[0], before)


class Pairs(VectorEnv):
    """A native env that is no Task: two worlds, in which two agents stand 3 and 5 apart."""

    num_envs, metadata = 4, {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}
    single_observation_space = single_action_space = spaces.Discrete(2)
    observation_space = action_space = spaces.MultiDiscrete([2] * 4)

    def __init__(self, worlds=2, render_mode=None):
        self.scene, self.render_mode = Scene(worlds=worlds), render_mode
        self.scene.add_observer(self.scene.add_circle((0, 0), 1), "west")
        east = self.scene.add_circle([(3 + 2 * w, 0) for w in range(worlds)], 0.5)
        self.scene.add_observer(east, "east")

    def reset(self, *, seed=None, options=None):
        return np.zeros(4, int), {}

    def step(self, actions):
        return actions, np.zeros(4), actions == 1, np.zeros(4, bool), {}

    def render(self):
        return (np.zeros((64, 64, 3), np.uint8),) * 4


def test_any_native_env_may_have_teams_whose_rows_end_together():
    env = vector.SensorObservation(Pairs(), LidarSensor(length=10, angles_degrees=[0, 180]))
    np.testing.assert_allclose(env.reset()[0], [(0.25, 1), (1, 0.2), (0.45, 1), (1, 0.4)], 1e-6)
    env.step(np.array([1, 1, 0, 0]))
    with pytest.raises(ValueError, match=r"has ended must be the same .* in world 1"):
        env.step(np.array([0, 0, 0, 1]))


def test_a_panel_shows_the_world_of_its_row():
    env = vector.SensorObservation(Pairs(render_mode="rgb_array"), LidarSensor(8, 10))
    env.reset()
    a, b, c, d = env.render()
    assert np.array_equal(a, b) and np.array_equal(c, d)
    assert a.shape == c.shape and (a != c).any()


def test_each_row_renders_as_its_pettingzoo_env():
    env = vector.SensorObservation(gym.make_vec(FOOD, 4, agents=2, render_mode="rgb_array"))
    env.reset(seed=0)
    frames = env.render()
    assert len(frames) == 4
    for row, frame in enumerate(frames):
        world = parallel.SensorObservation(food_collector_parallel.parallel_env(2, 9, "rgb_array"))
        world.reset(seed=row // 2)
        np.testing.assert_array_equal(frame, world.render())


@pytest.mark.parametrize(("env_id", "options"), [(FOOD, {"agents": 4}), (SOCCER, {})])
def test_a_copy_of_a_batch_goes_on_alone(clone, env_id, options):
    env = vector.SensorObservation(gym.make_vec(env_id, 8, **options))
    env.reset(seed=0)
    twin, actions = clone(env), np.ones(8, int)
    assert data_equivalence(env.step(actions), twin.step(actions), exact=True)


def test_a_plain_task_is_never_taken_for_a_team():
    class Named(FoodCollectorVectorEnv):
        possible_agents = ("a", "b")

    assert Named(4).scene.worlds == 4
    assert type(gym.make_vec(FOOD, 4)) is FoodCollectorVectorEnv
    with pytest.raises(TypeError, match="serves a TeamTask"):
        type("Lone", (FoodCollector, TaskParallelEnv), {})()
    with pytest.raises(TypeError, match="serves one agent"):
        type("Team", (Race, TaskEnv), {})()


@pytest.mark.parametrize("base", [RaceVectorEnv, RaceParallelEnv])
@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"possible_agents": ()}, "one or more different names"),
        ({"possible_agents": ("a", "a", "b")}, "one or more different names"),
        ({"build": lambda self, worlds: None}, r"add_observer.* for each of \['a', 'b', 'c'\]"),
        ({"observe": lambda self: np.zeros((3, 2))}, r"observe\(\) must begin with the axes"),
        ({"report": lambda self: {"x": np.zeros(1)}}, "report must begin with the axes"),
        ({"advance": lambda self, a: (np.zeros(1), np.zeros(1))}, "rewards must begin with"),
        ({"advance": lambda self, a: (a[..., 0], a[..., 0] > 0)}, "agents end together"),
    ],
)
def test_a_faulty_team_task_is_told_what_to_change(base, members, message):
    actions = np.zeros((3, 2))
    with pytest.raises(ValueError, match=message):
        env = type("Faulty", (base,), members)(3)
        env.reset()
        env.step(actions if base is RaceVectorEnv else dict(zip("abc", actions, strict=True)))


@pytest.mark.parametrize("action", [None, 0.5, [0, np.nan], [0, 0, 0], "go"])
def test_a_bad_action_names_its_agent(action):
    env = RaceParallelEnv()
    env.reset()
    with pytest.raises(ValueError, match=r"expected an action from Box.* for 'b'"):
        env.step({"a": [0, 0], "b": action, "c": [0, 0]})


def test_rows_keep_the_order_of_possible_agents_when_an_observer_is_added_anew():
    batch = RaceVectorEnv(6)
    batch.runners[:, 0].remove()
    batch.scene.add_observer(batch.scene.add_circle((0, 0), 0.5), agent="a")
    batch.restart = lambda rows: None
    batch.observe = lambda: np.zeros((2, 3, 2), np.float32)
    batch.report = dict
    sensors = [VectorSensor(lambda step: ord(step.agent), size=1), LidarSensor(4, 10)]
    obs, _ = vector.SensorObservation(batch, sensors).reset()
    assert "".join(map(chr, obs["vector"].ravel().astype(int))) == "abcabc"
    np.testing.assert_allclose(obs["lidar"].min(axis=1), 0.15, 1e-6)
    assert obs["lidar"][0].argmin() != obs["lidar"][2].argmin()


def test_an_array_of_rows_is_not_taken_for_one_of_worlds():
    class Flat(RaceParallelEnv):
        @property
        def lane(self):
            return self.per_env(self.runners.position[..., 1].ravel())

    env = parallel.SensorObservation(Flat(), VectorSensor("env.lane", size=1))
    with pytest.raises(ValueError, match=r"per_env\(\) .* found shape \(3,\) for 1 world"):
        env.reset()


def test_the_members_of_the_lone_collector_are_not_given_to_a_team():
    for env in (
        vector.SensorObservation(gym.make_vec(FOOD, 4, agents=2), ObservableSensor()),
        parallel.SensorObservation(food_collector_parallel.parallel_env(2), ObservableSensor()),
    ):
        with pytest.raises(ValueError, match="no one speed.*env.foragers"):
            env.reset()
