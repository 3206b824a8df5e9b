import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.mlagents import serve
from sensorgym.mlagents.player.behaviors import agent_slots
from sensorgym.mlagents.player.trainer_config import trainer_config
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import vector
from tests.mlagents import trainer as t
from tests.mlagents.test_serve import brief, play
from tests.mlagents.zoo import ACTIONS, ParallelEnv, SensorObservation, zoo

TEAMS = {"a": "red", "b": "blue", "c": "red"}


class Relay(ParallelEnv):
    """At step 1, a terminates and c joins. At step 2, b is cut, and c leaves with no flag."""

    metadata = {"name": "relay/v0"}
    possible_agents = ("a", "b", "c")
    render_mode = None

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return spaces.Discrete(3, start=1)

    def reset(self, seed=None, options=None):
        self.agents, self.time = ["a", "b"], 0
        return dict.fromkeys("ab", np.float32([0])), {"a": {}, "b": {}}

    def step(self, actions):
        assert list(actions.values()) == [3, 3]
        assert sorted(actions) == self.agents
        self.time += 1
        seen, self.agents = ("abc", ["b", "c"]) if self.time == 1 else ("b", [])
        return (
            dict.fromkeys(seen, np.float32([self.time])),
            dict.fromkeys(seen, 1),
            {agent: agent == "a" for agent in seen},
            dict.fromkeys(seen, self.time == 2),
            {agent: {"team_reward": 0.75} for agent in seen},
        )


def relay():
    return SensorObservation(Relay(), [VectorSensor()])


def test_agents_come_and_go():
    said = play(relay(), *[t.answer_all(choices=[2])] * 2)
    fresh = [(0, 0, 0, 0), (1, 0, 0, 0)]
    assert list(said[0]) == ["relay_v0?team=0"]
    assert brief(said) == [
        fresh,
        [(0, 1, 1, 1), (1, 1, 1, 0), (2, 1, 1, 0)],
        [(1, 2, 1, 2), (2, 1, 0, 1), *fresh],
    ]


@pytest.mark.parametrize("own", [False, True])
def test_teams_are_groups_with_a_reward_of_their_own(own):
    env = relay()
    env.unwrapped.teams = TEAMS if own else None
    said = play(env, t.answer_all(choices=[2]), behavior="R", teams=None if own else TEAMS)[1]
    assert {n: [(r.id, r.group, r.reward, r.shared) for r in rows] for n, rows in said.items()} == {
        "R?team=0": [(0, 1, 0.25, 0.75), (2, 1, 0.25, 0.75)],
        "R?team=1": [(1, 2, 0.25, 0.75)],
    }


def test_each_agent_senses_its_own_mask():
    inner = Relay()
    inner.allowed = np.int8([[0, 1, 1], [1, 0, 1], [1, 1, 1]])
    mask = VectorSensor("env.allowed.{index}", size=3, name="action_mask")
    (rows,) = play(SensorObservation(inner, [mask]))[0].values()
    assert [row.forbidden for row in rows] == [[1, 0, 0], [0, 1, 0]]


def test_agents_that_differ_get_behaviors_of_their_own():
    assert list(play(zoo())[0]) == [f"zoo_{it}?team=0" for it in ACTIONS]
    with t.trainer([]) as trainer:
        with pytest.raises(ValueError, match="'sac' and 'memory' differ"):
            serve(zoo(), dict.fromkeys(ACTIONS, "one"), port=trainer.port)
        with pytest.raises(ValueError, match=r"an entry for each of the agents \['a', 'b', 'c'\]"):
            serve(relay(), teams={"a": 0}, port=trainer.port)


@pytest.mark.parametrize(
    ("teams", "trainer", "self_play"),
    [(None, "ppo", False), ("xxx", "poca", False), ("xyz", "ppo", True), ("xyx", "poca", True)],
)
@pytest.mark.parametrize("name", ["no", "1.5", "Zoë 𝒳 - y"])  # noqa: RUF001
def test_the_configuration_fits(teams, trainer, self_play, name):
    yaml = pytest.importorskip("yaml")
    slots = agent_slots(relay(), name, teams and dict(zip("abc", teams, strict=True)), True)
    found = yaml.safe_load(trainer_config(slots, "simple").encode("ascii"))["behaviors"][name]
    assert (found["trainer_type"], "self_play" in found) == (trainer, self_play)
    assert found["network_settings"]["normalize"] is True


@pytest.mark.parametrize("mode", ["NextStep", "Disabled"])
def test_a_batch_of_worlds_is_served_as_each_parallel_env_is(mode):
    from sensorgym.envs.soccer_parallel import parallel_env as soccer

    answers = [t.answer_all(choices=[1])] * 3
    inner = gym.make_vec("sensorgym/Soccer-v0", 8, max_episode_steps=2, autoreset_mode=mode)
    said = play(vector.SensorObservation(inner), *answers, seed=3)
    assert {name: [(r.id, r.group) for r in rows] for name, rows in said[0].items()} == {
        "Soccer?team=0": [(0, 1), (1, 1), (4, 3), (5, 3)],
        "Soccer?team=1": [(2, 2), (3, 2), (6, 4), (7, 4)],
    }
    # Both are seeded with the trainer's seed times their rows.
    alone = play(
        SensorObservation(soccer(max_episode_steps=2)), *answers, seed=6, behavior="Soccer"
    )
    for ours, theirs in zip(said[:3], alone, strict=False):
        for name, rows in theirs.items():
            assert ours[name][:2] == rows[:2]
    assert all(row.done and row.stopped for rows in said[2].values() for row in rows[:4])
    assert [len(rows) for rows in said[3].values()] == [4, 4]
