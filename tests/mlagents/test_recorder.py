import multiprocessing
import os
import signal
from collections import UserDict, UserList

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from sensorgym.mlagents import RecordDemonstration, read_demo
from sensorgym.mlagents.demo.writer import _Progress
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.arrays import unity_order
from sensorgym.mlagents.wire.messages import parse
from sensorgym.sensors import ImageSensor, RawSensor, VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.files.foreign import Tensor
from tests.support import Counter, Playback


def recorder(path, length=4, sensors=None, flatten=False, **options):
    env = SensorObservation(
        Counter(length, "rgb_array"), sensors or VectorSensor(), flatten=flatten
    )
    return RecordDemonstration(env, path, **options)


def play(env, *lengths):
    for length in lengths:
        env.reset()
        for _ in range(length):
            env.step(1)


def meta(path):
    head = path.read_bytes()
    return parse("Meta", head[1 : 1 + head[0]])


def test_records_are_laid_out_as_unitys(tmp_path):
    path = tmp_path / "Zoë's long run, number 1.demo"
    with recorder(path, length=3) as env:
        play(env, 2, 1)
    demo = read_demo(path)
    assert demo.observations[0].ravel().tolist() == [1, 2, 3, 1, 2]
    assert demo.actions.tolist() == [0, 1, 1, 0, 1]
    assert demo.rewards.tolist() == [0, 0.5, 0.5, 0, 0.5]
    assert demo.dones.tolist() == [False, False, True, False, False]
    assert (demo.name, demo.behavior) == ("Zos long run num", "Counter?team=0")
    head = meta(path)
    assert (head.api_version, head.number_episodes, head.mean_reward) == (1, 2, 0.75)


def test_a_reset_or_a_time_limit_truncates(path):
    inner = SensorObservation(gym.wrappers.TimeLimit(Counter(), 3), VectorSensor())
    with RecordDemonstration(inner, path) as env:
        play(env, 0, 2, 0, 3, 1, 0)
    demo = read_demo(path)
    assert [(len(e), e.truncated) for e in demo.episodes()] == [(2, True), (3, True), (1, True)]
    assert (len(demo), meta(path).mean_reward) == (9, 0.75)


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("options", [{}, {"png": False}, {"channels_first": False}])
def test_sensors_are_recorded_in_unitys_order(path, flatten, options):
    image = ImageSensor(width=3, height=2, channels_first=True, name="Image").stack(2)
    with recorder(
        path,
        4,
        [VectorSensor(name="State"), image, VectorSensor("reward", name="gain")],
        flatten,
        **options,
    ) as env:
        play(env, 1)
    demo = read_demo(path)
    assert list(demo.specs) == ["gain", "Image", "State"]
    gain, pixels, state = demo.observations
    assert (gain.tolist(), state.tolist(), pixels.shape) == ([[0], [0.5]], [[1], [2]], (2, 2, 3, 6))
    scale = 1 if options.get("png", True) else 255
    np.testing.assert_allclose(pixels[:, 1, 2] * scale, [[0, 0, 0, 1, 1, 1], [1, 1, 1, 2, 2, 2]])


def test_unity_order():
    names = [
        "_z",
        "10",
        "9",
        "Æble",
        "apple",
        "Apple",
        "Äpple",
        "b",
        "Rays",
        "Rays_2",
        "Rays2",
        "raysA",
    ]
    assert unity_order(sorted(names)) == unity_order(names[::-1]) == names


LEAVES = st.sampled_from(
    [
        spaces.Box(-5, 5, (2, 2)),
        spaces.Box(0, 1, ()),
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 300], start=[5, 0]),
        spaces.MultiBinary(2),
    ]
)
SPACES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=4,
)


@given(SPACES, st.integers(0, 99))
def test_episodes_round_trip(tmp_path_factory, space, seed):
    path, box = tmp_path_factory.mktemp("trip") / "a.demo", spaces.Box(-9, 9, (2, 3), seed=seed)
    space.seed(seed)
    seen, taken = [box.sample() for _ in range(4)], [space.sample() for _ in range(3)]
    inner = SensorObservation(Playback(box, seen, action_space=space), RawSensor())
    with RecordDemonstration(inner, path) as env:
        env.reset()
        for action in taken:
            env.step(action)
    demo = read_demo(path)
    (episode,) = demo.episodes()
    np.testing.assert_array_equal([*episode.observations[0], *episode.final_observation], seen)
    rows = gym.vector.utils.iterate(
        gym.vector.utils.batch_space(demo.action_space, 3), episode.actions
    )
    for row, action in zip(rows, taken, strict=True):
        floats, choices = ActionSpec(demo.action_space).split(row)
        found = ActionSpec(space).join(np.frombuffer(floats, "<f4"), np.array(choices, int))
        assert found in space
        np.testing.assert_array_equal(spaces.flatten(space, found), spaces.flatten(space, action))


def test_the_action_mask_is_recorded(path):
    class Masked(Counter):
        def step(self, action):
            return *super().step(action)[:4], {"action_mask": np.int8([0, 1])}

    with RecordDemonstration(SensorObservation(Masked(), VectorSensor()), path) as env:
        play(env, 1)
    assert read_demo(path).action_masks.tolist() == [[True, True], [False, True]]


def record_and_die(path):
    sensors = [VectorSensor(), ImageSensor(width=30, height=30, dtype="float32")]
    env = recorder(path, 4, sensors)
    play(env, 3, 3, 2)
    os.kill(os.getpid(), signal.SIGTERM)


def test_finished_episodes_survive_a_killed_process(path):
    child = multiprocessing.get_context("spawn").Process(target=record_and_die, args=(path,))
    child.start()
    child.join()
    assert child.exitcode != 0
    assert [(len(e), e.terminated) for e in read_demo(path).episodes()] == [(3, True), (3, True)]


def test_ctrl_c_between_writing_a_record_and_counting_it(path, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    with recorder(path) as env:
        play(env, 3, 1)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("sensorgym.mlagents.demo.writer._Progress", interrupt)
            env.step(0)
        play(env, 3)
    found = [(len(e), e.terminated, e.truncated) for e in read_demo(path).episodes()]
    assert found == [(3, True, False), (1, False, True), (3, True, False)]


def test_a_long_name_is_shortened_to_fit_large_counts(tmp_path):
    path = tmp_path / "sixteen-letters-.demo"
    with recorder(path) as env:
        play(env, 3)
        end = env._writer._progress.end
        env._writer._progress = _Progress(end, records=2**29, dones=2**22, reward=1.0)
    assert (meta(path).demonstration_name, meta(path).number_steps) == ("sixteen-lett", 2**29)
    assert len(read_demo(path, partial=True)) == 4


def test_nothing_is_overwritten_unasked(path):
    late = recorder(path)
    path.write_text("mine")
    with pytest.raises(FileExistsError, match=r"overwrite=True.*run\.demo"):
        recorder(path)
    with pytest.raises(FileExistsError):
        play(late, 1)
    late.close()
    with recorder(path, overwrite=True) as env:
        env.reset()
    assert path.read_text() == "mine"
    with recorder(path, overwrite=True) as env:
        play(env, 3)
    assert len(read_demo(path)) == 4


@pytest.mark.parametrize("action", [2, -1, 0.5, [0, 1], None, "left", np.nan])
def test_a_bad_action_is_refused_before_the_env_steps(path, action):
    with recorder(path) as env:
        env.reset()
        with pytest.raises(ValueError, match=r"expected an action from Discrete\(2\)"):
            env.step(action)
        env.step(np.array([1]))
    assert read_demo(path).observations[0].tolist() == [[1], [2]]


def test_misuse(path):
    sensed = SensorObservation(Counter(), VectorSensor())
    with pytest.raises(TypeError, match="Wrap it first"):
        RecordDemonstration(Counter(), path)
    with pytest.raises(ValueError, match="directly around SensorObservation"):
        RecordDemonstration(gym.wrappers.FrameStackObservation(sensed, 2), path)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        RecordDemonstration(sensed, path / "a.demo")
    with pytest.raises(IsADirectoryError):
        RecordDemonstration(sensed, path.parent, overwrite=True)
    with recorder(path) as env, pytest.raises(RuntimeError, match=r"Call reset\(\)"):
        play(env, 4)
    with pytest.raises(RuntimeError, match="closed"):
        env.reset()
    sensed.action_space = spaces.Text(3)
    with pytest.raises(TypeError, match="found Text"):
        RecordDemonstration(sensed, path)


def test_a_second_recorder_never_replaces_a_running_recording(tmp_path):
    path = tmp_path / "run.demo"
    path.write_text("old")
    first, second = (recorder(path, overwrite=True) for _ in range(2))
    play(first, 3)
    with pytest.raises(FileExistsError, match="its own"):
        play(second, 1)
    first.close()
    assert len(read_demo(path)) == 4
    assert first._saved_kwargs["overwrite"] is False


@pytest.mark.parametrize("library", ["stand-in", "torch", "jax.numpy"])
def test_actions_rewards_and_masks_of_other_libraries(path, library):
    module = None if library == "stand-in" else pytest.importorskip(library)

    def make(values):
        if library == "torch":
            return module.tensor(values, dtype=module.float32, requires_grad=True)
        return module.asarray(values) if module else Tensor(values)

    class Foreign(gym.Wrapper):
        def step(self, action):
            obs, _, terminated, truncated, _ = self.env.step(1)
            return obs, make([0.25]), terminated, truncated, {"action_mask": make([1, 0, 1])}

    env = Foreign(SensorObservation(Counter(), VectorSensor()))
    env.action_space = spaces.Dict(move=spaces.Box(-1, 1, (2,)), pick=spaces.Discrete(3))
    with RecordDemonstration(env, path) as env:
        env.reset()
        env.step(UserDict(move=UserList([make(0.5), make(-1.0)]), pick=make(2)))
        with pytest.raises(TypeError, match="the action must be an array on the CPU"):
            env.step({"move": Tensor([0, 0], on_gpu=True), "pick": 0})
    demo = read_demo(path)
    assert (demo.actions["continuous"][1].tolist(), demo.actions["discrete"][1]) == ([0.5, -1], 2)
    assert (demo.rewards[1], demo.action_masks[1].tolist()) == (0.25, [True, False, True])
