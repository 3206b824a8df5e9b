"""`Pipeline`: sensors for an env that is a function."""

import copy
import secrets
import sys
from numbers import Integral
from typing import Any

import array_api_compat
import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.devices import leaves
from sensorgym.core.portable import MOMENTS
from sensorgym.core.sensor_api import SpecAPI
from sensorgym.core.statistics import Statistics, StatisticsSource, is_empty
from sensorgym.core.suite import SensorSource, Suite
from sensorgym.functional import draws
from sensorgym.functional.library import Library, place_of
from sensorgym.functional.suite import PortableSuite, State
from sensorgym.sources.paths import PathError
from sensorgym.sources.step_inputs import StepInputs

_OWNER = "Pipeline"
_NO_ENV = "a Pipeline has no env. Pass what there is to read as info=, and give a path into that."


class Pipeline(SpecAPI):
    """Sensors for a batch of envs, as a pure function from one state to the next.

    It serves `VectorSensor`, `RawSensor`, `EnumSensor`, `ImageSensor`, `ConcatSensor` and every
    portable modifier, on the arrays of JAX or torch and on any device. `step` runs under
    ``jax.jit``, ``jax.lax.scan`` and ``torch.compile``.

    Args:
        sensors: One sensor, a list, or the path of a sensor file.
        observation_space: The Gymnasium space of one row of ``obs``.
        action_space: That of one row of ``action``.
        flatten: Whether to give one float32 vector for each row.
        corruption: Whether sensors add their random errors, such as noise.
        statistics: A file, a `Statistics` or its ``state_dict()``, for ``normalize``.
        learn_statistics: Whether ``normalize`` learns from the readings, as in training. If True,
            the statistics live in the state. If False, ``statistics`` is used unchanged.

    Attributes:
        observation_space: The space of one row of a reading.

    Examples:
        >>> import numpy as np
        >>> from sensorgym.functional import Pipeline
        >>> from sensorgym.sensors import VectorSensor
        >>> pipeline = Pipeline(VectorSensor(size=1).stack(2))
        >>> obs = np.array([[1.0], [2.0]])  # or an array of JAX or torch
        >>> state, reading = pipeline.step(pipeline.init(obs, seed=0), obs, True)
        >>> pipeline.step(state, obs + 10, np.array([False, True]))[1]
        array([[ 1., 11.],
               [ 0., 12.]], dtype=float32)
    """

    def __init__(
        self,
        sensors: SensorSource,
        observation_space: spaces.Space[Any] | None = None,
        action_space: spaces.Space[Any] | None = None,
        *,
        flatten: bool = False,
        corruption: bool = True,
        statistics: StatisticsSource | None = None,
        learn_statistics: bool = False,
    ) -> None:
        _check_space("observation_space", observation_space)
        _check_space("action_space", action_space)
        inputs = StepInputs(None, observation_space, action_space)
        inputs.refusals = dict.fromkeys(("env", "render"), _NO_ENV)
        inputs.refusals["scene"] = "spatial sensors run on NumPy alone, and not in a Pipeline"
        inputs.corruption = checks.flag(_OWNER, "corruption", corruption)
        self._suites = [suite := Suite(inputs, sensors, flatten)]
        self.observation_space = suite.observation_space
        suite.statistics.frozen = not checks.flag(_OWNER, "learn_statistics", learn_statistics)
        if statistics is not None:
            suite.statistics.load(statistics)
        self._portable: dict[Any, PortableSuite] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_portable": {}}

    def init(self, obs: Any, seed: Any = None) -> State:
        """The state before the first step. It takes no reading.

        Args:
            obs: A batch of observations. The state gets its rows, its library and its device.
            seed: A whole number or a JAX key, from which all random errors follow. Without one,
                each call makes one up, and under ``jax.jit`` only the first does.

        Raises:
            ValueError: A sensor or a modifier runs on NumPy alone, or statistics are missing.
        """
        like = next((it for it in leaves(obs) if array_api_compat.is_array_api_obj(it)), None)
        if like is None or not like.ndim:
            raise TypeError(
                f"{_OWNER}: obs must be an array with a row for each env, or a dict, tuple or "
                f"dataclass of them, found {checks.show(obs)}"
            )
        portable = self._on(like)
        library = portable.library
        keys = draws.first_keys(library.xp, _seed_words(library, seed), like.shape[0])
        if library.is_jax:  # The keys take on the way in which the rows are split among devices.
            keys += library.zeros(like.reshape(len(like), -1), [2], keys.dtype)
        state = portable.first_state(keys) | {"is_new": library.xp.ones((), dtype=library.xp.bool)}
        return _beside(like, state) if library.is_jax else state

    def step(
        self,
        state: State,
        obs: Any,
        began: Any,
        action: Any = None,
        reward: Any = None,
        info: Any = None,
    ) -> tuple[State, Any]:
        """The next state, and a reading for each row. It changes nothing, and waits for no device.

        Args:
            state: What `init` or the last step gave.
            obs: The env's observations.
            began: For each row or for all, whether ``obs`` is the first of an episode. At the first
                step after `init` it always is.
            action: The actions that led to ``obs``. A row that began reads zeros in their place,
                so with ``began=True`` they may be left out, unless that argument is traced.
            reward: The rewards for those actions, in the same way.
            info: Arrays in nested dicts or objects, for paths such as ``"info.fuel"``.
        """
        portable = self._on(state["keys"])
        xp, flags = portable.library.xp, _flags(portable.library, began, state["keys"])
        given = {"obs": obs, "action": action, "reward": reward, "info": info}

        def root(name: str) -> Any:
            if given[name] is not None:
                return given[name]
            if name in ("action", "reward") and (began is True or _all_true(xp, flags)):
                return ...
            hint = ". Rows that begin ignore it, so zeros will do" * (name in ("action", "reward"))
            raise PathError(f"step() was given no {name}={hint}")

        gathered = portable.gather(root, state)
        after, readings = portable.step(state, gathered, flags | state["is_new"])
        after["is_new"] = xp.zeros_like(state["is_new"])
        return after, portable.observation(readings, are_kept=False)

    def check(self, state: State) -> None:
        """Raise or warn, as a wrapper does, if a reading since `init` was NaN or did not fit.

        It waits for the device, so call it now and then, and outside a compiled function.
        """
        self._on(_keys_of(state)).report(state)

    def statistics(self, state: State, *, check: bool = True) -> Statistics:
        """A copy of the statistics that a step would use, to save, load or export.

        Args:
            state: It holds them, unless they are frozen.
            check: Whether to call `check` first. The statistics leave out a NaN in either case.
        """
        try:
            if check:
                self.check(state)
        except ValueError as error:
            error.add_note("To get the statistics all the same, pass check=False.")
            raise
        portable, statistics = self._on(_keys_of(state)), self._suites[0].statistics
        copies: dict[int, Any] = {}
        copied = copy.deepcopy(statistics, copies)
        for i, own in () if statistics.frozen else portable.normalizing.items():
            moments = copies[id(self._suites[0].stages[i].moments)]
            moments.table[:] = own.table_to_keep(state["stages"][i][MOMENTS])
        return copied

    def _on(self, like: Any) -> PortableSuite:
        """The suite for an array's library and device."""
        if (place := place_of(like)) in self._portable:
            return self._portable[place]
        statistics = self._suites[0].statistics
        if statistics.frozen and is_empty(statistics):
            raise ValueError(
                f"{_OWNER}: the normalised sensors {list(statistics)} have no statistics. To "
                "train, pass learn_statistics=True. To run a trained policy, pass those of its "
                "training as statistics=."
            )
        self._portable[place] = PortableSuite(self._suites[0], Library(like), statistics.frozen)
        return self._portable[place]


def _keys_of(state: State) -> Any:
    if state["keys"].ndim != 2:
        raise ValueError(
            f"{_OWNER}: expected the state of one run, found {state['keys'].shape[0]} in one. "
            "Take one out, as in jax.tree.map(lambda array: array[0], state)."
        )
    return state["keys"]


def _check_space(field: str, space: Any) -> None:
    if space is not None and not isinstance(space, spaces.Space):
        kind = f"{type(space).__module__}.{type(space).__name__}"
        raise TypeError(
            f"{_OWNER}: {field} must be a Gymnasium space, found a {kind}. gymnax converts its own "
            "with gymnax.environments.spaces.gymnax_space_to_gym_space."
        )


def _seed_words(library: Library, seed: Any) -> Any:
    """The high and the low 32 bits of a seed. A JAX key is such a pair."""
    xp = library.xp
    if seed is None or isinstance(seed, Integral):
        number = secrets.randbits(64) if seed is None else checks.count(_OWNER, "seed", seed, 0)
        words = np.array(divmod(number % 2**64, 2**32), np.uint32)
        return library.constant(words.view(np.int32))
    if library.is_jax and str(getattr(seed, "dtype", "")).startswith("key"):
        seed = sys.modules["jax"].random.key_data(seed)
    is_array = array_api_compat.is_array_api_obj(seed) and seed.shape in ((), (2,), (4,))
    if not (is_array and xp.isdtype((words := library.array(seed)).dtype, "integral")):
        raise TypeError(
            f"{_OWNER}: seed must be a whole number or one JAX key, found {checks.show(seed)}"
        )
    words = xp.astype(xp.reshape(words, (-1,)), xp.int32)
    return xp.concat([xp.zeros_like(words), words])[-2:]


def _beside(like: Any, state: State) -> State:
    """A JAX state on the device of an array, if that has been put on one."""
    jax = sys.modules["jax"]
    if isinstance(like, jax.core.Tracer) or not like.committed or len(like.devices()) > 1:
        return state
    placed: State = jax.device_put(state, like.device)
    return placed


def _flags(library: Library, began: Any, keys: Any) -> Any:
    """``began`` as a bool for each row."""
    xp, rows = library.xp, keys.shape[0]
    no_row = xp.zeros_like(keys[:, 0], dtype=xp.bool)
    if isinstance(began, bool):
        return ~no_row if began else no_row
    flags = xp.astype(library.array(began), xp.bool, copy=False)
    if flags.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(
            f"{_OWNER}: began must be one bool, or one for each of the {rows} rows, found shape "
            f"{tuple(flags.shape)}"
        )
    return no_row | xp.reshape(flags, (-1,))


def _all_true(xp: Any, flags: Any) -> bool:
    """Whether all flags are known to be set. It waits, and knows none that are traced."""
    try:
        return bool(xp.all(flags))
    except (TypeError, RuntimeError):
        return False
