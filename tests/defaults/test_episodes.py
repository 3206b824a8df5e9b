"""Each episode has its own history, in every wrapper."""

import copy
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from gymnasium.vector import SyncVectorEnv, VectorEnv
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.classic.tictactoe import tictactoe

from sensorgym import SensorWarning
from sensorgym.scene import Scene
from sensorgym.sensors import LidarSensor, RawSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, aec, parallel, vector
from tests.support import DISABLED, NEXT, SAME, Change, Counter, Total, Wander

STACK = VectorSensor().stack(2)
COUNT = spaces.Box(0, 99, (1,))
IDLE = np.zeros(2, int)


class Undeclared(VectorEnv):
    """Counts from 1 to 3 in two rows, and resets in the same step without saying so."""

    num_envs, single_observation_space, single_action_space = 2, COUNT, spaces.Discrete(2)
    observation_space, action_space = spaces.Box(0, 99, (2, 1)), spaces.MultiDiscrete([2, 2])

    def __init__(self, last_info=lambda final: {}, **metadata):
        self.last_info, self.metadata = last_info, metadata

    def reset(self, *, seed=None, options=None):
        self.count = np.ones((2, 1), np.float32)
        return self.count, {}

    def step(self, actions):
        self.count, info = self.count + 1, {}
        done = self.count[:, 0] == 3
        if done.any():
            info = self.last_info(self.count)
            self.reset()
        return self.count, np.zeros(2), done, np.zeros(2, bool), info


def two_steps(env):
    env.reset(seed=0)
    env.step(IDLE)
    return env.step(IDLE)


def test_an_env_that_declares_no_autoreset_mode_needs_one():
    with pytest.raises(ValueError, match="Undeclared declares no autoreset mode.*autoreset_mode="):
        vector.SensorObservation(Undeclared(), STACK)
    env = vector.SensorObservation(Undeclared(), STACK, autoreset_mode=SAME)
    assert two_steps(env)[0].tolist() == [[0, 1]] * 2


FINALS = {
    "final_observation": lambda final: {
        "final_observation": list(final),
        "_final_observation": np.ones(2, bool),
        "final_info": np.array([{}, {}]),
    },
    "terminal_observation": lambda final: [{"terminal_observation": row} for row in final],
}


@pytest.mark.parametrize("key", FINALS)
def test_other_libraries_final_observations_are_read(key):
    env = vector.SensorObservation(Undeclared(FINALS[key]), STACK, autoreset_mode=SAME)
    obs, *_, info = two_steps(env)
    assert obs.tolist() == [[0, 1]] * 2
    for name in key, "final_obs":
        assert (info[1][name] if isinstance(info, list) else info[name][1]).tolist() == [2, 3]


def test_an_env_with_the_spaces_of_one_row_alone_as_supersuit_makes():
    inner = type("Markov", (VectorEnv,), {"reset": Undeclared.reset, "step": Undeclared.step})()
    inner.num_envs, inner.last_info = 2, FINALS["terminal_observation"]
    inner.observation_space, inner.action_space = COUNT, spaces.Discrete(2)
    env = vector.SensorObservation(inner, STACK, autoreset_mode=SAME)
    assert two_steps(env)[4][0]["terminal_observation"].tolist() == [2, 3]
    assert env.action_space == Undeclared.action_space


def test_a_final_observation_shows_that_the_declared_mode_is_wrong():
    env = Undeclared(FINALS["final_observation"], autoreset_mode=NEXT)
    with pytest.raises(ValueError, match="'final_observation'.*SAME_STEP"):
        two_steps(vector.SensorObservation(env, STACK))


class Speeding(Counter):
    def reset(self, **options):
        return super().reset(**options)[0], {"speed": 0, "car": {"speed": 0}, "gear": 1}

    def step(self, action):
        return *super().step(action)[:4], {"speed": 0.75, "car": {"speed": 0.75}, "gear": 2}


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("mode", [NEXT, SAME])
@pytest.mark.parametrize(
    "source", ["info.speed", "info.car.speed", lambda step: step.info.get("speed")]
)
def test_an_info_that_gymnasium_has_cast_is_refused(source, mode, as_list):
    def play(source, *lengths):
        inner = SyncVectorEnv([lambda n=n: Speeding(n) for n in lengths], autoreset_mode=mode)
        inner = gym.wrappers.vector.DictInfoToList(inner) if as_list else inner
        env = vector.SensorObservation(inner, VectorSensor(source, size=1))
        two_steps(env)
        return env.step(IDLE)[0]

    with pytest.raises(ValueError, match=r"\['speed'\] held floats, and now holds ints in row 1"):
        play(source, 3, 99)
    with pytest.raises(ValueError, match="found NoneType"):
        play(lambda step: dict(step.info)["speed"], 3, 99)
    assert play(source, 99, 3)[0] == 0.75
    assert play("info.gear", 3, 99)[1] == 2


@pytest.mark.parametrize("was_reset", [False, True])
def test_copies_of_an_env_that_was_never_seeded_have_their_own_noise(was_reset, clone):
    env = SensorObservation(Counter(), VectorSensor("reward").noise(1))
    if was_reset:
        env.reset()
    assert clone(env).reset()[0] != clone(env).reset()[0]
    env.reset(seed=0)
    assert clone(env).reset()[0] == clone(env).reset()[0]


def test_copies_of_an_example_scene_that_was_never_seeded_differ():
    env = gym.make_vec("sensorgym/FoodCollector-v0", 2)
    assert not np.array_equal(copy.deepcopy(env).reset()[0], copy.deepcopy(env).reset()[0])


class Agents:
    """Agent b is away at step 2. Every observation is the number of the step."""

    metadata, possible_agents = {"name": "agents"}, ["a", "b"]

    def observation_space(self, agent):
        return COUNT

    def action_space(self, agent):
        return spaces.Discrete(2)

    def tick(self, time):
        self.time, self.agents = time, ["a"] if time == 2 else ["a", "b"]

    def observe(self, agent):
        return np.float32([self.time])


class Together(Agents, ParallelEnv):
    def __init__(self, says_so=True):
        self.says_so = says_so

    def reset(self, seed=None, options=None):
        self.tick(1)
        return {it: self.observe(it) for it in self.agents}, {}

    def step(self, actions):
        self.tick(self.time + 1)
        ended = {"b": self.says_so and self.time == 2}
        return {it: self.observe(it) for it in self.agents}, {}, ended, {}, {}


class InTurns(Agents, AECEnv):
    def reset(self, seed=None, options=None):
        self.tick(1)
        self.agent_selection, self.infos = "b", {"a": {}, "b": {}}
        self.terminations = self.truncations = dict.fromkeys("ab", False)
        self._cumulative_rewards = dict.fromkeys("ab", 0)

    def step(self, action):
        self.tick(self.time + 1)
        self.agent_selection = self.agents[-1]


@pytest.mark.parametrize("says_so", [True, False])
def test_an_agent_that_ends_with_no_observation_returns_with_a_new_stack(says_so):
    env = parallel.SensorObservation(Together(says_so), STACK)
    env.reset()
    obs = [env.step({})[0] for _ in range(2)][-1]
    assert (obs["a"].tolist(), obs["b"].tolist()) == ([2, 3], [0, 3])


def test_so_does_an_agent_that_takes_turns():
    env = aec.SensorObservation(InTurns(), STACK)
    env.reset(), env.step(0), env.step(0)
    assert env.last()[0].tolist() == [0, 3]


def test_an_agents_name_stays_text():
    inner = Together()
    inner.possible_agents = ["\x1b[2Ja", "b\nc"]
    title = parallel.SensorObservation(inner, STACK).describe().splitlines()[0]
    assert title == r"\x1b[2Ja, b\nc"


def test_off_its_turn_an_agent_reads_the_present_board():
    env = aec.SensorObservation(tictactoe.env(), [RawSensor("obs.action_mask")])
    env.reset(seed=0)
    env.step(4)
    expected = env.unwrapped.observe("player_1")["action_mask"]
    assert expected[4] == 0
    assert np.array_equal(env.observe("player_1")["action_mask"], expected)


def test_observing_off_turn_leaves_every_history_as_it_is():
    board = VectorSensor("obs.observation")
    sensors = {
        "stack": board.stack(2),
        "stride": board.noise(0.1).bias(0.1).dropout(0.1).stack(2, stride=2),
        "late": board.delay(1, at_most=2).every(2).normalize(),
        "own": Change(board),
    }
    sensors = [replace(it, name=name) for name, it in sensors.items()]
    seen = []
    for looks in False, True:
        env = aec.SensorObservation(tictactoe.env(), sensors, learn_statistics=True)
        env.reset(seed=0)
        seen.append([])
        for move in range(6):
            for agent in env.agents if looks else ():
                np.testing.assert_equal(env.observe(agent), env.observe(agent))
            seen[-1].append(env.last()[0])
            env.step(move)
    np.testing.assert_equal(*seen)


def test_off_its_turn_an_agent_reads_what_its_turn_would_give():
    env = aec.SensorObservation(InTurns(), [STACK, Total(), Wander()])
    env.reset(seed=0), env.step(0), env.step(0)
    for _ in range(2):
        obs = env.observe("a")  # Its only turn was at step 2.
        assert (obs["state"].tolist(), obs["total"]) == ([2, 3], 5)


class OwnPole(CartPoleVectorEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options={"low": -0.01, **(options or {})})


def test_the_sensors_follow_an_env_that_ignores_reset_mask():
    env = vector.SensorObservation(OwnPole(2), STACK)
    two_steps(env)
    with pytest.warns(SensorWarning, match="OwnPole ignores reset_mask"):
        obs, _ = env.reset(options={"reset_mask": np.array([True, False])})
    assert not obs[:, :4].any()
    assert np.array_equal(obs[:, 4:], env.unwrapped.state.T.astype(np.float32))


def test_an_env_that_ignores_reset_mask_cannot_have_single_rows_reset():
    env = vector.SensorObservation(Undeclared(autoreset_mode=DISABLED), STACK)
    env.reset(), env.step(IDLE)
    with pytest.raises(ValueError, match="Undeclared ignores reset_mask"):
        env.reset(options={"reset_mask": np.array([True, False])})


@pytest.mark.parametrize("look", [dict, copy.copy, copy.deepcopy, dict.copy, lambda it: {**it}])
def test_an_env_may_read_the_mask_from_a_copy_of_the_options(look):
    class Masked(Undeclared):
        def reset(self, *, seed=None, options=None):
            if options is None:
                return super().reset()
            self.count[look(options)["reset_mask"]] = 1
            return self.count, {}

    env = vector.SensorObservation(Masked(autoreset_mode=DISABLED), STACK)
    env.reset(), env.step(IDLE)
    obs, _ = env.reset(options={"reset_mask": np.array([True, False])})
    assert obs.tolist() == [[0, 1], [1, 2]]


class NewScenes(Undeclared):
    """Each reset makes a scene whose wall is one unit farther away."""

    def __init__(self, mode, worlds=2):
        super().__init__(autoreset_mode=mode)
        self.worlds, self.distance = worlds, 0
        self.reset()

    def reset(self, *, seed=None, options=None):
        self.distance, self.scene = self.distance + 1, Scene(worlds=self.worlds)
        self.scene.add_observer(self.scene.add_circle((0, 0), 0.1))
        self.scene.add_segment((self.distance, -1), (self.distance, 1))
        return super().reset()


def test_the_envs_own_scene_is_followed_when_it_is_given():
    inner, lidar = NewScenes(NEXT), LidarSensor(1, 8)
    env = vector.SensorObservation(inner, lidar, scene=inner.scene)
    assert env.reset()[0].tolist() == [[2 / 8]] * 2
    game = NewScenes(NEXT, worlds=1)
    suite = SensorSuite(lidar, env=game, scene=game.scene)
    game.reset()
    assert suite.reset() == 2 / 8


@pytest.mark.parametrize("own", [True, False])
def test_no_scene_is_read_after_the_env_has_reset_it(own):
    inner = NewScenes(SAME)
    scene = inner.scene if own else NewScenes(SAME).scene
    with pytest.raises(ValueError, match="'lidar'.*SAME_STEP env has already reset"):
        vector.SensorObservation(inner, LidarSensor(1, 8), scene=scene)


def breakout(sensors):
    ale = pytest.importorskip("ale_py.vector_env")
    inner = ale.AtariVectorEnv(
        "breakout", 2, num_threads=1, autoreset_mode=SAME, max_num_frames_per_episode=200
    )
    return vector.SensorObservation(inner, sensors)


def test_ale_has_no_last_info_for_a_sensor():
    with pytest.raises(ValueError, match="cannot read 'info.lives'.*NEXT_STEP"):
        breakout(VectorSensor("info.lives", size=1))


class TestWithSB3:
    @pytest.fixture
    def adapt(self):
        pytest.importorskip("stable_baselines3")
        from sensorgym.wrappers.sb3 import SB3VecEnv

        return SB3VecEnv

    def test_ale(self, adapt):
        env = adapt(breakout(RawSensor()))
        (first, _), (second, _) = env.env_method("reset", seed=3)
        assert np.array_equal(first, second)
        assert np.array_equal(env.env_method("reset", seed=3, indices=1)[0][0], first)
        done, infos = next(it[2:] for _ in range(99) if (it := env.step(IDLE))[2].any())
        row = done.argmax()
        assert "terminal_observation" in infos[row]
        assert "lives" not in infos[row]
        assert env.reset_infos[row]["lives"] == 5

    @pytest.mark.parametrize("mode", [SAME, DISABLED])
    def test_options_for_each_env(self, adapt, mode):
        from stable_baselines3.common.vec_env import DummyVecEnv

        def pole():
            return gym.make("CartPole-v1")

        inner = SyncVectorEnv([pole] * 3, autoreset_mode=mode)
        ours = adapt(vector.SensorObservation(inner, STACK.noise(0.01), autoreset_mode=SAME))
        theirs = DummyVecEnv([lambda: SensorObservation(pole(), STACK.noise(0.01))] * 3)
        for _ in range(2):
            for env in ours, theirs:
                env.seed(5)
                env.set_options([{"low": 0.1, "high": 0.11}, {}, {"low": -0.2, "high": -0.19}])
            np.testing.assert_array_equal(ours.reset(), theirs.reset())

    def test_a_shared_point_is_not_split_between_two_envs(self, adapt):
        inner = Undeclared(autoreset_mode=SAME)
        inner.goal, inner.places = np.array([3.0, 4.0]), np.array([[1, 2], [5, 6]])
        env = adapt(vector.SensorObservation(inner, STACK))
        np.testing.assert_equal(env.get_attr("goal"), [[3, 4], [3, 4]])
        np.testing.assert_equal(env.get_attr("places"), [[1, 2], [5, 6]])
