"""Finds the action mask of a step. `serve`, the recorder and `OnnxPolicy` all use this rule."""

from collections.abc import Mapping, Sequence
from typing import Any

from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym.core.modifier import Modifier
from sensorgym.core.splitting import split
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.arrays import as_array
from sensorgym.sensors import ObservationSpec, Sensor

MASK = "action_mask"  # PettingZoo's key for it, in an info or an observation


class MaskFinder:
    """Takes the mask that is given, or else the reading of the sensor named ``action_mask``.

    The arguments describe one agent. ``sensors``, if known, are in the order of ``specs``.
    """

    def __init__(
        self,
        actions: ActionSpec,
        specs: Mapping[str, ObservationSpec],
        sensors: Sequence[Sensor] = (),
    ) -> None:
        self._actions, self._specs = actions, specs
        self._is_modified = isinstance(dict(zip(specs, sensors, strict=False)).get(MASK), Modifier)

    def sensor_reading(self, obs: Any) -> Any:
        """The mask sensor's part of an observation or a batch, or None without that sensor."""
        return split(self._specs, obs, convert=as_array)[0][MASK] if MASK in self._specs else None

    def allowed(self, given: Any, reading: Any, batch_shape: tuple[int, ...] = ()) -> Array | None:
        """One bool per option, or None if there is no mask.

        ``given`` comes from the env's info or the caller, and ``reading`` from `sensor_reading`.
        """
        if not self._actions.branches or (given is None and reading is None):
            return None
        if given is not None:
            return self._actions.parse_mask(given, batch_shape)
        with naming(f"the sensor {MASK!r} is taken for the mask, unless you rename it"):
            if self._is_modified:
                raise ValueError("a modifier could allow what the env forbids, so it may have none")
            return self._actions.parse_mask(reading, batch_shape)
