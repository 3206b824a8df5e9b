"""`SyncStatistics`."""

import copy
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from sensorgym._base.extras import require
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.warnings import NoMatchWarning, SensorWarning
from sensorgym.sensors import Statistics
from sensorgym.sensors.holder import SuiteHolder
from sensorgym.wrappers.chain import find_layer

require("stable_baselines3", "sb3")
if TYPE_CHECKING:
    BaseCallback = object
    VecEnv = object
else:
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import VecEnv

_FEW = 4  # readings of one env: as many as a few resets give


class SyncStatistics(BaseCallback):
    """A callback that merges the statistics of the training envs, counting each reading once.

    It passes them back to those envs, and on to the evaluation env and the file, at the start,
    after each rollout and at the end. As the child of an event, such as ``EvalCallback``'s
    ``callback_on_new_best``, it does so at each event.

    Args:
        eval_env: A ``VecEnv`` or an env with the same sensors. Its statistics are frozen.
        path: The file to save them in. It is never read: to resume training, load it first.
    """

    model: Any
    parent: Any
    training_env: Any

    def __init__(self, eval_env: Any = None, path: FilePath | None = None) -> None:
        super().__init__()
        self._eval_env, self._path = eval_env, None if path is None else Path(path)
        if isinstance(eval_env, gym.Env):
            self._eval_env = find_layer(eval_env, SuiteHolder) or eval_env
        if eval_env is not None:
            _check_sensors("eval_env", self._eval_env)

    def _init_callback(self) -> None:
        _check_sensors("the training env", self.training_env)
        workers = _statistics_of(self.training_env)
        if not list(workers[0]):
            warnings.warn(
                "SyncStatistics does nothing: no sensor of the training env has .normalize()",
                NoMatchWarning,
                stacklevel=2,
            )
        if (env := self._eval_env) is not None:
            theirs = _statistics_of(env)
            is_same = getattr(env, "unwrapped", env) is self.training_env.unwrapped
            if is_same or set(theirs) & set(workers):
                raise ValueError(
                    "SyncStatistics: eval_env gets frozen statistics, so it must be an env of its "
                    "own, found the training env"
                )
            copy.deepcopy(theirs[0]).merge(workers[0])  # Check the layout here, not in a worker.
        if self.model._n_updates and _is_fresh(workers[0], rows=workers.count(workers[0])):
            problem = (
                "SyncStatistics: the model has been trained, but the envs' statistics are new. "
                "To resume, first call env_method('load_statistics', path, frozen=False)."
            )
            if self._path and self._path.exists():
                raise ValueError(f"{problem} To start anew, give a path other than {self._path}.")
            warnings.warn(problem, SensorWarning, stacklevel=2)
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)

    def _on_step(self) -> bool:
        if self.parent is not None:
            self._sync()
        return True

    def _sync(self) -> None:
        workers = _statistics_of(self.training_env)
        total, frozen = workers[0], [own.frozen for own in workers]
        total.merge(*workers, only_new=True)
        for state in set(frozen):
            rows = [row for row, own in enumerate(frozen) if own == state]
            self.training_env.env_method("load_statistics", total, state, indices=rows)
        if isinstance(self._eval_env, SuiteHolder):
            self._eval_env.load_statistics(total)
        elif self._eval_env is not None:
            self._eval_env.env_method("load_statistics", total)
        if self._path:
            total.save(self._path)

    _on_training_start = _on_rollout_end = _on_training_end = _sync


def _check_sensors(what: str, env: Any) -> None:
    is_vec_env = isinstance(env, VecEnv)
    if not (env.has_attr("load_statistics") if is_vec_env else isinstance(env, SuiteHolder)):
        raise TypeError(
            f"SyncStatistics: {what} must be wrapped in SensorObservation, or be a VecEnv of such "
            f"envs, found a {type(env).__name__} that is not"
        )


def _is_fresh(statistics: Statistics, rows: int) -> bool:
    """Whether statistics that ``rows`` envs share have seen only the readings of a few resets."""
    counts = [statistics[name].count for name in statistics]
    # An entity list counts each of its entities.
    readings = [count.max() / (len(count) if count.ndim == 2 else 1) for count in counts]
    return 0 < max(readings, default=0) <= _FEW * rows


def _statistics_of(env: Any) -> list[Statistics]:
    """The statistics of each sub-env. Those that come from other processes are copies."""
    return [env.statistics] if isinstance(env, SuiteHolder) else list(env.get_attr("statistics"))
