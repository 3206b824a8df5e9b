"""`importance`, on scripted policies whose inputs are known."""

import functools
import itertools
import json
import random
import sys
from dataclasses import dataclass
from typing import Annotated

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.classic.tictactoe import tictactoe
from PIL import Image

from sensorgym import SensorWarning
from sensorgym.cli import main
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.inspector import ImportanceReport, ImportanceRow, importance
from sensorgym.inspector.reports import bars, replaying
from sensorgym.inspector.reports.groups import groups
from sensorgym.sensors import (
    ConcatSensor,
    GridSensor,
    ImageSensor,
    Modifier,
    NearestSensor,
    Observable,
    ObservableSensor,
    ObservationSpec,
    RawSensor,
    RayPerceptionSensor,
    VectorSensor,
)
from sensorgym.wrappers import SensorObservation, aec, parallel, vector
from sensorgym.wrappers.chain import find_suites
from tests.support import Change, Counter, numbers

FOOD, HALLWAY = "sensorgym/FoodCollector-v0", "sensorgym/Hallway-v0"
A, B = VectorSensor(indices=[0], name="a"), VectorSensor(indices=[1], name="b")
RAYS = RayPerceptionSensor(["food", "wall"], 20, rays_per_direction=1)
NEAREST = NearestSensor(["poison", "food"], 2, 9)


class Coins(gym.Env):
    """Shows two coins at each of 10 steps, and pays 1 for naming the first, ``lag`` steps ago."""

    observation_space, mask = spaces.Box(0, 1, (2,)), None

    def __init__(self, lag=0):
        self.action_space, self.lag = spaces.Discrete(2), lag

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.firsts = [0] * self.lag
        return self.toss(), {}

    def toss(self):
        coins = self.np_random.integers(2, size=2)
        self.firsts.append(coins[0])
        return np.float32(coins)

    def step(self, action):
        reward = float(action == self.firsts[-1 - self.lag])
        return (
            self.toss(),
            reward,
            len(self.firsts) > 10 + self.lag,
            False,
            {"action_mask": self.mask},
        )


class Masked(ParallelEnv):
    """Agent i may only take action i, and is paid its action at each of 3 steps."""

    metadata, possible_agents = {}, [0, 1]

    def observation_space(self, agent):
        return Coins.observation_space

    @functools.cache  # noqa: B019
    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.left = [0, 1], 4
        return self.step({0: 0, 1: 0})[::4]

    def step(self, actions):
        self.left -= 1
        self.agents = self.agents if self.left else []
        obs, ended = (dict.fromkeys(actions, it) for it in (np.float32([0, 0]), not self.left))
        return obs, actions, ended, ended, {i: {"action_mask": np.eye(2)[i]} for i in actions}


def by_a(obs):
    return int(obs["a"][-1] > 0.5)


def losses(report):
    return {row.name: row.loss for row in report.rows}


def used(report):
    return [row.name for row in report.rows if row.loss or row.error]


def test_the_loss_and_its_error_are_those_of_arithmetic():
    report = importance(SensorObservation(Coins(), [A, B]), by_a, episodes=100)
    a, b = report.rows
    assert (report.mean_return, report.repeatable, b) == (10, True, ImportanceRow("b", 0, 0))
    # Each of 10 answers is wrong with probability 1/2: a mean of 5, and a variance of 2.5.
    assert a.error == pytest.approx((2.5 / 100) ** 0.5, rel=0.2)
    assert a.loss == pytest.approx(5, abs=3 * a.error)


def test_the_error_is_that_of_paired_episodes():
    class Lucky(Coins):
        def step(self, action):
            obs, reward, *rest = super().step(action)
            return obs, reward + 100 * self.np_random.normal(), *rest

    assert importance(SensorObservation(Lucky(), [A]), by_a).rows[0].error < 1


@pytest.mark.parametrize(
    ("sensors", "flatten"), [([B, A], True), (ConcatSensor([B, A]), False)], ids=["flat", "box"]
)
def test_a_policy_that_takes_one_array(sensors, flatten):
    env = SensorObservation(Coins(), sensors, flatten=flatten)
    report = importance(env, lambda obs: int(obs[1]), by=env.flat_labels, episodes=4)
    assert used(report) == [env.flat_labels[1]]


class Drawing:
    def reset(self, seed):
        self.random = np.random.default_rng(seed)

    def __call__(self, obs):
        return by_a(obs) ^ (self.random.random() < 0.3)


@pytest.mark.parametrize("source", ["random", "numpy", "space", "own"])
def test_an_ignored_input_loses_nothing_under_noise_and_random_draws(source):
    env = SensorObservation(Coins(), [A.noise(0.4).delay(0, at_most=1), B.dropout(0.5).bias(0.1)])
    policy = {
        "random": lambda obs: by_a(obs) ^ (random.random() < 0.3),
        "numpy": lambda obs: by_a(obs) ^ (np.random.rand() < 0.3),
        "space": lambda obs: by_a(obs) | env.action_space.sample(),
        "own": Drawing(),
    }[source]
    report = importance(env, policy, episodes=6)
    assert report.repeatable and used(report) == ["a"]
    assert importance(env, policy, episodes=6) == report
    assert importance(env, policy, episodes=6, seed=1) != report


def test_the_memory_of_a_policy_is_cleared():
    class Remembering:
        def reset(self):
            self.last = 0

        def __call__(self, obs):
            action, self.last = self.last, by_a(obs)
            return action

    report = importance(SensorObservation(Coins(lag=1), [A, B]), Remembering(), episodes=6)
    assert report.mean_return == 10 and used(report) == ["a"]


def test_draws_that_cannot_be_seeded_are_reported():
    own = np.random.default_rng(0)
    with pytest.warns(SensorWarning, match="same seeds gave different episodes"):
        report = importance(SensorObservation(Coins(), [A]), lambda obs: own.integers(2))
    assert not report.repeatable and "not repeatable" in str(report)


def test_an_env_that_ignores_its_seed_is_reported_though_its_returns_repeat():
    env = SensorObservation(numbers(*range(99)), VectorSensor())
    with pytest.warns(SensorWarning, match="same seeds gave different episodes"):
        assert not importance(env, lambda obs: 0, episodes=2, max_steps=3).repeatable


def test_the_warning_names_the_sensor_that_does_not_repeat():
    ticks = itertools.count()
    wing = VectorSensor(lambda step: next(ticks) if step.obs[0] == 3 else 0, size=1, name="wing")
    env = SensorObservation(Counter(5), [VectorSensor(), wing])
    with pytest.warns(SensorWarning, match="seed 7 first differ in 'wing' at step 2"):
        importance(env, lambda obs: 0, episodes=2, seed=7)


def test_an_outer_wrapper_keeps_the_true_observations():
    kept = []
    inner = SensorObservation(Counter(5), VectorSensor())
    env = gym.wrappers.TransformObservation(inner, lambda obs: kept.append(obs) or obs, None)
    importance(env, lambda obs: 0, episodes=2)
    assert np.ravel(kept).tolist() == [1, 2, 3, 4, 5] * 6


def test_statistics_and_global_generators_are_left_as_they_were():
    env = SensorObservation(Coins(), [A.normalize(), B], learn_statistics=True)
    env.reset(seed=0)
    for _ in range(9):
        env.step(0)
    before = env.statistics.state_dict(), random.getstate(), np.random.get_state()[1].tolist()
    assert used(importance(env, lambda obs: int(obs["a"][0] > 0), episodes=3)) == ["a"]
    after = env.statistics.state_dict(), random.getstate(), np.random.get_state()[1].tolist()
    assert after == before and not env.statistics.frozen


def test_only_the_frame_that_is_read_counts():
    env = SensorObservation(Coins(lag=2), [A.stack(3, stride=2), B])
    report = importance(env, lambda obs: int(obs["a"][1]), by="frame", episodes=4)
    assert list(losses(report)) == ["t-4", "t-2", "t"] and used(report) == ["t-2"]


def test_the_expert_of_hallway_ignores_the_walls():
    report = importance(
        SensorObservation(gym.make(HALLWAY)), "expert", by=["*wall*", "*_sign*"], episodes=8
    )
    assert report.mean_return == 1 and used(report) == ["*_sign*"]


def test_a_long_run_keeps_a_sample_from_all_of_it(monkeypatch):
    monkeypatch.setattr(replaying, "_POOL_BYTES", 0)
    seen = []
    env = SensorObservation(Counter(200), VectorSensor())
    importance(env, lambda obs: seen.append(obs[0]) or 0, episodes=2, max_steps=100)
    donors = set(seen[400:])
    assert len(seen) == 600 and len(donors) <= 16 and min(donors) < 30 and max(donors) > 70


def labelled(sensors, by, env=None):
    env = SensorObservation(env or gym.make(FOOD), sensors)
    found = groups(find_suites(env)[0], by)
    return {name: [env.flat_labels[i] for i in own] for name, own in found.items()}, env.flat_labels


@pytest.mark.parametrize(
    "sensors",
    [
        [RAYS.noise(0.1).stack(2), NEAREST.stack(2), VectorSensor()],
        [ConcatSensor([VectorSensor(), RAYS.stack(2).select("*wall*", "left*")]).stack(2)],
        [Change(GridSensor(["wall", "food"], 2, 3, 1.0)).stack(2).select("food*", "wall[t]")],
    ],
    ids=["apart", "joined", "grid"],
)
def test_a_tag_is_followed_through_modifiers(sensors):
    found, labels = labelled(sensors, "tag")
    expected = {tag: [it for it in labels if f".{tag}" in it] for tag in ("food", "wall", "poison")}
    assert found == {tag: own for tag, own in expected.items() if own}


def test_a_modifier_renames_the_tags():
    found, labels = labelled(None, "tag", gym.make("sensorgym/Soccer-v0"))
    assert set(found) == {"ball", "wall", "mate", "opponent", "own_goal", "other_goal"}
    assert found["mate"] == [it for it in labels if it.endswith(".mate")]


@dataclass(frozen=True)
class Relabel(Modifier):
    form: str = ""
    size: int = 12

    def transform_spec(self, inner):
        labels = [self.form.format(it) for it in inner.labels] if self.form else None
        return ObservationSpec.vector(self.size, labels=labels)


def test_other_new_labels_keep_the_tags_and_a_new_shape_loses_them():
    assert labelled([Relabel(RAYS)], "tag")[0]["wall"] == ["rays.1", "rays.5", "rays.9"]
    assert list(labelled([Relabel(RAYS, "change of {}")], "tag")[0]) == ["food", "wall"]
    with pytest.warns(SensorWarning, match="Relabel of 'rays': it changes the shape"):
        assert list(labelled([Relabel(RAYS, size=5), NEAREST], "tag")[0]) == ["food", "poison"]


@pytest.mark.filterwarnings("error")
def test_an_observable_may_have_its_own_stack():
    class Marked(Coins):
        old: Annotated[float, Observable(stack=2)] = 0.0
        plain: Annotated[float, Observable()] = 0.0

    found, _ = labelled([ObservableSensor()], "frame", Marked())
    assert found == {"t-1": ["observables.old[t-1]"], "t": ["observables.old[t]"]}


def test_frames_are_followed_through_modifiers():
    picture = ImageSensor(lambda step: np.zeros((2, 2, 3), np.uint8), channels_first=True)
    sensors = [RAYS.stack(3).select("*[t]", "*[t-2]"), picture.stack(2), VectorSensor()]
    found, labels = labelled(sensors, "frame")
    assert found == {t: [it for it in labels if f"[{t}]" in it] for t in ("t-2", "t-1", "t")}
    found, labels = labelled([NEAREST.stack(2, stride=5)], "frame")
    assert found["t-5"] == [it for it in labels if it.endswith(("[0]", "[1]"))]
    found, _ = labelled([A.stack(2).stack(2)], "frame")
    assert found["t-1"] == ["a.0[t][t-1]", "a.0[t-1][t]"]


def test_a_pattern_may_leave_out_the_indices():
    found, _ = labelled([NEAREST], ["nearest.food", "*.food[1]"])
    assert list(found.values()) == [["nearest.food[0]", "nearest.food[1]"], ["nearest.food[1]"]]


def test_tags_that_share_a_channel_are_left_out_with_a_warning():
    with pytest.warns(SensorWarning, match="'grid': its tags share one channel"):
        found, _ = labelled([RAYS, GridSensor(["poison"], 2, 2, 1.0, encoding="index")], "tag")
    assert list(found) == ["food", "wall"]


def test_in_a_team_one_agent_is_studied():
    game, seen = parallel_env(), {}
    env = parallel.SensorObservation(game, [RAYS, VectorSensor("action")])
    first, second, *_ = env.possible_agents

    def player(agent):
        def act(obs):
            seen.setdefault(agent, []).append(int(obs["last_action"].argmax()))
            return len(seen[agent]) % 3

        return act

    policies = {agent: player(agent) for agent in env.possible_agents}
    importance(env, policies, by=["last_action.*"], episodes=2, max_steps=9, agent=second)
    assert seen[first] == [0, 1, 2] * 18
    assert seen[second][:36] == seen[first][:36] and seen[second][36:] != seen[first][36:]


def test_the_return_is_that_of_the_agent_in_a_turn_based_game():
    sensors = [
        RawSensor("obs.action_mask", name="free"),
        RawSensor("obs.observation", name="board"),
    ]
    env = aec.SensorObservation(tictactoe.env(), sensors)
    for agent, result in ("player_1", 1), ("player_2", -1):  # Both take the first free square.
        report = importance(env, lambda obs: int(obs["free"].argmax()), episodes=3, agent=agent)
        assert report.mean_return == result and losses(report)["board"] == 0
        assert (losses(report)["free"] > 0) == (result == 1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"by": "sensors"}, ValueError, "closest is 'sensor'"),
        ({"by": "tag"}, ValueError, "by='tag' needs a sensor with a flag"),
        ({"by": "frame"}, ValueError, "needs a sensor with a stack"),
        ({"by": ["a.1"]}, ValueError, "'a.1' matches no label.*closest is 'a.0'"),
        ({"by": []}, ValueError, "number of patterns"),
        ({"by": [0]}, TypeError, "labels or patterns"),
        ({"episodes": 1}, ValueError, "episodes"),
        ({"seed": None}, TypeError, "seed"),
        ({"agent": "x"}, ValueError, "agent is for a PettingZoo env"),
        ({"policy": None}, TypeError, "policy must be"),
        ({"policy": "expert"}, ValueError, "has no expert"),
        ({"policy": lambda obs: 7}, ValueError, "must give an action of Discrete"),
        ({"env": Coins()}, TypeError, "must be wrapped in SensorObservation"),
    ],
)
def test_bad_arguments(options, error, words):
    with pytest.raises(error, match=words):
        importance(**{"env": SensorObservation(Coins(), [A]), "policy": by_a} | options)


def test_what_would_give_a_wrong_answer_is_refused():
    with pytest.raises(ValueError, match="expert plays only by the env's default_sensors"):
        importance(SensorObservation(gym.make(FOOD), [RAYS]), "expert")
    outer = gym.wrappers.FlattenObservation(SensorObservation(Coins(), [B, A]))
    with pytest.raises(ValueError, match="outside SensorObservation changes the observations"):
        importance(outer, lambda obs: 0)
    broken = gym.wrappers.TransformReward(SensorObservation(Coins(), [A]), lambda _: np.nan)
    with pytest.raises(ValueError, match="returns must be finite, found nan"):
        importance(broken, by_a)
    with pytest.raises(TypeError, match="found a vector env"):
        importance(vector.SensorObservation(gym.make_vec(FOOD, 2)), "random")
    with pytest.raises(ValueError, match="agent must be one of"):
        importance(parallel.SensorObservation(parallel_env()), "random", agent="x")


def test_the_report_as_text():
    rows = ImportanceRow("a\n", 12345.6, 123.4), ImportanceRow("b", 0, 0)
    assert str(ImportanceReport(2, 0.123456, True, rows)).splitlines() == [
        "mean return: 0.1235, episodes: 2",
        "replaced   loss  error",
        "a\\n       12350    120",
        "b             0      0",
    ]


def test_the_bars_are_as_long_as_the_losses(tmp_path):
    rows = ImportanceRow("a", 3, 0), ImportanceRow("é\n" * 99, 0, 0), ImportanceRow("c", -1, 0)
    ImportanceReport(2, 1, True, rows).save_chart(tmp_path / "chart.png")
    pixels = np.array(Image.open(tmp_path / "chart.png"))
    up, down = (np.nonzero((pixels == it).all(axis=2))[1] for it in (bars.BLUE, bars.ORANGE))
    assert np.ptp(up) / np.ptp(down) == pytest.approx(3, rel=0.02) and down.max() < up.min()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(gym.registry, "Coins-v0", gym.envs.registration.EnvSpec("Coins-v0", Coins))
    sensor = '[[sensors]]\ntype = "VectorSensor"\nname = "{}"\nindices = [{}]\n'
    (tmp_path / "s.toml").write_text(sensor.format("a", 0) + sensor.format("b", 1))

    def call(line, status=0, env="Coins-v0"):
        assert main(f"importance {env} --sensors s.toml {line}".split()) == status
        return capsys.readouterr()

    return call


def test_the_command(run, tmp_path, monkeypatch):
    # Quick work shows no bar, so the bar's clock gains a second at each look.
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)
    expected = importance(SensorObservation(Coins(), [A, B]), by_a, seed=3)
    assert run(f"--policy {__name__}:by_a --seed 3").out == f"{expected}\n"
    out, err = run(f"--policy {__name__}:by_a --by b.* * --episodes 50 --json -o chart.png")
    assert json.loads(out)["rows"][0] == {"name": "b.*", "loss": 0, "error": 0}
    assert "200/200" in err and Image.open(tmp_path / "chart.png").format == "PNG"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--policy random -o chart.jpg", "must end in .png"),
        ("--policy random -o none/chart.png", "no folder 'none'"),
        ("--policy random --by frames", "closest is 'frame'"),
        ("--policy random --rescale", "are for --policy FILE.onnx"),
        ("--policy none.onnx", "No such file"),
    ],
)
def test_the_command_refuses_before_it_plays(run, line, words):
    out, err = run(line, 1)
    assert words in err and not out and err.count("\n") == 1


def test_a_unity_model_that_draws_its_actions(run, tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 4, opset_import: ["" : 9]>
    agent (float[N, 1] obs_0, float[N, 1] obs_1, float[N, 2] action_masks) => (
        int32[N, 1] discrete_actions, int64[N, 1] deterministic_discrete_actions,
        float[1] version_number, float[1] discrete_action_output_shape
    ) {
        half = Constant<value = float[1] {0.5}>()
        leaning = Sub(obs_0, half)
        against = Neg(leaning)
        scores = Concat<axis = 1>(against, leaning)
        forbidden = Log(action_masks)
        masked = Add(scores, forbidden)
        discrete_actions = Multinomial(masked)
        deterministic_discrete_actions = ArgMax<axis = 1>(masked)
        version_number = Constant<value = float[1] {3}>()
        discrete_action_output_shape = Constant<value = float[1] {2}>()
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    report = json.loads(run("--policy m.onnx --json --episodes 8").out)
    assert report["repeatable"] and 5.5 < report["mean_return"] < 9  # It is right 73% of the time.
    assert [row["error"] > 0 for row in report["rows"]] == [True, False]
    assert "mean return: 10," in run("--policy m.onnx --deterministic --episodes 2").out
    monkeypatch.setattr(Coins, "mask", np.array([1, 0]))
    assert "mean return: 10," not in run("--policy m.onnx --deterministic --episodes 2").out
    line = "--policy m.onnx --episodes 2 --agent"
    assert "mean return: 3," in run(f"{line} 1", env=f"{__name__}:Masked").out
    assert "mean return: 0," in run(f"{line} 0", env=f"{__name__}:Masked").out
