"""The settings of a sensor that have a slider, and the sensor that results from moving one."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sensorgym._base.descriptions import is_built_in
from sensorgym.core.modifier import Modifier, method_of
from sensorgym.core.sensor import name_of
from sensorgym.sensors import (
    ConcatSensor,
    FirstPersonSensor,
    LidarSensor,
    RayPerceptionSensor,
    Sensor,
    StackingSensor,
)
from sensorgym.sensors.first_person import WIDEST_DEGREES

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
_VIEW_WHOLE = {"fov_degrees": ("Field of View", 1, WIDEST_DEGREES)}
_HEIGHTS = {"eye_height": "Eye Height", "shape_height": "Shape Height"}
_LENGTHS = {
    "length": "Ray Length",
    "cell_size": "Cell Size",
    "view_size": "View Size",
    "max_distance": "Max Distance",
}
_SPACING = ("rays_per_direction", "max_degrees", "fov_degrees")  # Listed angles replace these.
_MOST_PATTERNS = 3  # In a dict of amounts, only this many patterns get a slider.


@dataclass(frozen=True)
class Setting:
    """A number that runs from ``least`` to ``most`` ticks of ``tick``.

    Attributes:
        owner: The method of the modifier that has the field, or None for the sensor itself.
        pattern: Its key if the field is a dict, or its index if the field is a tuple.
    """

    title: str
    owner: str | None
    field: str
    least: int
    most: int
    tick: float = 1
    pattern: str | int | None = None

    def value(self, ticks: int) -> float:
        """The value at a position of the slider."""
        return ticks if self.tick == 1 else float(f"{ticks * self.tick:.10g}")

    def read(self, sensor: Sensor) -> float:
        """The value that a sensor has. One that is not stacked has 1 frame."""
        for layer in _layers(sensor):
            if method_of(layer) == self.owner:
                found = getattr(layer, self.field)
                number: float = found if self.pattern is None else found[self.pattern]
                return number
        return 1

    def write(self, sensor: Sensor, value: float) -> Sensor:
        """The sensor with another value."""
        if all(method_of(layer) != self.owner for layer in _layers(sensor)):
            return sensor if value == 1 else sensor.stack(int(value))
        if isinstance(sensor, Modifier) and method_of(sensor) != self.owner:
            return dataclasses.replace(sensor, sensor=self.write(sensor.sensor, value))
        change: dict[str, Any] = {self.field: value}
        own = vars(sensor)
        if isinstance(self.pattern, int):
            parts = enumerate(own[self.field])
            change[self.field] = [value if i == self.pattern else part for i, part in parts]
        elif self.pattern is not None:
            change[self.field] = {**own[self.field], self.pattern: value}
        elif self.owner == "delay" and own.get("at_most") is not None:  # One end pushes the other.
            ends = {"steps": min(own["steps"], value), "at_most": max(own["at_most"], value)}
            change = ends | change
        changed = dataclasses.replace(sensor, **change)
        is_idle = isinstance(changed, StackingSensor) and changed == changed.sensor.stack(1)
        return _layers(changed)[1] if is_idle else changed


def settings(sensor: Sensor) -> list[Setting]:
    """The sliders for a sensor. Their ranges hold the values that it has."""
    layers = _layers(sensor)
    base, found = layers[-1], []
    has_rays = isinstance(base, RayPerceptionSensor | LidarSensor)
    own = vars(base) if is_built_in(base) else {}
    is_view = isinstance(base, FirstPersonSensor)
    for field, (title, least, most) in (_WHOLE | _VIEW_WHOLE if is_view else _WHOLE).items():
        if own.get(field) is not None and not (own.get("angles_degrees") and field in _SPACING):
            found.append(Setting(title, None, field, least, max(most, math.ceil(own[field]))))
    for field, title in _LENGTHS.items():
        if isinstance(own.get(field), tuple):
            for i, (way, side) in enumerate(zip(("Ahead", "Across"), own[field], strict=True)):
                setting = _scaled(f"{title} {way}", None, field, 1, 3 * side)
                found.append(dataclasses.replace(setting, pattern=i))
        elif field in own:
            found.append(_scaled(title, None, field, 1, 3 * own[field]))
    if has_rays:
        most_radius = max(own["length"] / 10, 2 * own["radius"])
        found.append(_scaled("Ray Radius", None, "radius", 0, most_radius))
    for field, title in _HEIGHTS.items():  # Only if it is set, since a 3-D scene refuses it.
        if field in own and own[field] != getattr(FirstPersonSensor, field):
            found.append(_scaled(title, None, field, 1, 3 * own[field]))
    found += _mount(own)
    methods = {
        method_of(layer): vars(layer) for layer in layers[::-1] if isinstance(layer, Modifier)
    }
    frames = max(50, methods.get("stack", {}).get("n", 1))
    found.append(
        Setting(f"Stacked {'Raycasts' if has_rays else 'Frames'}", "stack", "n", 1, frames)
    )
    return [*found, *_corruptions(methods), *_timings(methods)]


def _mount(own: Mapping[str, Any]) -> Iterator[Setting]:
    """The sliders for what a sensor has set of its offset and its direction."""
    if any(offset := own.get("offset", ())):
        for i, way in enumerate(("Ahead", "Left", "Up")[: len(offset)]):
            setting = _scaled(f"Offset {way}", None, "offset", 0, 3 * max(map(abs, offset)))
            yield dataclasses.replace(setting, least=-setting.most, pattern=i)
    if degrees := own.get("direction_degrees"):
        most = max(180, math.ceil(abs(degrees)))
        yield Setting("Direction", None, "direction_degrees", -most, most)


def _corruptions(methods: Mapping[str | None, Mapping[str, Any]]) -> Iterator[Setting]:
    for method, field in (("noise", "std"), ("bias", "std"), ("dropout", "p")):
        amount = methods[method][field] if method in methods else {}
        entries = list(amount.items()) if isinstance(amount, Mapping) else [(None, amount)]
        for pattern, number in entries[:_MOST_PATTERNS]:
            title = f"{method.title()} {pattern or ''}".strip()
            most = 1 if method == "dropout" else 10 * number or 0.2
            yield dataclasses.replace(_scaled(title, method, field, 0, most), pattern=pattern)


def _timings(methods: Mapping[str | None, Mapping[str, Any]]) -> Iterator[Setting]:
    if delay := methods.get("delay"):
        at_most = delay.get("at_most")
        most = max(20, at_most or delay["steps"])
        yield Setting("Delay", "delay", "steps", 1 if at_most is None else 0, most)
        if at_most is not None:
            yield Setting("Delay At Most", "delay", "at_most", 0, most)
    if every := methods.get("every"):
        yield Setting("Read Every", "every", "steps", 1, max(20, every["steps"]))


def places(sensors: Sequence[Sensor], outer: Place = ()) -> Iterator[tuple[Place, Sensor]]:
    """Each sensor that can be edited, those inside a `ConcatSensor` too."""
    for sensor in sensors:
        place, base = (*outer, name_of(sensor)), _layers(sensor)[-1]
        yield place, sensor
        if isinstance(base, ConcatSensor):
            yield from places(base.sensors, place)


def replaced(sensors: Sequence[Sensor], place: Place, new: Sensor) -> list[Sensor]:
    """The sensors, with another in one place."""
    return [_replaced(old, place[1:], new) if name_of(old) == place[0] else old for old in sensors]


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
