"""The settings of a sensor that have a slider, and the sensor that results from moving one."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sensorgym.sensors import ConcatSensor, LidarSensor, RayPerceptionSensor, Sensor, StackingSensor
from sensorgym.sensors.base import Modifier

Place: TypeAlias = tuple[str, ...]
"""A sensor's name, after those of the `ConcatSensor`s that it is in."""

# For each field: its title, least value and greatest value. A length has no range of its own.
_WHOLE = {
    "rays_per_direction": ("Rays Per Direction", 0, 50),
    "rays": ("Rays", 1, 360),
    "max_degrees": ("Max Ray Degrees", 0, 180),
    "fov_degrees": ("Field of View", 1, 360),
    "rows": ("Rows", 1, 51),
    "columns": ("Columns", 1, 51),
    "width": ("Width", 1, 256),
    "height": ("Height", 1, 256),
    "max_entities": ("Max Entities", 1, 64),
}
_LENGTHS = {
    "length": "Ray Length",
    "cell_size": "Cell Size",
    "view_size": "View Size",
    "max_distance": "Max Distance",
}


@dataclass(frozen=True)
class Setting:
    """A number that runs from ``least`` to ``most`` ticks of ``tick``.

    Attributes:
        owner: The method of the modifier that has the field, or None for the sensor itself.
    """

    title: str
    owner: str | None
    field: str
    least: int
    most: int
    tick: float = 1

    def value(self, ticks: int) -> float:
        """The value at a position of the slider."""
        return ticks if self.tick == 1 else float(f"{ticks * self.tick:.10g}")

    def read(self, sensor: Sensor) -> float:
        """The value that a sensor has. One that is not stacked has 1 frame."""
        for layer in _layers(sensor):
            if getattr(layer, "_method", None) == self.owner:
                found: float = getattr(layer, self.field)
                return found
        return 1

    def write(self, sensor: Sensor, value: float) -> Sensor:
        """The sensor with another value."""
        if all(getattr(layer, "_method", None) != self.owner for layer in _layers(sensor)):
            return sensor if value == 1 else sensor.stack(int(value))
        if isinstance(sensor, Modifier) and sensor._method != self.owner:
            return dataclasses.replace(sensor, sensor=self.write(sensor.sensor, value))
        change: dict[str, Any] = {self.field: value}
        changed = dataclasses.replace(sensor, **change)
        is_idle = isinstance(changed, StackingSensor) and changed == changed.sensor.stack(1)
        return _layers(changed)[1] if is_idle else changed


def settings(sensor: Sensor) -> list[Setting]:
    """The sliders for a sensor. Their ranges hold the values that it has."""
    layers = _layers(sensor)
    base, found = layers[-1], []
    has_rays = isinstance(base, RayPerceptionSensor | LidarSensor)
    own = vars(base) if type(base).__module__.startswith("sensorgym.") else {}
    for field, (title, least, most) in _WHOLE.items():
        if own.get(field) is not None:
            found.append(Setting(title, None, field, least, max(most, math.ceil(own[field]))))
    for field, title in _LENGTHS.items():
        if field in own:
            found.append(_scaled(title, None, field, 1, 3 * own[field]))
    if has_rays:
        most_radius = max(own["length"] / 10, 2 * own["radius"])
        found.append(_scaled("Ray Radius", None, "radius", 0, most_radius))
    methods = {layer._method: vars(layer) for layer in layers[::-1] if isinstance(layer, Modifier)}
    frames = max(50, methods.get("stack", {}).get("n", 1))
    found.append(
        Setting(f"Stacked {'Raycasts' if has_rays else 'Frames'}", "stack", "n", 1, frames)
    )
    if "noise" in methods:
        found.append(_scaled("Noise", "noise", "std", 0, 10 * methods["noise"]["std"] or 0.2))
    for method, title in (("delay", "Delay"), ("every", "Read Every")):
        if method in methods:
            found.append(Setting(title, method, "steps", 1, max(20, methods[method]["steps"])))
    return found


def places(sensors: Sequence[Sensor], outer: Place = ()) -> Iterator[tuple[Place, Sensor]]:
    """Each sensor that can be edited, those inside a `ConcatSensor` too."""
    for sensor in sensors:
        place, base = (*outer, sensor._name), _layers(sensor)[-1]
        yield place, sensor
        if isinstance(base, ConcatSensor):
            yield from places(base.sensors, place)


def replaced(sensors: Sequence[Sensor], place: Place, new: Sensor) -> list[Sensor]:
    """The sensors, with another in one place."""
    return [_replaced(old, place[1:], new) if old._name == place[0] else old for old in sensors]


def _replaced(sensor: Any, inner: Place, new: Sensor) -> Any:
    if not inner:
        return new
    if isinstance(sensor, Modifier):
        return dataclasses.replace(sensor, sensor=_replaced(sensor.sensor, inner, new))
    return dataclasses.replace(sensor, sensors=replaced(sensor.sensors, inner, new))


def _layers(sensor: Sensor) -> list[Sensor]:
    """A sensor's modifiers, outermost first, and then the sensor that measures."""
    return [sensor, *_layers(sensor.sensor)] if isinstance(sensor, Modifier) else [sensor]


def _scaled(title: str, owner: str | None, field: str, least: int, most: float) -> Setting:
    """A setting with 20 to 200 round steps."""
    tick = 10.0 ** math.floor(math.log10(most / 20))
    return Setting(title, owner, field, least, math.ceil(most / tick), tick)
