"""The commands that take an exported agent."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.utils import parallel_to_aec
from PIL import Image

from sensorgym import sensors as s
from sensorgym.cli import main
from sensorgym.deploy import export
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.mlagents import read_demo
from sensorgym.wrappers import SensorObservation, aec, parallel
from tests.deploy.support import FOOD, learnt, linear

SENSORS = [s.LidarSensor(5, 20).normalize().stack(2), s.VectorSensor(), s.VectorSensor("action")]
TEAM = "tests.deploy.test_commands:team"


def team(render_mode=None):
    return parallel_env(agents=2, render_mode=render_mode)


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = learnt(SensorObservation(gym.make(FOOD), SENSORS, flatten=True))
    weights = linear("policy.onnx", env.observation_space.shape[0], 4)
    export(env, "policy.onnx", "agent.onnx")
    return env, weights


def test_describe(capsys):
    assert main(["describe", "agent.onnx"]) == 0
    text = capsys.readouterr().out
    assert "  lidar: shape (5,), float32, 0 to 1\n      ahead, left72," in text
    assert "memory_in: shape (6,)" in text and "action: Discrete(4)" in text
    assert "LidarSensor(rays=5, length=20.0).normalize().stack(n=2)" in text
    assert main(["describe", "policy.onnx"]) == 1
    assert "policy.onnx: expected a file from sensorgym.deploy.export" in capsys.readouterr().err


def test_record_plays_the_policys_actions_through_resets(trained):
    env, weights = trained
    assert main(f"record {FOOD} --policy agent.onnx -o a.demo --episodes 2".split()) == 0
    for episode, seed in zip(read_demo("a.demo").episodes(), (0, None), strict=True):
        obs, expected, done = env.reset(seed=seed)[0], [], False
        while not done:
            expected.append((obs @ weights).argmax())
            obs, _, _, done, _ = env.step(expected[-1])
        assert np.ravel(episode.actions).tolist() == expected
        assert len(set(expected)) > 1


def test_render_and_audit_show_the_agents_own_sensors(capsys):
    assert main(f"render {FOOD} --policy agent.onnx -o a.gif --steps 5".split()) == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 1
    assert main(f"audit {FOOD} --policy agent.onnx --episodes 1".split()) == 0
    text = capsys.readouterr().out
    assert "lidar" in text and "rays" not in text


def test_a_team_is_played_by_one_file(capsys):
    env = parallel.SensorObservation(team(), s.LidarSensor(5, 20).stack(2))
    linear("policy.onnx", 10, 4)
    export(env, "policy.onnx", "team.onnx")
    assert main(f"audit {TEAM} --policy team.onnx --episodes 1 --max-steps 20".split()) == 0
    assert "lidar" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"importance {FOOD} --policy agent.onnx", "needs the policy alone"),
        ("record CartPole-v1 --policy agent.onnx -o a.demo", "its actions are Discrete(4)"),
        ("render agent.onnx -o a.gif", "Use: ENV --policy agent.onnx"),
        (f"export {FOOD} policy.onnx -o policy.onnx", "would replace the policy"),
        (f"export {FOOD} none.zip -o b.onnx", "none.zip: No such file"),
        (f"export {FOOD} policy.onnx -o b.onnx", "pass --flatten"),
    ],
)
def test_what_is_refused(command, message, capsys):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err


def test_an_empty_name_of_a_sensor_file_is_not_taken_for_none(capsys):
    assert main(["export", FOOD, "policy.onnx", "-o", "b.onnx", "--sensors", ""]) == 1
    assert "No such file" in capsys.readouterr().err


def in_turns():
    return parallel_to_aec(team())


def test_agents_that_take_turns_each_get_their_own_history():
    from sensorgym.cli.agent_player import policy_for
    from sensorgym.inspector.team_session import open_session

    sensors = [s.LidarSensor(5, 20).stack(2), s.VectorSensor("action")]
    env = aec.SensorObservation(in_turns(), sensors, flatten=True)
    weights = linear("policy.onnx", 14, 4)
    export(env, "policy.onnx", "team.onnx")
    players, actions = policy_for(SimpleNamespace(policy="team.onnx"), env), []

    def checked(player):
        def act(obs):
            actions.append(player(obs))
            assert actions[-1] == (obs @ weights).argmax()
            return actions[-1]

        return act

    session = open_session(env, {name: checked(it) for name, it in players.items()}, 0)
    for _ in range(2):
        session.reset()
        for _ in range(30):
            session.advance()
    assert len(actions) == 60 and len(set(actions)) > 1
