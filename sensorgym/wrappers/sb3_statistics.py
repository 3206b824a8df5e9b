"""`SyncStatistics`."""

import copy
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from sensorgym._base.extras import require
from sensorgym._base.layers import find_layer
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.warnings import NoMatchWarning
from sensorgym.core.sensor_api import SensorAPI
from sensorgym.sensors import Statistics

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
        path: The file to save them in. It is never read: to resume training, load it first. An
            existing file belongs to an earlier model. It is kept until training ends, a best model
            is saved, or the parent callback fires. Until then, the run writes
            ``NAME.running.json``.
    """

    model: Any
    parent: Any
    training_env: Any
    locals: dict[str, Any]

    def __init__(self, eval_env: Any = None, path: FilePath | None = None) -> None:
        super().__init__()
        self._eval_env, self._path = eval_env, None if path is None else Path(path)
        self._keeps_file = False  # whether the file at `path` is still an earlier model's
        self._updates = 0  # of the model, at the start
        self._best: dict[Any, float] = {}  # each EvalCallback's best return at the start
        if isinstance(eval_env, gym.Env):
            self._eval_env = find_layer(eval_env, SensorAPI) or eval_env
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
            raise ValueError(
                "SyncStatistics: the model has been trained, but the envs' statistics are new. To "
                "resume, first call env_method('load_statistics', path, frozen=False)."
            )
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._keeps_file = self._path.exists()

    def _on_training_start(self) -> None:
        self._updates = self.model._n_updates
        savers = (it for it in _callbacks(self.locals.get("callback")) if _saves_best(it))
        self._best = {saver: saver.best_mean_reward for saver in savers}
        self._sync()

    def _on_step(self) -> bool:
        if self.parent is not None or self._has_saved_model():
            self._keeps_file, self._best = False, {}
            self._sync()
        return True

    def _on_training_end(self) -> None:
        model = self.model  # A run that is stopped before its first update has no new policy.
        if model._n_updates > self._updates or model.num_timesteps >= model._total_timesteps:
            self._keeps_file = False
        self._sync()

    def _has_saved_model(self) -> bool:
        """Whether an ``EvalCallback`` has just saved the first best model of this run."""
        return any(saver.best_mean_reward != best for saver, best in self._best.items())

    def _sync(self) -> None:
        workers = _statistics_of(self.training_env)
        total, frozen = workers[0], [own.frozen for own in workers]
        total.merge(*workers)
        total.load(total)  # Like the workers', it now holds nothing new.
        for state in set(frozen):
            rows = [row for row, own in enumerate(frozen) if own == state]
            self.training_env.env_method("load_statistics", total, state, indices=rows)
        if isinstance(self._eval_env, SensorAPI):
            self._eval_env.load_statistics(total)
        elif self._eval_env is not None:
            self._eval_env.env_method("load_statistics", total)
        if path := self._path:
            beside = path.with_name(f"{path.stem}.running{path.suffix}")
            total.save(beside if self._keeps_file else path)
            if not self._keeps_file:
                beside.unlink(missing_ok=True)

    _on_rollout_end = _sync


def _callbacks(callback: Any) -> Iterator[Any]:
    """A callback, and those that it lists."""
    yield callback
    for inner in getattr(callback, "callbacks", ()):
        yield from _callbacks(inner)


def _saves_best(callback: Any) -> bool:
    return getattr(callback, "best_model_save_path", None) is not None


def _check_sensors(what: str, env: Any) -> None:
    is_vec_env = isinstance(env, VecEnv)
    if not (env.has_attr("load_statistics") if is_vec_env else isinstance(env, SensorAPI)):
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
    return [env.statistics] if isinstance(env, SensorAPI) else list(env.get_attr("statistics"))
