"""`SensorAPI`: the members that all wrappers and `SensorSuite` have in common."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sensorgym._base import checks
from sensorgym.core.describe import describe
from sensorgym.core.flat import flat_labels, slices
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.splitting import explain
from sensorgym.core.statistics import Statistics, StatisticsSource, is_empty
from sensorgym.core.statistics_matching import OF_STATE
from sensorgym.core.suite import Suite


class SpecAPI:
    """What users see of the sensors and their specs."""

    _suites: Sequence[Suite]

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """The sensors, in list order."""
        return self._suites[0].sensors

    @property
    def specs(self) -> dict[str, ObservationSpec]:
        """Each sensor's `ObservationSpec`, by name, in list order."""
        return dict(self._suites[0].specs)

    @cached_property
    def flat_labels(self) -> tuple[str, ...]:
        """A unique name for each element of the vector that ``flatten=True`` gives.

        It is the key of `explain`, then the indices on any other axes: ``camera.red[3, 40]``.
        """
        return flat_labels(self._suites[0].specs)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Each sensor's slice of the vector that ``flatten=True`` gives."""
        return slices(self._suites[0].specs)

    def describe(self, *, labels: bool = False) -> str:
        """Each sensor's shape, bounds and structure, in a few lines of text.

        Args:
            labels: Whether to list every label instead of the structure.
        """
        return describe(self._suites[0].specs, labels)

    def explain(self, obs: Any) -> dict[str, Any]:
        """An observation as ``"sensor.label"`` → value.

        The value is a number for one vector, and an array for an image's channel, an entity
        list's column or a batch.
        """
        return explain(self._suites[0].specs, obs, self._suites[0].form)


class SensorAPI(SpecAPI):
    """What users see of a suite. A PettingZoo wrapper has a suite for each team, and its state."""

    _statistics: Statistics
    _state: Suite | None = None

    def _set_suites(
        self,
        suites: Sequence[Suite],
        corruption: bool | None,
        statistics: StatisticsSource | None,
        learn_statistics: bool,
    ) -> None:
        """Take the suites, and the arguments that every wrapper has."""
        self._suites, self.corruption = suites, corruption
        if len(named := named_suites(self)) == 1:
            self._statistics = suites[0].statistics
        else:
            self._statistics = Statistics(
                {
                    prefix + name: stage
                    for prefix, suite in named
                    for name, stage in suite.outputs.items()
                }
            )
        learns = checks.flag(type(self).__name__, "learn_statistics", learn_statistics)
        self._statistics.frozen = not learns
        if statistics is not None:
            self._statistics.load(statistics)

    def _require_statistics(self) -> None:
        """Refuse to reset while normalised sensors have no statistics, and learn none."""
        if self._statistics.frozen and is_empty(self._statistics):
            raise ValueError(
                f"{type(self).__name__}: the normalised sensors {list(self._statistics)} have no "
                "statistics. To train, pass learn_statistics=True, or set statistics.frozen = "
                "False. To run a trained policy, pass those of its training as statistics=, or "
                "call load_statistics()."
            )

    @property
    def statistics(self) -> Statistics:
        """The running statistics of the sensors that are normalised.

        Assigning to it loads a copy. The copy is frozen, unless the source is a `Statistics` that
        is not frozen.
        """
        return self._statistics

    @statistics.setter
    def statistics(self, source: StatisticsSource) -> None:
        self.load_statistics(source, source.frozen if isinstance(source, Statistics) else True)

    def load_statistics(
        self, source: StatisticsSource, frozen: bool = True, *, agent: Any = None
    ) -> None:
        """Take a copy of the statistics in a file, a `Statistics` or a ``state_dict()``.

        It reaches workers through Stable-Baselines3's ``env_method`` and Gymnasium's ``call``.

        Args:
            source: Statistics of the same normalised sensors, and perhaps of more. Others raise,
                and change nothing.
            frozen: Whether they stay as they are. Pass False to go on training.
            agent: If several teams' statistics fit, the first agent of the team that you want.
        """
        frozen = checks.flag("load_statistics", "frozen", frozen)
        self._statistics.load(source, agent=agent)
        self._statistics.frozen = frozen

    @property
    def corruption(self) -> bool | None:
        """Whether sensors add their random errors, such as noise. Turn it off for a clean run.

        In a `SensorSuite` it may be None, which adds them only to the sensors that are not
        supplied.
        """
        return self._suites[0].inputs.corruption

    @corruption.setter
    def corruption(self, value: bool | None) -> None:
        if value is not None:
            value = checks.flag(type(self).__name__, "corruption", value)
        for _, suite in named_suites(self):
            suite.inputs.corruption = value


def suites_of(api: SensorAPI) -> Sequence[Suite]:
    """The suites of an object's observers."""
    return api._suites


def state_of(api: SensorAPI) -> Suite | None:
    """The suite of an object's ``state=``, if it has one."""
    return api._state


def named_suites(api: SensorAPI) -> list[tuple[str, Suite]]:
    """Every suite of an object, with a prefix that tells its sensors' names from the others'."""
    suites, state = api._suites, api._state
    named = [(f"{it.inputs.roster.agents[0]}/" if len(suites) > 1 else "", it) for it in suites]
    return named if state is None else [*named, (OF_STATE, state)]
