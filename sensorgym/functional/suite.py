"""`PortableSuite`: a whole suite as a pure function."""

from collections.abc import Callable
from typing import Any, TypeAlias

from sensorgym.core.flat import divisor_of, end_to_end
from sensorgym.core.portable import MOMENTS
from sensorgym.core.sensor import measures
from sensorgym.core.suite import Suite
from sensorgym.functional import draws
from sensorgym.functional.library import Library
from sensorgym.functional.stages import Measuring, Modifying, Rows
from sensorgym.sensors import ConcatSensor, StackingSensor

State: TypeAlias = dict[str, Any]
"""Nested dicts, lists and tuples of arrays, which JAX and torch take as a tree."""


class PortableSuite:
    """The stages of a suite, on one library and device. It changes neither the suite nor a state.

    A state has ``"keys"`` for the random numbers, and for each stage an entry in ``"stages"``, with
    what it remembers, and one in ``"checks"``.

    Args:
        has_fixed_moments: Whether to use the statistics that the suite has now, and not a state's.

    Attributes:
        library: The library and the device.
        normalizing: The modifiers that have moments, by their place among the stages.
    """

    def __init__(self, suite: Suite, library: Library, has_fixed_moments: bool = False) -> None:
        self.library, self._form = library, suite.form
        self._stages = [
            Measuring(stage, library)
            if measures(stage.sensor)
            else Modifying(stage, library, has_fixed_moments)
            for stage in suite.stages
        ]
        place = {stage: i for i, stage in enumerate(suite.stages)}
        self._inner = [[place[inner] for inner in stage.inner] for stage in suite.stages]
        self._outputs = {name: place[stage] for name, stage in suite.outputs.items()}
        self._flat_parts = [(spec.size, divisor_of(spec)) for spec in suite.specs.values()]
        # These join their parts into a new array, which no state shares.
        self._are_joined = [type(it) in (StackingSensor, ConcatSensor) for it in suite.sensors]
        self.normalizing = {
            i: own
            for i, own in enumerate(self._stages)
            if isinstance(own, Modifying) and suite.stages[i].moments
        }

    def first_state(self, keys: Any) -> State:
        """The state before any step, with the suite's statistics. ``keys`` has a pair a row."""
        stages = [it.first_state(keys) if isinstance(it, Modifying) else {} for it in self._stages]
        for i, own in self.normalizing.items():
            stages[i][MOMENTS] = own.table_to_lend()
        return {"keys": keys, "stages": stages, "checks": self.nothing_found()}

    def gather(self, roots: Callable[[str], Any], state: State) -> list[Any]:
        """The arrays that the sensors read. ``roots`` gives ``obs`` and the like, by name."""
        keys = state["keys"]
        return [it.gather(roots, keys) if isinstance(it, Measuring) else () for it in self._stages]

    def step(
        self, state: State, gathered: list[Any], began: Any, advancing: Any = None
    ) -> tuple[State, list[Any]]:
        """The next state, and each sensor's readings, which may share memory with that state.

        Args:
            gathered: What `gather` gave.
            began: For each row, whether its episode begins.
            advancing: For each row, False if it is on hold. Its readings then mean nothing.
        """
        keys, drawing = draws.next_keys(state["keys"])
        if advancing is not None:
            keys = self.library.xp.where(advancing[:, None], keys, state["keys"])
        rows = Rows(began, advancing, drawing)
        readings: list[Any] = []
        stages, checks = list(state["stages"]), [dict(found) for found in state["checks"]]
        for i, stage in enumerate(self._stages):
            if isinstance(stage, Measuring):
                reading = stage.step(gathered[i], rows, checks[i])
            else:
                inner = [readings[j] for j in self._inner[i]]
                stages[i], reading = stage.advance(stages[i], inner, rows, checks[i])
            readings.append(reading)
        after = {"keys": keys, "stages": stages, "checks": checks}
        return after, [readings[i] for i in self._outputs.values()]

    def observation(self, readings: list[Any], are_kept: bool) -> Any:
        """The sensors' readings as an observation of the suite's space, for a user to change.

        Args:
            are_kept: Whether the caller goes on using these readings.
        """
        xp = self.library.xp
        if self._form == "flat":
            return end_to_end(xp, readings, self._flat_parts)
        fresh = [
            xp.astype(it, it.dtype, copy=not self.library.is_jax and (are_kept or not is_joined))
            for it, is_joined in zip(readings, self._are_joined, strict=True)
        ]
        if self._form == "box":
            return fresh[0]
        by_name = dict(zip(self._outputs, fresh, strict=True))
        return {name: by_name[name] for name in sorted(by_name)}

    def nothing_found(self) -> list[Any]:
        """The ``"checks"`` of a state that has seen no reading."""
        return [stage.checks.nothing() for stage in self._stages]

    def report(self, state: State) -> None:
        """Raise or warn of what the checks of a state have found. It waits for the device."""
        for i, stage in enumerate(self._stages if self.library.has_values else ()):
            stage.checks.report(state["checks"][i])
            if i in self.normalizing:
                self.normalizing[i].check_table(state["stages"][i][MOMENTS])
