"""All of an agent's sensors, as the list of observations that Unity takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sensorgym.core.modifier import Modifier
from sensorgym.core.spec import continuous_flags, is_image
from sensorgym.core.splitting import split
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.arrays import as_array, unity_order
from sensorgym.mlagents.wire.observations import ObservationEncoder
from sensorgym.sensors import ObservationSpec, Sensor, StackingSensor


class SensorsEncoder:
    """Serialises observations, with the sensors in Unity's order.

    Args:
        specs: A wrapper's specs.
        sensors: Its sensors, in the same order.
        png: Whether to compress what PNG holds exactly.
        channels_first: Whether images have the shapes of Unity's package 3.0 and later.
        agents: How many agents share it. It remembers the PNGs of the stacked frames of each.
    """

    def __init__(
        self,
        specs: Mapping[str, ObservationSpec],
        sensors: Sequence[Sensor],
        png: bool,
        channels_first: bool = True,
        agents: int = 1,
    ) -> None:
        limits.check("a record", len(specs), limits.SENSORS, "observations")
        stacks = dict(zip(specs, map(_stack_of, sensors), strict=True))
        self._specs, self._encoders = specs, {}
        for name in unity_order(specs):
            spec, (frames, stride) = specs[name], stacks[name]
            self._encoders[name] = ObservationEncoder(
                name, spec, png and _suits_png(spec), channels_first, frames, stride * agents
            )

    def encode(self, obs: Any, lead: tuple[int, ...] = ()) -> list[tuple[bytes, ...]]:
        """The observations of each row of a batch with this leading axis, or of the only row."""
        parts = split(self._specs, obs, convert=as_array)[0]
        columns = [own.encode_rows(parts[name], lead) for name, own in self._encoders.items()]
        return list(zip(*columns, strict=True))


def _stack_of(sensor: Sensor) -> tuple[int, int]:
    """How many frames a sensor stacks, and at most how many steps lie between two of them."""
    frames = stride = 1
    while isinstance(sensor, Modifier):
        if isinstance(sensor, StackingSensor):
            frames, stride = frames * sensor.n, max(stride, sensor.stride)
        sensor = sensor.sensor
    return frames, stride


def _suits_png(spec: ObservationSpec) -> bool:
    flags = not continuous_flags(spec).any() and spec.low.min() >= 0 and spec.high.max() <= 1
    return is_image(spec) and bool(spec.dtype == np.uint8 or flags)
