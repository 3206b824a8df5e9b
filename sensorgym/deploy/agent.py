"""`Agent`: plays the file that `export` wrote."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

import sensorgym.sensors  # noqa: F401  It registers the sensors that a file may name.
from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.onnx_sessions import open_session
from sensorgym._base.safe_writes import FilePath
from sensorgym._jit import sparing_numba
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.suite import ResetNeededError, SensorSource
from sensorgym.core.world_access import SceneSource
from sensorgym.core.writer import WriteError, numbers
from sensorgym.deploy import agent_file
from sensorgym.deploy.agent_file import ACTION, IS_FIRST, MASK, MEMORY_IN, MEMORY_OUT
from sensorgym.deploy.masks import find_mask
from sensorgym.deploy.measuring import Measurer
from sensorgym.deploy.readings import OWNER, Readings
from sensorgym.sources.paths import Step


class Agent:
    """A trained agent, from the file that `export` wrote. Measurements go in, and actions come out.

    It measures whatever ``readings`` leaves out: in a game that is all, and on a robot nothing. A
    call that raises leaves it as it was. It needs the extra ``onnx``, and no torch.

    Args:
        path: The file.
        env: The game or the env to measure. It is any object that the ``env.`` paths fit.
        scene: An adapter or a `Scene`, for a game that names its things differently from the env
            of the training. An adapter must have the same tags.
        sensors: The sensors that a file cannot hold, such as your own, or others in place of the
            file's. They go by name, and their specs must match. Their modifiers are ignored.
        missing: By an input's name, the value that every NaN in its readings stands for.
        agent: Which of a game's several agents it plays. By default it is the exported one.

    Attributes:
        inputs: The spec of each measurement, by name. It has the shape, units and labels.
        action_space: The space of the actions.
        dt: The seconds from one step to the next in training, or None if the env had no ``dt``.

    Raises:
        ValueError: The file is damaged, is of a later version, or is not from `export`.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        env: Any = None,
        scene: SceneSource = None,
        sensors: SensorSource = None,
        missing: Mapping[str, float] | None = None,
        agent: Any = None,
    ) -> None:
        with checks.naming(path):
            manifest, self._data = agent_file.read(path)
            self._session = open_session(self._data)
        if not (agent is None or manifest.agent is None or agent in manifest.team):
            raise ValueError(
                f"{OWNER}: agent must be one of the exported team, {checks.show(manifest.team)}, "
                f"found {checks.show(agent)}"
            )
        self._manifest, self._env = manifest, env
        self.inputs: dict[str, ObservationSpec] = {
            name: it.spec for name, it in manifest.inputs.items()
        }
        self.action_space, self.dt = manifest.action_space, manifest.dt
        self._readings = Readings(manifest.inputs, missing)
        agent = manifest.agent if agent is None else agent
        self._measurer = Measurer(manifest, env, scene, sensors, agent)
        self._memory: Array | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _session=open_session(state["_data"]))

    def reset(
        self, obs: Any = None, *, info: Any = None, readings: Mapping[str, Any] | None = None
    ) -> Any:
        """Begin an episode, and return its first action. The arguments are as for `step`.

        A reading raises here if it has a NaN that ``missing`` gives no value, or if all its numbers
        are out of range, as they are in the wrong units.
        """
        memory = np.zeros((1, self._manifest.memory_size), np.float32)
        return self._act(Step(obs=obs, info=info), readings, memory, began=True)

    def step(
        self,
        obs: Any = None,
        *,
        reward: Any = 0,
        info: Any = None,
        readings: Mapping[str, Any] | None = None,
        action: Any = None,
    ) -> Any:
        """Advance time by one step, and return the action; without a policy, the observation.

        Args:
            obs: The env's own observation, if a sensor reads that.
            reward: The reward for the last action, if a sensor reads that.
            info: The env's info, if a sensor reads that.
            readings: Measurements by the name of their input. Each is an array in the shape and
                units of its spec, or a dict by label. Infinity is the bound, and a value out of
                range is clipped, with one warning. NaN is the value of ``missing``; without one it
                keeps the last value for up to 5 steps in a row, and then raises.
            action: What was really done, if that differs from the last action that it gave.
        """
        if self._memory is None:
            raise ResetNeededError("call reset() before step()")
        manifest, memory = self._manifest, self._memory.copy()
        last = memory[0, : manifest.action_size]
        if action is not None and self.action_space is not None:
            last[:] = self._checked_action(action)
        elif action is None and manifest.reads_action and manifest.output != ACTION:
            raise ValueError(
                f"{OWNER}: a sensor reads the action, and there is no policy. Pass it."
            )
        if action is None and self.action_space is not None:
            action = self._as_action(last)
        step = Step(obs=obs, action=action, reward=reward, info=info)
        return self._act(step, readings, memory, began=False)

    def _act(self, step: Step, readings: Any, memory: Array, began: bool) -> Any:
        manifest = self._manifest
        with sparing_numba():
            given = self._readings.check(readings, began)
        left_out = [name for name in manifest.measurements if name not in given]
        with self._measurer.measuring(left_out, step, began) as measured:
            feeds = given | measured | {IS_FIRST: np.array([began]), MEMORY_IN: memory}
            if manifest.is_masked and MASK not in given:
                feeds[MASK] = find_mask(manifest, self._env, step, feeds)
            result, memory = self._session.run([manifest.output, MEMORY_OUT], feeds)
            if not np.isfinite(result).all():
                raise ValueError(
                    f"{OWNER}: the {manifest.output} must be finite, found {result[0]}. A modifier "
                    "or the policy cannot take these readings."
                )
            if np.isnan(memory).any():
                planes = [text for text in manifest.sensors.values() if ".one_hot(" in text]
                raise ValueError(
                    f"{OWNER}: a modifier or the policy cannot take these readings, and has left "
                    "NaN in the memory."
                    + "".join(f" {text} takes whole numbers from 0 to n - 1." for text in planes)
                )
        self._readings.keep(measured)
        self._memory = memory
        return self._as_action(result[0]) if manifest.output == ACTION else result[0]

    def _as_action(self, values: Array) -> Any:
        space: Any = self.action_space
        action = values.astype(space.dtype).reshape(space.shape)
        return int(action) if isinstance(space, spaces.Discrete) else action

    def _checked_action(self, action: Any) -> Array:
        space: Any = self.action_space
        try:
            values = numbers(action).ravel()
            fits: Any = values.size == self._manifest.action_size and np.isfinite(values).all()
        except WriteError:
            fits = False
        if fits and not isinstance(space, spaces.Box):  # An env may take more than its Box.
            fits = (values % 1 == 0).all() and self._as_action(values) in space
        if not fits:
            raise ValueError(f"{OWNER}: action must be of {space}, found {checks.show(action)}")
        return values
