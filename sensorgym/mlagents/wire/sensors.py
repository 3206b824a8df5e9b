"""Serialises all of an agent's sensors into the list of observations that Unity expects."""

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
        specs, sensors: A wrapper's specs and sensors, in the same order.
        png: Whether to compress the observations that PNG stores without loss.
        channels_first: Whether images have the shapes of Unity's package 3.0 and later.
        agents: How many agents share this encoder, which caches the stacked frames of each.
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
        stacks = dict(zip(specs, map(_frames_and_stride, sensors), strict=True))
        self._specs, self._encoders = specs, {}
        for name in unity_order(specs):
            spec, (frames, stride) = specs[name], stacks[name]
            as_png = png and _is_lossless_as_png(spec)
            self._encoders[name] = ObservationEncoder(
                name, spec, as_png, channels_first, frames, stride * agents
            )

    def encode(self, obs: Any, batch_shape: tuple[int, ...] = ()) -> list[tuple[bytes, ...]]:
        """The messages of each row of a batch. With ``batch_shape=()``, there is one row."""
        parts = split(self._specs, obs, convert=as_array)[0]
        columns = [
            encoder.encode_rows(parts[name], batch_shape)
            for name, encoder in self._encoders.items()
        ]
        return list(zip(*columns, strict=True))


def _frames_and_stride(sensor: Sensor) -> tuple[int, int]:
    """How many frames a sensor stacks, and at most how many steps lie between two of them."""
    frames = stride = 1
    while isinstance(sensor, Modifier):
        if isinstance(sensor, StackingSensor):
            frames, stride = frames * sensor.n, max(stride, sensor.stride)
        sensor = sensor.sensor
    return frames, stride


def _is_lossless_as_png(spec: ObservationSpec) -> bool:
    is_binary = not continuous_flags(spec).any() and spec.low.min() >= 0 and spec.high.max() <= 1
    return is_image(spec) and bool(spec.dtype == np.uint8 or is_binary)
