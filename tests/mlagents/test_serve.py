import functools
import re
import socket
import struct
import threading
import uuid
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from sensorgym import SensorWarning
from sensorgym.mlagents import serve
from sensorgym.mlagents.player.side_channels import EnvironmentParameters
from sensorgym.sensors import ConcatSensor, ImageSensor, RawSensor, VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.docs.test_snippets import write_model
from tests.files.foreign import Tensor
from tests.mlagents import trainer as t
from tests.mlagents.wire import fields, inside
from tests.support import Counter, Playback

pytest.importorskip("grpc")


class Noting(gym.Wrapper):
    """Notes what happens to an env, and may replace its rewards and add to its infos."""

    def __init__(self, env, reward=None, **info):
        super().__init__(env)
        self.notes, self.reward, self.info = [], reward, info

    def reset(self, *, seed=None, options=None):
        self.notes.append(("reset", seed))
        obs, info = self.env.reset(seed=seed)
        return obs, info | self.info

    def step(self, action):
        self.notes.append(("step", action))
        obs, reward, *ends, info = self.env.step(action)
        return obs, reward if self.reward is None else self.reward, *ends, info | self.info

    def close(self):
        self.notes.append(("close", None))


def counter(length=3, *sensors, **options):
    env = SensorObservation(Counter(length, "rgb_array"), sensors or [VectorSensor()])
    return Noting(env, **options)


def play(env, *answers, seed=0, **options):
    """The rows of each message, after the greeting and a reset, under these answers."""
    with t.trainer([t.hello(seed), t.reset(), *answers]) as trainer:
        serve(env, port=trainer.port, **options)
    return [t.rows(message) for message in trainer.heard[2:]]


def brief(messages):
    return [
        [(r.id, r.obs["state"][0], r.reward, r.done + r.stopped) for own in m.values() for r in own]
        for m in messages
    ]


@pytest.fixture
def port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_single_env():
    env = counter()
    said = play(env, *[t.answer_all(choices=[1])] * 3, t.reset(), seed=9)
    assert list(said[0]) == ["Counter?team=0"]
    first, second = (0, 1, 0, 0), (0, 2, 0.5, 0)
    assert brief(said) == [[first], [second], [(0, 3, 0.5, 1), first], [second], [first]]
    resets = [seed for what, seed in env.notes if what == "reset"]
    assert (resets, env.notes[2], env.notes[-1][0]) == ([None, 9, None, None], ("step", 1), "close")


def batch(mode, how):
    """Row 0 terminates at its first step, and row 1 is truncated at its second."""

    def makers(wrap):
        return [lambda: wrap(Counter(2)), lambda: wrap(gym.wrappers.TimeLimit(Counter(), 2))]

    if how == "outside":
        inner = gym.vector.SyncVectorEnv(makers(lambda env: env), autoreset_mode=mode)
        return vector.SensorObservation(inner, [VectorSensor()])
    kind = gym.vector.SyncVectorEnv if how == "inside" else gym.vector.AsyncVectorEnv
    return kind(makers(lambda env: SensorObservation(env, [VectorSensor()])), autoreset_mode=mode)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("how", ["outside", "inside", "workers"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_autoreset_mode(mode, how):
    with t.trainer([t.hello(), t.reset(), *[t.answer_all()] * 3]) as trainer:
        serve(batch(mode, how), port=trainer.port, stats=["count"])
    found = brief(map(t.rows, trainer.heard[2:]))
    ended, cut, going = (0, 2, 0.5, 1), (1, 3, 0.5, 2), (1, 2, 0.5, 0)
    fresh = [(0, 1, 0, 0), (1, 1, 0, 0)]
    if mode == AutoresetMode.NEXT_STEP:
        assert found == [fresh, [ended, going], [fresh[0], cut], [ended, fresh[1]]]
    else:
        assert found == [
            fresh,
            *([ended, it, *fresh[:n]] for it, n in [(going, 1), (cut, 2), (going, 1)]),
        ]
    assert b"Info/count" + struct.pack("<fi", 3, 0) in trainer.heard[4]


def test_workers_share_no_worlds():
    def worlds(seed):
        env = vector.SensorObservation(gym.make_vec("CartPole-v1", 3, "sync"), [VectorSensor()])
        (rows,) = play(env, seed=seed)[0].values()
        return {tuple(row.obs["state"]) for row in rows}

    assert worlds(5) == worlds(5)
    assert len(worlds(5) | worlds(6) | worlds(-1)) == 9


def test_only_floats_with_both_bounds_are_rescaled():
    env = counter()
    env.action_space = spaces.Box(
        np.float32([2, 0, -np.inf, -np.finfo("f").max, 3]), np.float32([6, np.inf, np.inf, 1, 3])
    )
    play(env, t.answer_all([0.5, -0.5, -0.5, 0.5, 1], []))
    assert env.notes[2][1].tolist() == [5, 0, -0.5, 0.5, 3]


@pytest.mark.parametrize("png", [True, False])
def test_pictures_masks_and_other_libraries_arrays(png):
    sensors = VectorSensor(name="State"), ImageSensor(width=20, height=21, name="eye")
    env = counter(3, *sensors, reward=Tensor([2.0]), action_mask=Tensor([0, 1]))
    (row,) = play(env, t.answer_all(), behavior="Zoë 1", png=png)[1]["Zoë 1?team=0"]
    assert (list(row.obs), row.compressed) == (["eye", "State"], [png, False])
    np.testing.assert_allclose(row.obs["eye"], np.full((21, 20, 3), 2 if png else 2 / 255))
    assert (row.forbidden, row.reward) == ([1, 0], 2)


def test_parameters_come_before_the_step_or_reset():
    env = counter(2)
    other = t.parameter("engine", "i", 1, channel=uuid.uuid4())
    answers = [
        t.step({"Counter?team=0": [((), [0])]}, other + t.parameter("a", "if", 0, 2)),
        t.reset(t.parameter("b", "iiiff", 1, 7, 0, 5, 5)),
        t.answer_all(),
    ]
    play(env, *answers, on_parameters=lambda env, values: env.notes.append((values, None)))
    fixed, both = {"a": 2}, {"a": 2, "b": 5}
    found = [what for what, _ in env.notes[2:-1]]
    assert found == [fixed, "step", "reset", both, "reset", "step", both, "reset"]


def test_samplers_have_their_distributions():
    side = t.parameter("g", "iiiff", 1, 7, 1, 10, 2)
    side += t.parameter("r", "iiiiffff", 1, 7, 2, 4, 0, 1, 10, 13)
    one, other = EnvironmentParameters(0), EnvironmentParameters(1)
    for parameters in one, other:
        parameters.receive(side)
    assert one.draw() != other.draw()
    g, r = np.array([list(one.draw().values()) for _ in range(2000)]).T
    np.testing.assert_allclose([g.mean(), g.std()], [10, 2], atol=0.15)
    np.testing.assert_allclose([(r < 1).mean(), r[r > 1].mean()], [0.25, 11.5], atol=0.06)
    with pytest.raises(ValueError, match="side channel is damaged"):
        one.receive(side[:-1])


def test_a_missing_stat_warns_once():
    with pytest.warns(SensorWarning, match=r"info\['cont'\]. The closest is 'count'") as caught:
        play(counter(2), *[t.answer_all()] * 3, stats=["cont"])
    assert len(caught) == 1


def large(rows, mode):
    picture = ImageSensor(width=84, height=84, dtype="float32")
    makers = [lambda: SensorObservation(Counter(3, "rgb_array"), picture)] * rows
    return gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)


def table():
    box = spaces.Box(0, 1, (2, 3))
    return SensorObservation(Playback(box, [box.sample()]), RawSensor())


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (Counter, {}, "must be wrapped in a SensorObservation"),
        (lambda: "CartPole-v1", {}, "must be wrapped"),
        (table, {}, r"takes vectors, entity lists and images, found shape \(2, 3\)"),
        (
            lambda: counter(3, ImageSensor(width=30, height=9)),
            {},
            r"'simple' needs sides of at least 20, found shape \(9, 30, 3\).*encoder='match3'",
        ),
        (lambda: large(50, "NextStep"), {}, "50 rows need 4,2.* at most 4,194,304.*fewer rows"),
        (lambda: large(25, "SameStep"), {}, "25 rows, with the last readings"),
        (lambda: counter(action_mask=[1, 1, 1]), {}, r"row 0: an action mask .* shape \(2,\)"),
        (lambda: counter(action_mask=[0, 0]), {}, "forbids every option"),
        (counter, {"behavior": "../x"}, "a behavior's name"),
        (counter, {"behavior": "a?team=1"}, "a behavior's name"),
        (counter, {"teams": {"a": 0}}, "only one in each world"),
        (counter, {"stats": "count"}, "stats must be a list"),
        (counter, {"stats": ["größe"]}, "only ASCII"),
        (counter, {"encoder": "cnn"}, "encoder must be one of"),
        (counter, {"on_parameters": 3}, "must be a function"),
        (counter, {"port": 70000}, "at most 65535"),
    ],
)
def test_refusals_come_before_connecting(port, make, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        serve(make(), **{"port": port, "timeout": 0.1} | options)


def test_the_largest_batch_that_fits_is_served():
    with t.trainer([t.hello(), t.reset()]) as trainer:  # Its limit is gRPC's, as Unity's is.
        serve(large(49, "NextStep"), port=trainer.port)
    assert len(trainer.heard[2]) > 4_140_000


@pytest.mark.parametrize(
    ("options", "answer", "message"),
    [
        ({"reward": np.nan}, t.answer_all(), "row 0: the reward must be one finite number"),
        ({}, t.answer_all(choices=[2]), "no option of Discrete"),
        ({}, t.step({}), "expected 1 actions"),
    ],
)
def test_after_an_error_the_trainer_is_told_and_the_env_closed(options, answer, message):
    env = counter(**options)
    with (
        t.trainer([t.hello(), t.reset(), answer]) as trainer,
        pytest.raises(ValueError, match=message),
    ):
        serve(env, port=trainer.port)
    assert (inside(trainer.heard[-1], 1)[1], env.notes[-1][0]) == ([400], "close")


def test_a_trainer_that_never_comes_or_is_of_another_protocol(port):
    env = counter()
    with pytest.raises(TimeoutError, match=f"no trainer answered at 127.0.0.1:{port} within 0.3 s"):
        serve(env, port=port, timeout=0.3)
    assert env.notes[-1][0] == "close"
    with (
        t.trainer([t.hello(version="2.0.0")]) as trainer,
        pytest.raises(ConnectionError, match="1.x"),
    ):
        serve(counter(), port=trainer.port)


def test_a_trainer_that_hangs():
    over = threading.Event()
    with t.trainer([t.hello(), lambda _: over.wait() and t.STOP]) as trainer:
        with pytest.raises(TimeoutError, match=r"has not answered for 0\.3 s"):
            serve(counter(), port=trainer.port, step_timeout=0.3)
        over.set()


def test_a_trainer_that_vanishes_and_one_that_shuts_down():
    with t.trainer(
        [t.hello(), t.reset(), lambda _: trainer.server.stop(0).wait(0.5) and t.STOP]
    ) as trainer:
        serve(counter(), port=trainer.port)
    with t.dying_trainer() as port, pytest.raises(ConnectionError, match="has vanished"):
        serve(counter(), port=port)


def test_no_proxy_is_used(port, monkeypatch):
    for name in "no_proxy", "no_grpc_proxy":
        monkeypatch.delenv(name, raising=False)
    for name in "grpc_proxy", "https_proxy", "http_proxy":
        monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
    assert len(play(counter(), timeout=20)) == 1


def test_a_behavior_is_declared_once_beside_its_first_rows():
    with t.trainer([t.hello(), t.reset(), t.reset()]) as trainer:
        serve(counter(), port=trainer.port)
    brains = [inside(message, 2, 2)[5] for message in trainer.heard]
    assert [len(own) for own in brains] == [0, 0, 1, 0]
    assert (fields(brains[2][0])[7], inside(brains[2][0], 9)[3]) == ([b"Counter?team=0"], [b"\2"])


def test_the_manuals_snippets_that_need_a_trainer(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    page, names = Path(__file__).parents[2] / "docs/reference/unity-trainer.md", {}
    monkeypatch.chdir(tmp_path)
    Path("results/first").mkdir(parents=True)
    write_model("results/first/FoodCollector.onnx")
    answers = [t.hello(), t.reset(t.parameter("length", "if", 0, 2)), t.answer_all()]
    with t.trainer(answers) as trainer:
        monkeypatch.setattr("sensorgym.mlagents.serve", functools.partial(serve, port=trainer.port))
        for block in re.findall(r"^```py\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
            exec(block, names)
    assert names["action"] in range(4)
    assert (names["env"].unwrapped.length, len(t.rows(trainer.heard[3])["CartPole?team=0"])) == (
        2,
        32,
    )


@pytest.mark.parametrize("sensor", [VectorSensor(), ConcatSensor([RawSensor()], name="state")])
def test_the_remedies_for_a_table_work(sensor):
    (rows,) = play(SensorObservation(table().env, sensor))[0].values()
    assert len(rows[0].obs["state"]) == 6


class Masked(gym.Env):
    """It allows one option in turn, and says which in its observation."""

    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(3), time=spaces.Discrete(9))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.time = -1
        return self.step(0)[0], {}

    def step(self, action):
        self.time += 1
        mask = np.int8(np.arange(3) == self.time)
        return {"action_mask": mask, "time": self.time}, 0, self.time == 2, False, {}


MASK = RawSensor("obs.action_mask")


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("mode", [None, "SameStep", "Disabled"])
def test_a_mask_may_be_a_sensor(mode, flatten):
    env = Masked() if mode is None else gym.vector.SyncVectorEnv([Masked], autoreset_mode=mode)
    wrapper = SensorObservation if mode is None else vector.SensorObservation
    env = wrapper(env, [VectorSensor("obs.time"), MASK], flatten=flatten)
    said = play(env, t.answer_all(), t.answer_all())
    found = [row.forbidden for message in said for rows in message.values() for row in rows]
    assert found == [[0, 1, 1], [1, 0, 1], [], [0, 1, 1]]


@pytest.mark.parametrize("sensor", [MASK, MASK.delay(1), VectorSensor("obs.time", name=MASK.name)])
def test_the_mask_in_info_comes_before_a_sensor(sensor):
    (rows,) = play(Noting(SensorObservation(Masked(), sensor), action_mask=(1, 1, 0)))[0].values()
    assert rows[0].forbidden == [0, 0, 1]


def test_each_row_of_a_batch_has_its_own_mask():
    infos = {"action_mask": np.int8([1, 0])}, {}, {"action_mask": np.int8([0, 1])}
    env = gym.vector.SyncVectorEnv([lambda info=info: counter(**info) for info in infos])
    (rows,) = play(env, t.answer_all())[1].values()
    assert [row.forbidden for row in rows] == [[0, 1], [], [1, 0]]
