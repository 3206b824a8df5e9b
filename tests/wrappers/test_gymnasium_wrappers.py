"""Our wrappers inside and outside each of Gymnasium's, against a plain wrapper written here."""

import copy
import importlib.util
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.vector import SyncVectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from sensorgym.sensors import RawSensor, VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.support import DISABLED, FORMS, NEXT, SAME

pytestmark = pytest.mark.filterwarnings("ignore")
BOX, IMAGE = spaces.Box(-9, 9, (2,)), spaces.Box(0, 255, (4, 6, 3), np.uint8)
SPACES = {
    "FilterObservation": spaces.Dict(a=BOX, b=BOX),
    "GrayscaleObservation": IMAGE,
    "ResizeObservation": IMAGE,
}
# Each wrapper's arguments. A wrapper that Gymnasium adds is tried with none.
ARGUMENTS = {
    "AddWhiteNoise": (0.5,),
    "ClipReward": (0.2, 0.6),
    "DelayObservation": (2,),
    "DiscretizeAction": (3,),
    "DiscretizeObservation": (3,),
    "DtypeObservation": (np.float64,),
    "FilterObservation": (["a"],),
    "FrameStackObservation": (2,),
    "MaxAndSkipObservation": (2,),
    "NormalizeReward": (0.0,),  # The reference loses its returns at a reset of some rows.
    "ObstructView": (0.5, 1),
    "RepeatAction": (2,),
    "RescaleAction": (np.float32(0), np.float32(4)),
    "RescaleObservation": (np.float32(0), np.float32(1)),
    "ReshapeObservation": ((2, 1),),
    "ResizeObservation": ((2, 2),),
    "StickyAction": (0.5,),
    "TimeLimit": (2,),
    "TransformAction": (np.negative, None),
    "TransformObservation": (np.negative, None),
    "TransformReward": (np.negative,),
    "VectorizeTransformAction": (wrappers.ClipAction,),
    "VectorizeTransformObservation": (wrappers.FlattenObservation,),
    "VectorizeTransformReward": (lambda env: wrappers.TransformReward(env, np.negative),),
}
# The libraries of the arrays that a converting wrapper takes and gives.
LIBRARIES = {
    "ArrayConversion": ("numpy", "numpy"),
    "JaxToNumpy": ("jax.numpy", "numpy"),
    "JaxToTorch": ("jax.numpy", "torch"),
    "NumpyToTorch": ("numpy", "torch"),
}
SINGLE = [name for name in wrappers.__all__ if name not in ("vector", "AtariPreprocessing")]
VECTOR = wrappers.vector.__all__


class Toy(gym.Env):
    """Random observations. The reward follows the action."""

    def __init__(self, name, length=4):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 1000}
        self.observation_space = copy.deepcopy(SPACES.get(name, BOX))
        self.action_space = spaces.Box(-1, 1, (1,))
        self.render_mode, self.length = "rgb_array", length
        self.spec = gym.envs.registration.EnvSpec("Toy-v0", max_episode_steps=99)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.time = 0
        return self.observation_space.sample(), {"time": 0}

    def step(self, action):
        self.time += 1
        done, info = self.time >= self.length, {"time": self.time}
        return self.observation_space.sample(), float(action[0]), done, False, info

    def render(self):
        return np.full((16, 16, 3), self.time, np.uint8)


def plain(value):
    """A value with NumPy's arrays for any others, and without the seconds that an episode took."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items() if key not in ("t", "_t")}
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        return [plain(part) for part in value]
    return None if value is None else np.asarray(value).copy()


class Stack:
    """For use outside a wrapper: the last two observations, the action and the reward."""

    def __init__(self, space, actions):
        self.inner, self.actions = space, actions
        self.sensors = [VectorSensor().stack(2), VectorSensor("action"), VectorSensor("reward")]
        size = 2 * spaces.flatdim(space) + spaces.flatdim(actions) + 1
        self.space, self.flatten = spaces.Box(-np.inf, np.inf, (size,)), True

    def __call__(self, obs, action=None, reward=0):
        now, taken = spaces.flatten(self.inner, plain(obs)), np.zeros(spaces.flatdim(self.actions))
        if action is None:
            self.last = 0 * now
        else:
            taken = spaces.flatten(self.actions, plain(action))
        before, self.last = self.last, now
        return np.float32([*before, *now, *taken, float(reward)])


class Delay:
    """For use inside a wrapper: the observation before the last, in the same space."""

    def __init__(self, space, actions):
        self.space, self.flatten = space, False
        self.sensors = RawSensor().delay(1)
        if isinstance(space, spaces.Dict):
            self.sensors = [RawSensor(f"obs.{key}", name=key).delay(1) for key in space]

    def __call__(self, obs, action=None, reward=0):
        before, self.last = plain(obs) if action is None else self.last, plain(obs)
        return before


class Reference(gym.Wrapper):
    def __init__(self, env, kind):
        super().__init__(env)
        self.read = kind(env.observation_space, env.action_space)
        self.observation_space = self.read.space

    def reset(self, *, seed=None, options=None):
        obs, info = self.env.reset(seed=seed, options=options)
        self.over = False
        return self.read(obs), info

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        obs = self.read(obs) if self.over else self.read(obs, action, reward)
        self.over = terminated or truncated
        return obs, reward, terminated, truncated, info


class VectorReference(VectorWrapper):
    """It puts final observations into the list ``finals``, and only filler in the info."""

    def __init__(self, env, kind, inner_mode, mode):
        super().__init__(env)
        own = env.single_observation_space, env.single_action_space
        self.reads, self.modes = [kind(*own) for _ in range(env.num_envs)], (inner_mode, mode)
        self.single_observation_space = self.reads[0].space
        self.observation_space = batch_space(self.reads[0].space, env.num_envs)
        self.metadata = env.metadata | {"autoreset_mode": mode}
        self.rows, self.over = [None] * env.num_envs, np.zeros(env.num_envs, bool)

    def split(self, obs):
        return list(iterate(self.env.observation_space, plain(obs)))

    def join(self):
        space = self.single_observation_space
        return concatenate(space, self.rows, create_empty_array(space, self.num_envs))

    def reset(self, *, seed=None, options=None):
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        obs = self.split(self.env.reset(seed=seed, options=options and dict(options))[0])
        for row in np.flatnonzero(mask):
            self.rows[row], self.over[row] = self.reads[row](obs[row]), False
        return self.join(), {}

    def step(self, actions):
        obs, *results, info = self.env.step(actions)
        done, self.finals = plain(results[1]) | plain(results[2]), []
        for row, (read, own) in enumerate(zip(self.reads, self.split(obs), strict=True)):
            step = actions[row], results[0][row]
            if done[row] and self.modes == (SAME, SAME):
                self.finals.append(read(finals_of(info, done)[len(self.finals)], *step))
            fresh = done[row] if self.modes == (SAME, SAME) else self.over[row]
            self.rows[row] = read(own) if fresh else read(own, *step)
        self.over = done & (self.modes[1] == NEXT)
        if self.modes == (DISABLED, SAME) and done.any():
            self.finals = [self.rows[row] for row in np.flatnonzero(done)]
            self.reset(options={"reset_mask": done.copy()})
        info = {"final_obs": np.full(self.num_envs, None)} if self.finals else {}
        return self.join(), *results, info


def finals_of(info, done):
    rows = np.flatnonzero(done)
    return [info[i]["final_obs"] if isinstance(info, list) else info["final_obs"][i] for i in rows]


def convert(module, env, source, target):
    """An env whose arrays are of another library."""
    if source == target:
        return env
    return module.ArrayConversion(env, *map(importlib.import_module, (source, target)))


def apply(module, name, env, folder):
    """Gymnasium's wrapper about an env, and the library of the actions that it takes."""
    source, target = LIBRARIES.get(name, ("numpy", "numpy"))
    arguments = {"RecordVideo": (str(folder),), "ArrayConversion": (np, np)} | ARGUMENTS
    if name in LIBRARIES:
        pytest.importorskip("array_api_compat")
    library = pytest.importorskip(target)
    try:
        env = convert(module, env, "numpy", source)
        return getattr(module, name)(env, *arguments.get(name, ())), library
    except gym.error.DependencyNotInstalled as error:
        pytest.skip(str(error))


def check_single(name, outside, folder):
    def rollout(ours):
        def wrap(env, kind):
            read = kind(env.observation_space, env.action_space)
            if ours:
                return SensorObservation(env, read.sensors, flatten=read.flatten)
            return Reference(env, kind)

        env, library = apply(
            wrappers, name, Toy(name) if outside else wrap(Toy(name), Delay), folder
        )
        env = wrap(env, Stack) if outside else env
        env.action_space.seed(0)
        seen = [plain(env.reset(seed=1))]
        for _ in range(9):
            action = env.action_space.sample()
            results = env.step(library.asarray(action) if name in LIBRARIES else action)
            seen.append(plain((*results, env.render())))
            if (results[2] or results[3]) and name != "Autoreset":
                seen.append(plain(env.reset()))
        env.close()
        return seen

    np.testing.assert_equal(rollout(True), rollout(False))


def check_vector(name, outside, inner_mode, mode, folder):
    def rollout(ours):
        def wrap(env, kind):
            read = kind(env.single_observation_space, env.single_action_space)
            if not ours:
                return VectorReference(env, kind, inner_mode, mode)
            return vector.SensorObservation(
                env, read.sensors, flatten=read.flatten, autoreset_mode=mode
            )

        env = SyncVectorEnv(
            [lambda n=n: Toy(name, n) for n in (2, 3, 5)], autoreset_mode=inner_mode
        )
        env, library = apply(wrappers.vector, name, env if outside else wrap(env, Delay), folder)
        env = wrap(env, Stack) if outside else env
        env.action_space.seed(0)
        seen = [plain(env.reset(seed=1)[0])]
        for _ in range(9):
            *results, info = env.step(library.asarray(env.action_space.sample()))
            done = plain(results[2]) | plain(results[3])
            seen.append(plain(results))
            if mode == SAME and outside:
                seen.append(plain(finals_of(info, done) if ours else env.finals))
            if mode == DISABLED and done.any():
                seen.append(plain(env.reset(options={"reset_mask": done})[0]))
        env.close()
        return seen

    try:
        expected = rollout(False)
    except (AssertionError, BufferError, TypeError, ValueError) as error:
        if (name, mode if not outside else inner_mode) not in REFUSED:
            raise
        with pytest.raises(type(error)):
            rollout(True)
    else:
        np.testing.assert_equal(rollout(True), expected)


# The autoreset modes in which Gymnasium's own wrappers raise, with or without ours.
REFUSED = {
    *((name, SAME) for name in VECTOR if name.endswith("Observation")),
    *((name, SAME) for name in LIBRARIES),  # They cannot convert final_obs.
    ("NormalizeObservation", DISABLED),
}
places = pytest.mark.parametrize("outside", [False, True], ids=["ours inside", "ours outside"])


@places
@pytest.mark.parametrize("name", [name for name in SINGLE if "Jax" not in name])
def test_a_single_wrapper(name, outside, tmp_path):
    check_single(name, outside, tmp_path)


@places
@pytest.mark.parametrize(("inner_mode", "mode"), FORMS)
@pytest.mark.parametrize("name", [name for name in VECTOR if "Jax" not in name])
def test_a_vector_wrapper(name, outside, inner_mode, mode, tmp_path):
    check_vector(name, outside, inner_mode, mode, tmp_path)


def check_jax():
    for name in "JaxToNumpy", "JaxToTorch":
        for outside in False, True:
            check_single(name, outside, "")
            check_vector(name, outside, NEXT, NEXT, "")


def test_the_jax_wrappers():
    """They run in a process of their own, since a fork may hang once JAX has started."""
    if not all(map(importlib.util.find_spec, ("jax", "torch", "array_api_compat"))):
        pytest.skip("needs JAX and torch")
    code = f"from {__name__} import check_jax; check_jax()"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def test_atari_preprocessing_inside_ours():
    gym.register_envs(pytest.importorskip("ale_py"))

    def make():
        return wrappers.AtariPreprocessing(gym.make("ALE/Pong-v5", frameskip=1), screen_size=8)

    ours = SensorObservation(make(), Stack(BOX, BOX).sensors, flatten=True)
    seen = [
        [env.reset(seed=0), env.step(2), env.step(3)] for env in (ours, Reference(make(), Stack))
    ]
    np.testing.assert_equal(*seen)
