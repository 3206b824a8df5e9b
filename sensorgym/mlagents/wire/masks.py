"""Where an action mask comes from. Serving, recording and playback all follow this one rule."""

from collections.abc import Mapping, Sequence
from typing import Any

from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym.core.modifier import Modifier
from sensorgym.core.splitting import split
from sensorgym.mlagents.wire.actions import Actions
from sensorgym.mlagents.wire.arrays import as_array
from sensorgym.sensors import ObservationSpec, Sensor

MASK = "action_mask"  # PettingZoo's key for it, in an info or an observation


class Masks:
    """Finds the mask of a step: the one that is given, or else the sensor of that name.

    Args:
        actions: One agent's actions. Those without discrete options have no mask.
        specs: Its specs.
        sensors: Its sensors, in the same order, where they are known.
    """

    def __init__(
        self, actions: Actions, specs: Mapping[str, ObservationSpec], sensors: Sequence[Sensor] = ()
    ) -> None:
        self._actions, self._specs = actions, specs
        self._is_modified = isinstance(dict(zip(specs, sensors, strict=False)).get(MASK), Modifier)

    def reading(self, obs: Any) -> Any:
        """What the mask's sensor reads in an observation or a batch; None if there is none."""
        return split(self._specs, obs, convert=as_array)[0][MASK] if MASK in self._specs else None

    def allowed(self, given: Any, reading: Any, lead: tuple[int, ...] = ()) -> Array | None:
        """A bool for each option, or None if there is no mask.

        Args:
            given: The mask from the env's info or from the caller, or None.
            reading: What `reading` gave.
            lead: The leading axis of a batch.
        """
        if not self._actions.branches or (given is None and reading is None):
            return None
        if given is not None:
            return self._actions.allowed(given, lead)
        with naming(f"the sensor {MASK!r} is taken for the mask, unless you rename it"):
            if self._is_modified:
                raise ValueError("a modifier could allow what the env forbids, so it may have none")
            return self._actions.allowed(reading, lead)
