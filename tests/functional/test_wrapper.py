"""The vector wrapper on an env's own tensors, against the same wrapper on NumPy."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym._base.devices import is_jax_array, is_tensor, leaves, to_host
from sensorgym.wrappers.vector import SensorObservation
from tests.functional.support import (
    CHAINS,
    LEARNING,
    LIBRARIES,
    MEASUREMENTS,
    MODES,
    POSE,
    ROWS,
    Scripted,
    allow_idle_noise,
    assert_close,
    maker,
    mapped,
    named,
)
from tests.support import DISABLED, SAME, Total

pytestmark = allow_idle_noise


@pytest.fixture(params=LIBRARIES)
def make(request):
    return maker(request.param)


def wrap(make, sensors, mode="next step", **options):
    inner, outer, final = MODES[mode]
    options = {"as_numpy": False, "autoreset_mode": outer} | options
    return SensorObservation(Scripted(make, inner, final), sensors, **options)


def play(env, make, steps=20, seed=0):
    """Copies of all that the env gives, whose observations are spoilt. Some rows reset early."""
    random = np.random.default_rng(1)

    def kept(results):
        copied = copy.deepcopy(results)
        mapped(lambda it: hasattr(it, "zero_") and it.zero_(), results[0])
        return copied

    yield kept(env.reset(seed=seed))
    for time in range(steps):
        yield (results := kept(env.step(make(random.integers(3, size=ROWS)))))
        mask = to_host(results[2] | results[3]) & (env.autoreset_mode == DISABLED)
        mask[time % ROWS] |= time in (2, 9)
        if mask.any():
            yield kept(env.reset(options={"reset_mask": make(mask)}))


@pytest.mark.parametrize("mode", MODES)
def test_readings_equal_numpys(make, mode):
    sensors = named(MEASUREMENTS | CHAINS)
    if is_jax_array(like := make(np.zeros(1))) and mode != "next step":  # It compiles each anew.
        sensors = [it for it in sensors if it.name in ("listed", "history", "own", "joined")]
    ours, theirs = (wrap(it, sensors, mode, **LEARNING) for it in (make, np.array))
    finals = 0
    for time, (found, expected) in enumerate(
        zip(play(ours, make), play(theirs, np.array), strict=True)
    ):
        assert_close(found, expected, f"at {time}:")
        final = [it for it in found[-1].get("final_obs", ()) if isinstance(it, dict)]
        finals += len(final)
        for array in leaves((found[0], *final, found[-1].get("fuel", like))):
            assert (type(array), array.device) == (type(like), like.device)
        assert to_host(found[0]) in ours.observation_space
    assert (finals > 5) == (mode.endswith(("rows", "batch", "wrapper")))
    assert list(ours.statistics) == ["history", "own", "joined"]
    for name in ours.statistics:
        assert_close(vars(ours.statistics[name]), vars(theirs.statistics[name]), name)


@pytest.mark.parametrize("sensors", [CHAINS["frames"], named(CHAINS)[4:7]], ids=["one", "list"])
@pytest.mark.parametrize("flatten", [False, True])
def test_each_form_of_observation(make, sensors, flatten):
    ours, theirs = (wrap(it, sensors, flatten=flatten, **LEARNING) for it in (make, np.array))
    for found, expected in zip(play(ours, make, 4), play(theirs, np.array, 4), strict=True):
        assert_close(found, expected)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("as_numpy", [None, False, True])
def test_what_becomes_numpy(library, as_numpy):
    make = maker(library)
    env = wrap(make, POSE.stack(2), "same step with final rows", as_numpy=as_numpy)
    stays = as_numpy is False or (as_numpy is None and "gpu" in library)
    for results in play(env, make, 5):
        assert is_tensor(results[0]) == stays
        assert is_tensor(results[-1]["fuel"]) == (as_numpy is not True)


def test_with_as_numpy_any_sensor_reads_a_tensor(make):
    def wrapped(make):
        env = Scripted(make, space=spaces.Box(-1, 1, (3,)))
        return SensorObservation(env, [Total(), s.VectorSensor("action")], as_numpy=True)

    for found, expected in zip(
        play(wrapped(make), make), play(wrapped(np.array), np.array), strict=True
    ):
        assert_close(found, expected)


def test_with_as_numpy_paths_copy_what_numpy_cannot_convert():
    torch, inner = pytest.importorskip("torch"), Scripted(np.array)
    inner.joints = torch.arange(10, dtype=torch.bfloat16).reshape(ROWS, 2)  # as if on a GPU
    inner.render_mode, inner.render = "rgb_array", lambda: inner.joints[..., None] / 9
    sensors = [
        s.VectorSensor("env.joints.1", size=1),
        s.ImageSensor(width=1, height=1, grayscale=True),
    ]
    obs = SensorObservation(inner, sensors, as_numpy=True).reset()[0]
    assert obs["joints"].tolist() == [[1], [3], [5], [7], [9]]
    assert obs["image"][0].item() == 14  # 255 × the mean of 0 and 1/9
    with pytest.raises(ValueError, match="that NumPy can convert"):
        SensorObservation(inner, sensors).reset()


class Branches(s.Modifier):
    def transform(self, batch, values, out):
        out[batch.began] = values[batch.began]


@pytest.mark.parametrize(
    ("sensor", "problem"),
    [
        (Total(), "Total 'total': it runs on NumPy alone"),
        (s.BufferSensor("obs.free", 2, 2), "BufferSensor 'entities': it runs on NumPy alone"),
        (s.VectorSensor(lambda step: 1, size=1), "a function is called for each row"),
        (s.EnumSensor("obs.gear", ["a", "b"]), "must be single numbers, found"),
        (Branches(POSE), "Branches of 'pose' must be portable"),
    ],
)
def test_what_runs_on_numpy_alone_raises_at_the_first_reset(make, sensor, problem):
    env = wrap(make, sensor)
    with pytest.raises(ValueError, match=problem) as caught:
        env.reset()
    assert "as_numpy=True" in caught.value.__notes__[-1]


def test_a_spatial_sensor_over_torch_raises():
    torch = pytest.importorskip("torch")
    inner = gym.wrappers.vector.NumpyToTorch(gym.make_vec("sensorgym/FoodCollector-v0", 2))
    assert type(SensorObservation(inner, s.LidarSensor(3, 5)).reset()[0]) is np.ndarray
    assert torch.is_tensor(SensorObservation(inner, s.VectorSensor(), as_numpy=False).reset()[0])
    with pytest.raises(ValueError, match="LidarSensor 'lidar': it runs on NumPy alone"):
        SensorObservation(inner, s.LidarSensor(3, 5), as_numpy=False).reset()


def test_an_env_without_observations_is_read_through_its_attributes(make):
    inner = Scripted(make)
    inner.give, inner.joints = lambda: None, make(np.arange(10.0).reshape(ROWS, 2))
    inner.render_mode, inner.render = "rgb_array", lambda: tuple(make(np.ones((ROWS, 4, 4, 4))))
    sensors = [s.VectorSensor("env.joints.1", size=1), s.ImageSensor(width=1, height=1)]
    obs = SensorObservation(inner, sensors, as_numpy=False).reset()[0]
    assert is_tensor(obs["joints"])
    assert obs["joints"].tolist() == [[1], [3], [5], [7], [9]]
    assert obs["image"].tolist() == [[[[255] * 3]]] * ROWS


def noise_of(env, seed, steps=3):
    seen = [env.reset(seed=seed)[0], *(env.step(np.zeros(ROWS, int))[0] for _ in range(steps))]
    return np.array(to_host(seen))


def test_noise_follows_from_the_seed_row_by_row(make, clone):
    env = wrap(make, POSE.scale(0).map(lambda it: it).noise(1), "disabled")
    first = noise_of(env, 7)
    assert len(np.unique(first)) == first.size
    np.testing.assert_array_equal(noise_of(env, 7), first)
    np.testing.assert_array_equal(noise_of(env, 9)[:, :3], first[:, 2:])  # Row i has seed + i.
    assert not np.isin(noise_of(env, None), first).any()


def test_corruption_can_be_switched_at_any_step(make):
    env = wrap(make, [POSE, s.VectorSensor("obs.pose", name="noisy").noise(1)])
    env.reset()
    for corruption in (True, False, True):
        env.corruption = corruption
        obs = to_host(env.step(np.zeros(ROWS, int))[0])
        assert np.array_equal(obs["pose"], obs["noisy"]) != corruption


def test_statistics_are_read_frozen_loaded_and_merged_while_the_env_runs(make, tmp_path):
    envs = [wrap(it, POSE.normalize(), **LEARNING) for it in (make, np.array)]
    held = [env.statistics for env in envs]  # It stays current.
    changes = [
        lambda it: it.save(tmp_path / f"{id(it)}.json"),
        lambda it: setattr(it, "frozen", True),
        lambda it: setattr(it, "frozen", False),
        lambda it: it.merge(tmp_path / f"{id(it)}.json"),
        lambda it: it.load(tmp_path / f"{id(it)}.json"),
        lambda it: None,
    ]
    for env in envs:
        env.reset()
    for change in changes:
        for _ in range(3):
            assert_close(*(env.step(np.zeros(ROWS, int)) for env in envs))
        for statistics in held:
            change(statistics)
    assert_close(*(vars(it["pose"]) for it in held))
    assert held[0]["pose"].count.tolist() == [7 * ROWS] * 3


def test_frozen_statistics_keep_their_digits(make):
    trained = wrap(np.array, POSE.normalize(), **LEARNING)
    trained.reset()
    env = wrap(make, POSE.normalize(), statistics=trained.statistics)
    list(play(env, make, 2))
    assert env.statistics.state_dict() == trained.statistics.state_dict()


def test_statistics_from_a_device_are_exported(make, tmp_path):
    from sensorgym.deploy import Agent, export

    env = wrap(make, POSE.normalize().stack(2), flatten=True, **LEARNING)
    list(play(env, make, 30))
    export(env, None, tmp_path / "agent.onnx")
    pose, learnt = np.float32([1, 2, 3]), env.statistics["pose"]
    found = Agent(tmp_path / "agent.onnx").reset(readings={"pose": pose})
    assert learnt.count.min() > 150
    assert_close(found[3:], np.float32((pose - learnt.mean) / np.sqrt(learnt.variance)))


def test_a_running_env_is_copied(make, clone):
    env = wrap(make, CHAINS["history"], learn_statistics=True)
    list(play(env, make, 3))
    env.unwrapped.make = np.array  # The maker is no function that pickles.
    other = clone(env)
    for _ in range(3):
        assert_close(*(to_host(it.step(np.zeros(ROWS, int))) for it in (other, env)))
    assert_close(*(vars(it.statistics["pose"]) for it in (other, env)))


def test_a_nan_raises_within_a_hundred_steps_and_spares_the_statistics(make):
    inner = Scripted(make, space=spaces.Box(-9, 9, (2,)))
    env = SensorObservation(inner, s.VectorSensor().normalize(), as_numpy=False, **LEARNING)
    env.reset()
    give, inner.give = inner.give, lambda: make(np.float32([[1, np.nan]] * ROWS))
    env.step(np.zeros(ROWS, int))
    inner.give = give
    with pytest.raises(ValueError, match="VectorSensor 'state': '1' must be finite, found nan"):
        for _ in range(99):
            env.step(np.zeros(ROWS, int))
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(np.zeros(ROWS, int))
    assert env.statistics["state"].count.tolist() == [101 * ROWS, 100 * ROWS]
    assert np.isfinite(to_host(env.reset()[0])).all()


def test_the_filler_of_a_final_batch_is_not_read(make):
    class Sparse(Scripted):
        def step(self, actions):
            *results, info = super().step(actions)
            pose = to_host(info["final_obs"]["pose"]).copy()
            pose[~to_host(info["_final_obs"])] = np.nan
            info["final_obs"]["pose"] = self.make(pose)
            return *results, info

    sensors = CHAINS["history"]
    ours = SensorObservation(Sparse(make, SAME, "batch"), sensors, as_numpy=False, **LEARNING)
    theirs = wrap(np.array, sensors, "same step with a final batch", **LEARNING)
    for found, expected in zip(play(ours, make), play(theirs, np.array), strict=True):
        assert_close(found[0], expected[0])
        if np.any(to_host(found[-1].get("_final_obs"))):
            assert_close(found[-1]["final_obs"], expected[-1]["final_obs"])
    ours.reset()  # It checks.


def test_torch_over_a_sync_env_whose_info_was_cast():
    pytest.importorskip("torch")

    class Speed(gym.Wrapper):
        def reset(self, **options):
            return self.env.reset(**options)[0], {"speed": 0}

        def step(self, action):
            return *self.env.step(action)[:4], {"speed": 0.75}

    inner = gym.vector.SyncVectorEnv(
        [lambda n=n: Speed(gym.make("CartPole-v1", max_episode_steps=n)) for n in (2, 9)]
    )
    inner = gym.wrappers.vector.NumpyToTorch(inner)
    env = SensorObservation(inner, s.VectorSensor("info.speed", size=1), as_numpy=False)
    env.reset()
    with pytest.raises(ValueError, match="held floats, and now holds ints in row 1"):
        for _ in range(3):
            env.step(maker("torch")([0, 0]))


def test_sb3_is_told_to_ask_for_numpy():
    pytest.importorskip("stable_baselines3")
    from sensorgym.wrappers.sb3 import SB3VecEnv

    make, mode = maker("torch"), "reset by the wrapper"
    with pytest.raises(TypeError, match="as_numpy=True"):
        SB3VecEnv(wrap(make, POSE, mode)).reset()
    assert SB3VecEnv(wrap(make, POSE, mode, as_numpy=True)).reset().shape == (ROWS, 3)


@pytest.mark.parametrize("mode", ["next step", "disabled", "same step"])
def test_on_torchs_meta_device_no_step_reads_a_value_or_sends_one(mode):
    """Reading a value of a meta tensor raises. The watch finds copies the other way."""
    torch, make = pytest.importorskip("torch"), maker("torch on meta")
    sent = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            is_copy = function.__name__ in ("asarray", "as_tensor", "tensor", "to")
            if is_copy and result.is_meta and not getattr(args[0], "is_meta", False):
                sent.append(args[0])
            return result

    chains = {name: it for name, it in CHAINS.items() if name != "own"}
    env = wrap(make, named(MEASUREMENTS | chains), mode, as_numpy=None, learn_statistics=True)
    env.reset(seed=0)
    results, actions = env.unwrapped.step(None), make(np.zeros(ROWS, int))
    env.unwrapped.step = lambda actions: results
    with Watch():
        for _ in range(3):
            obs = env.step(actions)[0]
        assert not sent
        make(np.zeros(1))
    assert len(sent) == 1
    for name, space in env.observation_space.items():
        assert (obs[name].is_meta, obs[name].shape) == (True, space.shape)
        assert str(obs[name].dtype) == f"torch.{space.dtype}"


def test_on_torchs_meta_device_the_checks_are_never_read():
    make = maker("torch on meta")
    env = wrap(make, [POSE.normalize()], as_numpy=None, learn_statistics=True)
    env.reset()
    for _ in range(120):
        obs = env.step(np.zeros(ROWS, int))[0]
    assert obs["pose"].is_meta
    assert not env.statistics["pose"].count.any()
