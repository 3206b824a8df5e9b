"""Array libraries, and a vector env that plays the same random script in each of them."""

import enum
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from array_api_compat import array_namespace
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from examples.low_pass import LowPass
from sensorgym import sensors as s
from sensorgym._base.devices import to_host
from tests.support import DISABLED, NEXT, SAME

ROWS = 5
LEARNING = {"learn_statistics": True, "corruption": False}
LIBRARIES = ["torch", "torch on a gpu", "jax", "jax on a gpu"]
OBSERVATIONS = spaces.Dict(
    pose=spaces.Box(-4, 4, (3,)),
    free=spaces.Box(-np.inf, np.inf, (2, 2)),
    gear=spaces.Discrete(4, start=-1),
    keys=spaces.MultiDiscrete([4, 2]),
    lamps=spaces.MultiBinary(2),
    frame=spaces.Box(0, 255, (7, 9, 3), np.uint8),
    depth=spaces.Box(0, 5, (6, 4)),
)
ACTIONS = spaces.Discrete(3)
allow_idle_noise = pytest.mark.filterwarnings("ignore:.*no element is continuous")


def maker(library):
    """The function that turns a NumPy array into that library's. It skips where there is none."""
    if library == "numpy":
        return np.array
    if library == "array-api-strict":
        return pytest.importorskip("array_api_strict").asarray
    if library.startswith("jax"):
        jax = pytest.importorskip("jax")
        if library == "jax on a gpu" and jax.default_backend() == "cpu":
            pytest.skip("JAX has no GPU")
        device = jax.devices("cpu" if library == "jax" else None)[0]
        return lambda array: jax.device_put(np.array(array), device)
    torch = pytest.importorskip("torch")
    device = {"torch": "cpu", "torch on meta": "meta"}.get(library)
    if not (device := device or torch.accelerator.current_accelerator(check_available=True)):
        pytest.skip("torch has no GPU")

    def make(array):
        array = np.array(array)
        return torch.asarray(array.astype(np.float32) if array.dtype == float else array).to(device)

    return make


def mapped(function, value):
    if isinstance(value, dict):
        return {key: mapped(function, part) for key, part in value.items()}
    return tuple(mapped(function, it) for it in value) if type(value) is tuple else function(value)


def assert_close(found, expected, where=""):
    """Floats may differ by float32's rounding, and a resized picture's bytes by one."""
    found = to_host(found)
    if isinstance(expected, dict):
        assert sorted(found) == sorted(expected), where
        for key in expected:
            assert_close(found[key], expected[key], f"{where} {key}")
    elif isinstance(expected, tuple) or getattr(expected, "dtype", None) == np.dtype(object):
        for i, pair in enumerate(zip(found, expected, strict=True)):
            assert_close(*pair, f"{where} {i}")
    elif expected is None:
        assert found is None, where
    else:
        found, expected = np.asarray(found), np.asarray(expected)
        assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind), where
        np.testing.assert_allclose(found.astype(float), expected, 1e-4, 1e-4, err_msg=where)


class Gear(enum.Enum):
    BACK, FAST = -1, 2


class Keys(enum.Flag):
    RED, BLUE = 1, 2


def squashed(rows):
    return array_namespace(rows).tanh(rows)


POSE, FRAME = s.VectorSensor("obs.pose"), s.ImageSensor("obs.frame")
MEASUREMENTS = {
    "whole": s.VectorSensor(),
    "element": s.VectorSensor("obs.pose.-1"),
    "backward": s.VectorSensor("obs.pose.::-2"),
    "line": s.VectorSensor("obs.free.1"),
    "picked": s.VectorSensor("obs.pose", indices=[2, 0]),
    "listed": s.VectorSensor(["obs.pose.1:", "info.fuel", "reward", "action", "obs.keys"]),
    "raw": s.RawSensor("obs.free"),
    "code": s.RawSensor("obs.gear"),
    "lamps": s.RawSensor("obs.lamps"),
    "last": s.RawSensor("action"),
    "bytes": s.RawSensor("obs.frame"),
    "enum": s.EnumSensor("obs.gear", Gear),
    "flag": s.EnumSensor("obs.keys.0", Keys),
    "numbers": s.EnumSensor("action", [2, 0.5, None, 0]),
    "same": FRAME,
    "small": s.ImageSensor("obs.frame", width=4, height=3, dtype="float32", grayscale="luma"),
    "near": s.ImageSensor("obs.frame", width=5, height=9, interpolation="nearest"),
    "cropped": s.ImageSensor("obs.frame", crop=(1, -1, 2, None), channels_first=True),
    "depth": s.ImageSensor("obs.depth", width=2, source_range=(-1, 6), dtype="float32"),
}
CHAINS = {
    "history": POSE.noise(0.1).delay(2).normalize().stack(3),
    "shaped": POSE.select("2", "0").scale(-2, 1).clip(-3, 3).every(3).map(squashed),
    "errors": POSE.bias(0.1).dropout(0.5, fill="last").delay(1, at_most=3, jitter=True),
    "deep": POSE.delay(9).stack(3, stride=5),
    "strided": s.VectorSensor("action").stack(2, padding="repeat", stride=2),
    "planes": s.RawSensor("obs.keys").one_hot(4).drop("0"),
    "frames": FRAME.noise(3).stack(2),
    "own": LowPass(s.VectorSensor(["obs.pose", "obs.gear"])).normalize(),
    "joined": s.ConcatSensor([POSE.stack(2), FRAME, s.RawSensor("obs.gear")]).normalize(),
}


def named(sensors):
    return [replace(sensor, name=name) for name, sensor in sensors.items()]


class Scripted(gym.vector.VectorEnv):
    """Gives random observations, and ends episodes at random. It uses its buffers again.

    Args:
        final: In SAME_STEP mode, how it gives last observations: "rows", "batch" or None.
    """

    def __init__(self, make, mode=NEXT, final=None, space=OBSERVATIONS):
        self.make, self.mode, self.final = make, mode, final
        self.num_envs, self.metadata = ROWS, {"autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = space, ACTIONS
        self.observation_space = batch_space(space, ROWS)
        self.action_space = batch_space(ACTIONS, ROWS)
        self.observation_space.seed(0)
        self.random = np.random.default_rng(0)
        self.obs, self.given = self.observation_space.sample(), None

    def reset(self, *, seed=None, options=None):
        self.renew(np.asarray(to_host((options or {}).get("reset_mask", np.ones(ROWS, bool)))))
        return self.give(), self.info()

    def step(self, actions):
        self.renew(np.ones(ROWS, bool))
        terminated, truncated = self.random.random((2, ROWS)) < 0.1
        done, info = terminated | truncated, self.info()
        if self.mode == SAME and self.final and (done.any() or self.final == "batch"):
            last = mapped(self.make, self.obs)
            if self.final == "rows":
                rows = [mapped(lambda it, row=row: it[row], last) for row in range(ROWS)]
                last = np.fromiter((it if done[i] else None for i, it in enumerate(rows)), object)
            info |= {"final_obs": last, "final_info": self.info(), "_final_obs": self.make(done)}
        if self.mode == SAME:
            self.renew(done)
        rewards = self.random.random(ROWS, np.float32)
        return self.give(), *map(self.make, (rewards, terminated, truncated)), info

    def renew(self, rows):
        fresh = self.observation_space.sample()
        if not isinstance(fresh, dict):
            self.obs[rows] = fresh[rows]
        for key in fresh if isinstance(fresh, dict) else ():
            self.obs[key][rows] = fresh[key][rows]

    def give(self):
        if self.given is not None:
            mapped(lambda it: hasattr(it, "zero_") and it.zero_(), self.given)
        self.given = mapped(self.make, self.obs)
        return self.given

    def info(self):
        return {"fuel": self.make(self.random.random(ROWS, np.float32))}


MODES = {
    "next step": (NEXT, NEXT, None),
    "disabled": (DISABLED, DISABLED, None),
    "same step": (SAME, SAME, None),
    "same step with final rows": (SAME, SAME, "rows"),
    "same step with a final batch": (SAME, SAME, "batch"),
    "reset by the wrapper": (DISABLED, SAME, None),
}
