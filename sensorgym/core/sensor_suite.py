"""`SensorSuite`: sensors for one observer, without Gymnasium's env loop."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import spaces

from sensorgym.core.sensor_api import SensorAPI
from sensorgym.core.statistics import StatisticsSource
from sensorgym.core.suite import SensorSource, Suite
from sensorgym.core.supplied import Supply
from sensorgym.core.world_access import SceneSource
from sensorgym.sources.step_inputs import StepInputs


class SensorSuite(SensorAPI):
    """Sensors for one observer, without Gymnasium's env loop.

    A deployed policy gets the same preprocessing from it as it got in training. After an error in
    `step` or `reset`, `step` and `read` raise RuntimeError until the next `reset`.

    Args:
        sensors: One sensor, a list, or the path of a sensor file.
        observation_space: The space of what is passed as ``obs``; by default the env's.
        action_space: The space of what is passed as ``action``; by default the env's.
        env: Any object, for ``env.`` paths and the attribute ``scene``.
        flatten: Whether to give one float32 vector.
        scene: A `Scene` or an adapter, in place of ``env.scene``.
        corruption: Whether sensors add their random errors, such as noise. By default all do,
            except those that are supplied, whose readings have real errors.
        statistics: A file, a `Statistics` or its ``state_dict()``, for ``normalize``.
        learn_statistics: Whether ``normalize`` learns from the readings, as in training.
        supplied: The names of the sensors whose measurements come as ``readings``. They need no
            env and no scene. One inside a `ConcatSensor` may be named as ``"concat.lidar"``.
        keep_delays: Needed where a supplied sensor has a ``delay`` of one step or more: False if
            that imitates a latency which the real sensor has, True to apply it, or the names of
            the sensors that keep theirs.
        missing: By a supplied sensor's name, the value that every NaN in its readings stands for.

    Attributes:
        observation_space: The space of the observations that it gives.

    Examples:
        >>> from sensorgym.sensors import LidarSensor, SensorSuite
        >>> suite = SensorSuite(LidarSensor(3, length=8).scale(8), supplied=["lidar"])
        >>> obs = suite.reset(readings={"lidar": [0.25, 0.5, float("inf")]})
        >>> suite.explain(obs)
        {'lidar.ahead': 2.0, 'lidar.left120': 4.0, 'lidar.right120': 8.0}
    """

    def __init__(
        self,
        sensors: SensorSource,
        observation_space: spaces.Space[Any] | None = None,
        action_space: spaces.Space[Any] | None = None,
        *,
        env: Any = None,
        flatten: bool = False,
        scene: SceneSource = None,
        corruption: bool | None = None,
        statistics: StatisticsSource | None = None,
        learn_statistics: bool = False,
        supplied: Sequence[str] = (),
        keep_delays: bool | Sequence[str] | None = None,
        missing: Mapping[str, float] | None = None,
    ) -> None:
        self._supply = Supply(supplied, keep_delays, missing)
        inputs = StepInputs(env, observation_space, action_space)
        self._suite = Suite(inputs, sensors, flatten, scene, self._supply)
        if corruption is None and not any(stage.is_supplied for stage in self._suite.stages):
            corruption = True
        self._set_suites([self._suite], corruption, statistics, learn_statistics)
        self.observation_space = self._suite.observation_space

    def reset(
        self,
        obs: Any = None,
        info: Any = None,
        *,
        seed: int | None = None,
        readings: Mapping[str, Any] | None = None,
    ) -> Any:
        """Begin an episode, and return its first observation. ``seed`` seeds the noise.

        ``readings`` is as for `step`. A reading raises here if it has a NaN that ``missing`` gives
        no value, or if all its numbers are out of range, as they are in the wrong units.
        """
        self._require_statistics()
        self._supply.take(readings, began=True)
        return self._suite.reset(obs, info, seed)

    def step(
        self,
        obs: Any = None,
        action: Any = None,
        reward: Any = 0.0,
        info: Any = None,
        *,
        readings: Mapping[str, Any] | None = None,
        done: bool = False,
    ) -> Any:
        """Advance time by one step, and return the observation.

        ``done`` says that this step ends the episode. The game may then have removed the observer,
        whose sensors keep their readings.

        ``readings`` has the measurement of each supplied sensor, in the shape and units of its
        spec before any modifier. Infinity is the bound, and a value out of range is clipped, with
        one warning. NaN is the value of ``missing``; without one it keeps the last value for up to
        5 steps in a row, and then raises. After readings are refused, the suite is as it was, and
        the episode can go on.
        """
        self._supply.take(readings, began=False)
        return self._suite.step(obs, action, reward, info, done)

    def read(self) -> Any:
        """The last observation again, in fresh arrays. Time does not advance."""
        return self._suite.current()
