"""The inspector, the audit and the commands on PettingZoo envs."""

import json

import numpy as np
import pygame
import pytest
from pettingzoo.classic.tictactoe import tictactoe
from pettingzoo.utils import BaseParallelWrapper
from PIL import Image

from sensorgym.cli import main
from sensorgym.envs import soccer_parallel
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.inspector import audit
from sensorgym.inspector.team_session import TeamSession
from sensorgym.sensors import LidarSensor, RawSensor, VectorSensor
from sensorgym.wrappers import aec, parallel
from tests.inspector.support import hold, post, slide, tap
from tests.wrappers.test_aec import Script
from tests.wrappers.test_shared_sources import Trio

FOOD = "sensorgym.envs.food_collector_parallel:parallel_env"
GAME = "pettingzoo.classic.tictactoe.tictactoe:env"


class Log(BaseParallelWrapper):
    def step(self, actions):
        self.actions = actions
        return super().step(actions)


@pytest.fixture
def show():
    pytest.importorskip("pygame_gui")
    from sensorgym.inspector.window.live import LiveWindow

    windows = []

    def make(env, policy=None):
        windows.append(LiveWindow(TeamSession(env, policy, 0)))
        pygame.event.clear()
        return windows[-1]

    yield make
    for window in windows:
        window.close()


def pick(window, number):
    import pygame_gui

    kind = pygame_gui.UI_DROP_DOWN_MENU_CHANGED
    post(window, kind, ui_element=window.agent_menu, selected_option_id=f"agent{number}")


def test_the_keyboard_plays_the_chosen_agent_and_the_policy_the_others(show):
    log = Log(parallel_env())
    window = show(log, lambda obs: 0)
    for number in (2, 1):
        pick(window, number)
        hold(window, pygame.K_UP)
        window.frame(1)
        forward = log.keys[("up",)]
        assert log.actions == {f"agent_{i}": forward * (i == number) for i in range(3)}


def test_the_panels_and_the_editor_follow_the_agent(show):
    sensors = {"agent_0": [LidarSensor(4, 30)], "agent_1": [LidarSensor(6, 30, name="wide")]}
    env = parallel.SensorObservation(parallel_env(3), sensors | {"agent_2": sensors["agent_0"]})
    window, obs = show(env, "random"), env.reset(seed=0)[0]
    pictures = []
    for agent in ("agent_0", "agent_1", "agent_2"):
        assert window.agent_menu.selected_option[0] == agent
        assert {name: it.tolist() for name, it in window.arrays().items()} == {
            name: it.tolist() for name, it in obs[agent].items()
        }
        pictures.append(window.session.close_up().tobytes())
        tap(window, pygame.K_TAB)
    assert len({*pictures, window.session.picture().tobytes()}) == 4
    (stack,) = (
        it for setting, it in window.editor.sliders.items() if "stack" in setting.title.lower()
    )
    slide(window, stack, 2)
    pick(window, 1)
    assert list(window.arrays()) == ["wide"]
    pick(window, 2)
    window.session.advance()
    assert window.arrays()["lidar"][:4].tolist() == obs["agent_2"]["lidar"].tolist()
    assert env.observation_space("agent_2")["lidar"].shape == (4,)


def test_in_turns_the_env_waits_for_a_legal_key_of_the_chosen_agent(show):
    game = tictactoe.env(render_mode="rgb_array")
    window = show(game, lambda obs: int(obs["action_mask"].argmax()))
    pick(window, 1)
    window.choose("keyboard")
    board = game.unwrapped.board
    for key, squares in ((None, [1, 0, 0]), (pygame.K_0, [1, 0, 0]), (pygame.K_2, [1, 1, 2])):
        if key:
            tap(window, key)
        for _ in range(3):
            window.frame(2)
        assert board.squares == squares + [0] * 6
    assert window.arrays()["action_mask"].tolist() == [0] * 3 + [1] * 6


def test_random_players_keep_to_the_mask_and_each_agent_has_its_return():
    session = TeamSession(tictactoe.env(), {"player_1": "random", "player_2": "random"}, 0)
    session.reset()
    while len(session.returns) < 20:
        session.advance()
    first = session.returns
    session.choose("player_2")
    assert session.returns == [-it for it in first]  # An illegal move would give -1 and 0.
    assert {1, -1} <= set(first)


def test_edited_sensors_keep_each_agents_turns():
    session = TeamSession(aec.SensorObservation(Script("abbaAB"), [VectorSensor()]), None, 0)
    session.reset()
    session.advance()
    session.edit([VectorSensor().stack(3)])
    assert session.arrays()["state"].tolist() == [0, 0, 1]
    session.advance(), session.advance()
    session.choose("b")
    assert session.arrays()["state"].tolist() == [0, 2, 3]


def test_the_expert_plays_by_the_default_sensors():
    logs = Log(parallel_env()), Log(parallel_env())
    envs = logs[0], parallel.SensorObservation(logs[1], LidarSensor(2, 1))
    sessions = [TeamSession(env, "expert", 1) for env in envs]
    for session in sessions:
        session.reset()
    for _ in range(30):
        for session in sessions:
            session.advance()
        assert logs[0].actions == logs[1].actions


def test_the_audit_judges_each_team_and_the_state():
    own = VectorSensor("env.now.speeds.{index}", size=1)
    sensors = {"a": [own, VectorSensor("agent")], "b": [own], "c": [own]}
    env = parallel.SensorObservation(
        Trio(one=1), sensors, state=VectorSensor("env.now.one", size=1)
    )
    report = audit(env, episodes=2)
    assert report.steps == 6
    assert list(report.seconds) == ["a/speeds", "a/agent", "b/speeds", "state()/one"]
    assert [(it.sensor, it.detail) for it in report.findings] == [
        *(("a/agent", f"always {value}") for value in (1, 0, 0)),
        ("b/speeds", "large, from 10 to 23"),
        ("state()/one", "always 1"),
    ]


def test_the_audit_of_turns_sees_no_mask_off_its_turn():
    env = aec.SensorObservation(tictactoe.env(), RawSensor("obs.action_mask"))
    report = audit(env, episodes=1, max_steps=1, policy=lambda obs: 4)
    constant = [it.detail for it in report.findings if it.kind == "constant"]
    assert constant == ["always 1"] * 8


def test_a_dict_of_policies_is_checked():
    with pytest.raises(ValueError, match=r"entry for each of the agents.*found \['a'\]"):
        audit(Trio(), {"a": "random"})
    with pytest.raises(ValueError, match="closest is 'random'"):
        audit(Trio(), dict.fromkeys("abc", "randm"))
    with pytest.raises(ValueError, match=r"action of Discrete\(1\), found 5"):
        audit(Trio(), lambda obs: 5)


def test_the_commands(tmp_path, capsys):
    assert main(["describe", GAME]) == 0
    out = capsys.readouterr().out
    assert out.startswith("player_1, player_2\n") and "observation size: 27" in out
    assert main(["audit", FOOD, "--episodes", "1", "--max-steps", "5", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["steps"] == 5
    file = tmp_path / "lidar.toml"
    file.write_text('[[sensors]]\ntype = "LidarSensor"\nrays = 4\nlength = 5\n')
    for words in ([GAME], [FOOD, "--sensors", str(file)]):
        assert main(["render", *words, "--steps", "3", "-o", str(tmp_path / "out.gif")]) == 0
        with Image.open(tmp_path / "out.gif") as gif:
            assert gif.n_frames == 3 and np.ptp(gif.convert("L"))


def test_a_pettingzoo_id(capsys):
    pytest.importorskip("pettingzoo.env_registry")
    assert main(["describe", "classic/connect_four-v3"]) == 0
    assert "action space: Discrete(7)" in capsys.readouterr().out
    assert main(["describe", "tictactoe-v3"]) == 1
    assert "closest is 'classic/tictactoe-v3'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"describe {FOOD[:-1]}", "closest is 'parallel_env'"),
        ("describe os:getpid", "must make a single Gymnasium or PettingZoo env"),
        (f"record {FOOD} -o x.demo --policy random", "takes only a Gymnasium id"),
    ],
)
def test_bad_input(capsys, line, words):
    assert main(line.split()) == 1
    assert words in capsys.readouterr().err


def test_the_audit_names_what_the_agent_gets_from_a_modifier_that_renames():
    report = audit(soccer_parallel.parallel_env(), episodes=1, max_steps=2)
    columns = {it.label.rpartition(".")[2] for it in report.findings if it.sensor == "rays"}
    assert {"mate", "own_goal"} <= columns
    assert not columns & {"red", "blue", "red_goal", "blue_goal"}
