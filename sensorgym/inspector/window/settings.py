"""Which settings of a sensor get a slider, and how moving a slider changes the sensor."""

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

SensorPath: TypeAlias = tuple[str, ...]  # The names of any enclosing ConcatSensors, then its own.

# For each field: its title, minimum and maximum. A length's range depends on its current value.
_INTEGERS = {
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
_FIRST_PERSON_INTEGERS = {"fov_degrees": ("Field of View", 1, WIDEST_DEGREES)}
_HEIGHTS = {"eye_height": "Eye Height", "shape_height": "Shape Height"}
_LENGTHS = {
    "length": "Ray Length",
    "cell_size": "Cell Size",
    "view_size": "View Size",
    "max_distance": "Max Distance",
}
_ERRORS = {
    ("noise", "std"): "Noise",
    ("noise", "uniform"): "Uniform Noise",
    ("noise", "relative"): "Relative Noise",
    ("bias", "std"): "Bias",
    ("bias", "mean"): "Mean Bias",
    ("dropout", "p"): "Dropout",
}
_SPACING = ("rays_per_direction", "max_degrees", "fov_degrees")  # Listed angles replace these.
_MAX_PATTERNS = 3  # In a dict of amounts, only this many patterns get a slider.


@dataclass(frozen=True)
class Setting:
    """One slider. Its position runs from ``least`` to ``most``, and is multiplied by ``tick``.

    Attributes:
        modifier: The modifier that has the field, such as "noise", or None for the sensor itself.
        pattern: Its key if the field is a dict, or its index if the field is a tuple.
    """

    title: str
    modifier: str | None
    field: str
    least: int
    most: int
    tick: float = 1
    pattern: str | int | None = None

    def value(self, ticks: int) -> float:
        """The value at a position of the slider."""
        return ticks if self.tick == 1 else float(f"{ticks * self.tick:.10g}")

    def read(self, sensor: Sensor) -> float:
        """The sensor's current value. A sensor that is not stacked counts as 1 frame."""
        for layer in _layers(sensor):
            if method_of(layer) == self.modifier:
                found = getattr(layer, self.field)
                number: float = found if self.pattern is None else found[self.pattern]
                return number
        return 1

    def write(self, sensor: Sensor, value: float) -> Sensor:
        """A copy of the sensor with this value."""
        if all(method_of(layer) != self.modifier for layer in _layers(sensor)):
            return sensor if value == 1 else sensor.stack(int(value))
        if isinstance(sensor, Modifier) and method_of(sensor) != self.modifier:
            return dataclasses.replace(sensor, sensor=self.write(sensor.sensor, value))
        change: dict[str, Any] = {self.field: value}
        fields = vars(sensor)
        if isinstance(self.pattern, int):
            parts = enumerate(fields[self.field])
            change[self.field] = [value if i == self.pattern else part for i, part in parts]
        elif self.pattern is not None:
            change[self.field] = {**fields[self.field], self.pattern: value}
        elif self.modifier == "delay" and fields.get("at_most") is not None:  # Keep them in order.
            ends = {"steps": min(fields["steps"], value), "at_most": max(fields["at_most"], value)}
            change = ends | change
        changed = dataclasses.replace(sensor, **change)
        is_stack_of_one = isinstance(changed, StackingSensor) and changed == changed.sensor.stack(1)
        return _layers(changed)[1] if is_stack_of_one else changed


def settings(sensor: Sensor) -> list[Setting]:
    """The sliders for a sensor. Each range includes the sensor's current value."""
    layers = _layers(sensor)
    base, found = layers[-1], []
    has_rays = isinstance(base, RayPerceptionSensor | LidarSensor)
    fields = vars(base) if is_built_in(base) else {}
    is_view = isinstance(base, FirstPersonSensor)
    integers = _INTEGERS | _FIRST_PERSON_INTEGERS if is_view else _INTEGERS
    hidden = _SPACING if fields.get("angles_degrees") else ()
    for field, (title, least, most) in integers.items():
        if fields.get(field) is not None and field not in hidden:
            found.append(Setting(title, None, field, least, max(most, math.ceil(fields[field]))))
    for field, title in _LENGTHS.items():
        if isinstance(fields.get(field), tuple):
            for i, (axis, side) in enumerate(zip(("Ahead", "Across"), fields[field], strict=True)):
                setting = _slider(f"{title} {axis}", None, field, 1, 3 * side)
                found.append(dataclasses.replace(setting, pattern=i))
        elif field in fields:
            found.append(_slider(title, None, field, 1, 3 * fields[field]))
    if has_rays:
        most_radius = max(fields["length"] / 10, 2 * fields["radius"])
        found.append(_slider("Ray Radius", None, "radius", 0, most_radius))
    for field, title in _HEIGHTS.items():  # Only if it is set, since a 3-D scene refuses it.
        if field in fields and fields[field] != getattr(FirstPersonSensor, field):
            found.append(_slider(title, None, field, 1, 3 * fields[field]))
    found += _mount_settings(fields)
    modifiers = {
        method_of(layer): vars(layer) for layer in layers[::-1] if isinstance(layer, Modifier)
    }
    frames = max(50, modifiers.get("stack", {}).get("n", 1))
    found.append(
        Setting(f"Stacked {'Raycasts' if has_rays else 'Frames'}", "stack", "n", 1, frames)
    )
    return [*found, *_noise_settings(modifiers), *_timing_settings(modifiers)]


def _mount_settings(fields: Mapping[str, Any]) -> Iterator[Setting]:
    """Sliders for a sensor's offset and direction, if it has set them."""
    if any(offset := fields.get("offset", ())):
        for i, axis in enumerate(("Ahead", "Left", "Up")[: len(offset)]):
            setting = _slider(f"Offset {axis}", None, "offset", 0, 3 * max(map(abs, offset)))
            yield dataclasses.replace(setting, least=-setting.most, pattern=i)
    if degrees := fields.get("direction_degrees"):
        most = max(180, math.ceil(abs(degrees)))
        yield Setting("Direction", None, "direction_degrees", -most, most)


def _noise_settings(modifiers: Mapping[str | None, Mapping[str, Any]]) -> Iterator[Setting]:
    for (method, field), name in _ERRORS.items():
        amount = modifiers[method][field] if method in modifiers else {}
        if amount == 0 and field not in ("std", "p"):  # The others get a slider if they are set.
            continue
        amount = dict(enumerate(amount)) if isinstance(amount, tuple) else amount
        entries = list(amount.items()) if isinstance(amount, Mapping) else [(None, amount)]
        for pattern, number in entries[:_MAX_PATTERNS]:
            title = name if pattern is None else f"{name} {pattern}"
            most = 1 if method == "dropout" else 10 * abs(number) or 0.2
            slider = _slider(title, method, field, 0, most)
            least = -slider.most if field == "mean" else 0
            yield dataclasses.replace(slider, least=least, pattern=pattern)


def _timing_settings(modifiers: Mapping[str | None, Mapping[str, Any]]) -> Iterator[Setting]:
    if delay := modifiers.get("delay"):
        at_most = delay.get("at_most")
        most = max(20, at_most or delay["steps"])
        yield Setting("Delay", "delay", "steps", 1 if at_most is None else 0, most)
        if at_most is not None:
            yield Setting("Delay At Most", "delay", "at_most", 0, most)
    if every := modifiers.get("every"):
        yield Setting("Read Every", "every", "steps", 1, max(20, every["steps"]))


def walk(sensors: Sequence[Sensor], outer: SensorPath = ()) -> Iterator[tuple[SensorPath, Sensor]]:
    """Each sensor with its path, including the sensors inside a `ConcatSensor`."""
    for sensor in sensors:
        path, base = (*outer, name_of(sensor)), _layers(sensor)[-1]
        yield path, sensor
        if isinstance(base, ConcatSensor):
            yield from walk(base.sensors, path)


def replace_at_path(sensors: Sequence[Sensor], path: SensorPath, new: Sensor) -> list[Sensor]:
    """The sensors, with the one at this path replaced."""
    return [_replaced(old, path[1:], new) if name_of(old) == path[0] else old for old in sensors]


def _replaced(sensor: Any, inner: SensorPath, new: Sensor) -> Any:
    if not inner:
        return new
    if isinstance(sensor, Modifier):
        return dataclasses.replace(sensor, sensor=_replaced(sensor.sensor, inner, new))
    return dataclasses.replace(sensor, sensors=replace_at_path(sensor.sensors, inner, new))


def _layers(sensor: Sensor) -> list[Sensor]:
    """A sensor's modifiers, outermost first, and then the sensor that measures."""
    return [sensor, *_layers(sensor.sensor)] if isinstance(sensor, Modifier) else [sensor]


def _slider(title: str, modifier: str | None, field: str, least: int, most: float) -> Setting:
    """A slider with 20 to 200 positions, whose tick is a power of ten."""
    tick = 10.0 ** math.floor(math.log10(most / 20))
    return Setting(title, modifier, field, least, math.ceil(most / tick), tick)
