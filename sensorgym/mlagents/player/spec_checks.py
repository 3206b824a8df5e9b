"""Finds the sensors that the trainer would refuse, before connecting to it."""

from collections.abc import Iterable, Mapping

from sensorgym.core.spec import ENTITIES, is_image
from sensorgym.mlagents.wire.arrays import oriented_shape
from sensorgym.sensors import ObservationSpec

# The trainer's encoders for images, with the shortest side that each takes.
MIN_IMAGE_SIDE = {"nature_cnn": 36, "simple": 20, "resnet": 15, "match3": 5, "fully_connected": 1}


def choose_encoder(specs: Iterable[ObservationSpec]) -> str:
    """The trainer's default encoder if it takes all the images, or else a light one that does."""
    side = min((_shortest_side(spec) for spec in specs if is_image(spec)), default=20)
    return next(it for it in ("simple", "match3", "fully_connected") if MIN_IMAGE_SIDE[it] <= side)


def check_specs(specs: Mapping[str, ObservationSpec], encoder: str) -> None:
    """Raise for a sensor that the trainer has no network for."""
    for name, spec in specs.items():
        rank, properties = len(spec.shape), spec.dimension_properties
        if is_image(spec) or (rank == 3 and not any(properties)):
            if _shortest_side(spec) < MIN_IMAGE_SIDE[encoder]:
                other = choose_encoder(specs.values()) if is_image(spec) else "fully_connected"
                raise ValueError(
                    f"sensor {name!r}: the trainer's encoder {encoder!r} needs sides of at least "
                    f"{MIN_IMAGE_SIDE[encoder]}, found shape {spec.shape}. Make the sensor larger, "
                    f"or set vis_encode_type: {other} in the trainer's network_settings, and pass "
                    f"encoder={other!r} (on the command line, --encoder {other})."
                )
        elif properties != ENTITIES and not (rank == 1 and properties[0] <= 1):
            raise ValueError(
                f"sensor {name!r}: the trainer takes vectors, entity lists and images, found shape "
                f"{spec.shape} with the dimension properties {tuple(map(int, properties))}. Make "
                "it a vector: read it with a VectorSensor, or put it in a ConcatSensor (on the "
                "command line, with --sensors FILE)."
            )


def _shortest_side(spec: ObservationSpec) -> int:
    return min(oriented_shape(spec, channels_first=True)[1:])
