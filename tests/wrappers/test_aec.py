"""The turn-based wrapper."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import AECEnv
from pettingzoo.classic.connect_four import connect_four
from pettingzoo.classic.tictactoe import tictactoe
from pettingzoo.test import api_test, seed_test
from pettingzoo.utils import aec_to_parallel, parallel_to_aec

from sensorgym import wrappers
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.sensors import LidarSensor, RawSensor, VectorSensor
from sensorgym.wrappers import parallel
from sensorgym.wrappers.aec import SensorObservation

BOARD = [
    VectorSensor("obs.observation").stack(2),
    RawSensor("obs.action_mask"),
    VectorSensor("action"),
    VectorSensor("agent"),
]


class Script(AECEnv):
    """The agents move in the order of ``turns``. A capital is the turn of a dead agent.

    All observe the number of the turn. The move of turn t rewards every agent with 2 ** t. An
    agent joins one turn before its first.
    """

    metadata = {"name": "script"}
    possible_agents = ["a", "b", "c"]
    spaces = {"obs": spaces.Box(0, 99, (1,)), "action": spaces.Discrete(100)}

    def __init__(self, turns):
        self.turns = turns

    def observation_space(self, agent):
        return self.spaces["obs"]

    def action_space(self, agent):
        return self.spaces["action"]

    def observe(self, agent):
        return np.float32([self.time])

    def reset(self, seed=None, options=None):
        self.time, self.agents, self._cumulative_rewards = 0, [], {}
        self._next()

    def step(self, action):
        self._cumulative_rewards[self.agent_selection] = 0
        if action is None:
            self.agents.remove(self.agent_selection)
        self.rewards = dict.fromkeys(self.agents, 0 if action is None else 2**self.time)
        self._accumulate_rewards()
        self._next()

    def _next(self):
        coming = self.turns[self.time : self.time + 2]
        self.time += 1
        for agent in coming.lower():
            if agent not in self.agents:
                self.agents.append(agent)
                self._cumulative_rewards[agent] = 0
        self.agent_selection = coming[:1].lower()
        self.terminations = {agent: agent.upper() == coming[:1] for agent in self.agents}
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {a: {"turn": 7} if a == self.agent_selection else {} for a in self.agents}
        self.bodies = {agent: self.time for agent in self.agents if not self.terminations[agent]}


def play(env):
    """Each turn's agent and observation. An agent's move is the number of the turn."""
    env.reset(seed=0)
    seen = []
    for time, agent in enumerate(env.agent_iter(), 1):
        obs, _, over, _, _ = env.last()
        assert obs in env.observation_space(agent)
        seen.append((agent, obs.tolist()))
        env.step(None if over else time)
    return seen


def test_stacks_and_delays_count_an_agents_own_turns():
    sensors = [VectorSensor().stack(3), VectorSensor(name="late").delay(1)]
    env = SensorObservation(Script("abbacaBAC"), sensors, flatten=True)
    for _ in range(2):
        assert play(env) == [
            ("a", [0, 0, 1, 1]),
            ("b", [0, 0, 2, 2]),
            ("b", [0, 2, 3, 2]),
            ("a", [0, 1, 4, 1]),
            ("c", [0, 0, 5, 5]),
            ("a", [1, 4, 6, 4]),
            ("b", [2, 3, 7, 3]),
            ("a", [4, 6, 8, 6]),
            ("c", [0, 5, 9, 5]),
        ]


def test_the_action_is_the_agents_own_and_the_reward_the_sum_since():
    sensors = [RawSensor("action"), VectorSensor("reward")]
    assert play(SensorObservation(Script("abbaBA"), sensors, flatten=True)) == [
        ("a", [0, 0]),
        ("b", [0, 2]),
        ("b", [2, 4]),
        ("a", [1, 2 + 4 + 8]),
        ("b", [3, 8 + 16]),
        ("a", [4, 16]),
    ]


def test_off_its_turn_an_agent_stacks_the_present_on_its_last_turn():
    env = SensorObservation(Script("aaabcABC"), VectorSensor().stack(2))
    env.reset()
    seen = []
    for _ in range(5):
        seen.append([env.observe(agent).tolist() for agent in env.agents for _ in range(2)][::2])
        env.step(0)
    assert seen == [
        [[0, 1]],
        [[1, 2]],
        [[2, 3], [0, 3]],
        [[3, 4], [0, 4], [0, 4]],
        [[3, 5], [4, 5], [0, 5]],
    ]


def test_a_dead_agent_whose_source_is_gone_keeps_its_reading_and_may_come_back():
    sensors = [VectorSensor("env.bodies.{agent}", size=1), VectorSensor().stack(2)]
    seen = play(SensorObservation(Script("abBaabAB"), sensors, flatten=True))
    assert [obs for agent, obs in seen if agent == "b"] == [
        [2, 0, 2],
        [2, 2, 3],
        [6, 0, 6],
        [6, 6, 8],
    ]


def test_an_agent_without_a_reading_is_refused():
    env = SensorObservation(Script("abAB"), VectorSensor("info.turn", size=1))
    for call in (lambda: env.observe("a"), lambda: env.step(0)):
        with pytest.raises(RuntimeError, match=r"call reset\(\) before"):
            call()
    env.reset()
    with pytest.raises(ValueError, match="'b' has no reading off its turn.*no key 'turn'"):
        env.observe("b")
    with pytest.raises(ValueError, match="'c' has no reading.*env.agents"):
        env.observe("c")
    with pytest.raises(ValueError, match="no agent 'd'"):
        env.observe("d")
    env.step(0)
    assert env.observe("b") == [7]


def test_after_an_error_in_a_sensor_only_a_reset_helps():
    sensor = VectorSensor(lambda step: np.nan if step.env.time == 2 else 0, size=1)
    env = SensorObservation(Script("abAB"), sensor)
    env.reset()
    with pytest.raises(ValueError, match="for agent 'b'.*finite"):
        env.step(0)
    with pytest.raises(RuntimeError, match="out of step"):
        env.last()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("game", [tictactoe, connect_four])
def test_board_games(game):
    api_test(SensorObservation(game.env(), BOARD), 50)
    seed_test(lambda: SensorObservation(game.env(), BOARD), 20)
    env, bare = SensorObservation(game.env(), BOARD), game.env()
    for seed in range(3):
        env.reset(seed=seed), bare.reset(seed=seed)
        boards, moves = {}, {}
        for agent in env.agent_iter():
            (obs, *rest), (own, *expected) = env.last(), bare.last()
            assert rest == expected
            assert all(env.observe(it) in env.observation_space(it) for it in env.agents)
            board, space = own["observation"].ravel().tolist(), env.action_space(agent)
            assert obs["observation"].tolist() == boards.get(agent, [0] * len(board)) + board
            assert data_equivalence(obs["action_mask"], own["action_mask"], exact=True)
            assert obs["last_action"].tolist() == [i == moves.get(agent) for i in range(space.n)]
            assert obs["agent"].tolist() == [agent == it for it in env.possible_agents]
            space.seed(seed)
            boards[agent], moves[agent] = (
                board,
                None if rest[1] else space.sample(own["action_mask"]),
            )
            env.step(moves[agent]), bare.step(moves[agent])
        assert not bare.agents


def test_an_illegal_move_still_loses():
    env = SensorObservation(tictactoe.env(), BOARD)
    env.reset()
    env.step(4), env.step(4)
    rewards = {}
    for agent in env.agent_iter():
        rewards[agent] = env.last()[1]
        env.step(None)
    assert rewards == {"player_1": 0, "player_2": -1}


def test_a_parallel_env_reads_the_same_in_turns_noise_included():
    sensors = [LidarSensor(5, 20).noise(0.1).stack(2), VectorSensor("action"), RawSensor("reward")]
    turns = SensorObservation(parallel_to_aec(parallel_env(max_episode_steps=6)), sensors)
    together = parallel.SensorObservation(parallel_env(max_episode_steps=6), sensors)
    turns.reset(seed=3)
    obs, _ = together.reset(seed=3)
    while together.agents:
        actions = {agent: i + 1 for i, agent in enumerate(together.agents)}
        for agent, action in actions.items():
            assert data_equivalence(turns.last()[0], obs[agent], exact=True)
            turns.step(action)
        obs = together.step(actions)[0]
    assert data_equivalence(turns.last()[0], obs[turns.agent_selection], exact=True)
    with pytest.raises(AssertionError, match="is_parallelizable"):
        aec_to_parallel(turns)


def test_a_copy_goes_on_alike(clone):
    env = SensorObservation(Script("abaBA"), VectorSensor().stack(2))
    env.reset()
    env.step(0)
    other = clone(env)
    other.step(0)
    assert (env.observe("a").tolist(), other.observe("a").tolist()) == ([1, 2], [1, 3])


def test_each_wrapper_names_the_right_one():
    for wrapper in (wrappers.SensorObservation, parallel.SensorObservation):
        with pytest.raises(TypeError, match=r"wrappers\.aec\.SensorObservation"):
            wrapper(Script("aA"), VectorSensor())
    with pytest.raises(TypeError, match=r"wrappers\.parallel\.SensorObservation"):
        SensorObservation(parallel_env())
