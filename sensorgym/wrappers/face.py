"""What the single and the vector wrapper show of their suite."""

from typing import Any

from sensorgym.sensors import ObservationSpec, Sensor, Statistics
from sensorgym.sensors.suite import Suite
from sensorgym.wrappers.rendering import Rendering


class SuiteFace:
    _suite: Suite
    _rendering: Rendering

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """The sensors, in list order."""
        return self._suite.sensors

    @property
    def specs(self) -> dict[str, ObservationSpec]:
        """Each sensor's spec, by name, in list order."""
        return dict(self._suite.specs)

    @property
    def statistics(self) -> Statistics:
        """The running statistics of the sensors that are normalised."""
        return self._suite.statistics

    def describe(self) -> str:
        """Each sensor's shape, bounds and labels, as text."""
        return self._suite.describe()

    def explain(self, obs: Any) -> dict[str, Any]:
        """An observation as ``"sensor.label"`` → value.

        The value is a number for one vector, and an array for an image's channel, an entity
        list's column or a batch.
        """
        return self._suite.explain(obs)

    def render(self) -> Any:
        """What the env renders, with the sensors drawn if ``overlay`` is on."""
        return self._rendering.render()
