"""What the single and the vector wrapper show of their suite."""

from typing import Any

from sensorgym.core.sensor_api import OneSuiteHolder
from sensorgym.core.suite import Suite
from sensorgym.sensors import ObservationSpec, Sensor
from sensorgym.wrappers.rendering import Rendering


class SuiteMembers(OneSuiteHolder):
    """The members `sensors`, `specs` and `render` of a wrapper that has one suite."""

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

    def render(self) -> Any:
        """What the env renders, with the sensors drawn if ``overlay`` is on."""
        return self._rendering.render()
