"""`Sensor`: the base of all sensors, with the modifiers that chain on it."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import Description, import_class
from sensorgym._base.yielding import yielding
from sensorgym.core.overlay import Overlay
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.writer import ObservationWriter
from sensorgym.sources.paths import Step

Amount: TypeAlias = float | Mapping[str, float] | Sequence[float] | Array


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Sensor(Description, abstract=True):
    """A description of what to observe: immutable, equal by value, and holding no env.

    For a sensor of your own, subclass this and define `spec` and `write`. Give it settings as
    the fields of a ``@dataclass(frozen=True)``; lists and arrays among them become tuples. See
    `BatchSensor` for one that serves all observers in one call.

    In the modifiers, a *pattern* is a label in which ``*`` stands for any text. An *amount* is a
    number for all continuous elements, a list with a number for each label, or a dict from pattern
    to number, in which the first match wins.

    Args:
        name: The key in the observation. Each kind of sensor has a default.
        goal: Whether the spec has the goal-signal observation type.

    Examples:
        >>> from sensorgym.sensors import ObservationSpec, Sensor, SensorSuite
        >>> class Fuel(Sensor):
        ...     def spec(self):
        ...         return ObservationSpec.vector(1, low=0, high=1, labels=["fuel"])
        ...
        ...     def write(self, step, writer):
        ...         writer.add(step.info["fuel"] / 100)
        >>> suite = SensorSuite(Fuel().stack(2))
        >>> suite.reset(info={"fuel": 50})
        array([0. , 0.5], dtype=float32)
        >>> suite.step(info={"fuel": 25})
        array([0.5 , 0.25], dtype=float32)
    """

    _importable: ClassVar[bool] = True
    _modifiers: ClassVar[dict[str, type["Sensor"]]] = {}  # the built-in ones, by method
    _is_modifier: ClassVar[bool] = False
    _least_size = 1  # A lower bound on the number of elements, known from the settings alone.

    name: str | None = None
    goal: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("name", self._checked_name())
        self._check(checks.flag, "goal")

    def _checked_name(self) -> str:
        name = self._name
        if not isinstance(name, str) or not name or "." in name or "/" in name:
            raise ValueError(
                f"{type(self).__name__}: name must be a string that is not empty and holds no "
                f"'.' or '/', found {name!r}"
            )
        return name

    def spec(self) -> ObservationSpec:
        """In a custom sensor, return the spec of its reading.

        A built-in sensor's spec depends on the env, so it is in the wrapper's ``specs``.
        """
        raise NotImplementedError(
            f"{self._owner} has no spec() of its own. A custom sensor must define it; that of a "
            "built-in sensor depends on the env, and is in the wrapper's specs."
        )

    def write(self, step: Step, writer: ObservationWriter) -> None:
        """In a custom sensor, fill ``writer`` for one observer. It is called once a step."""
        raise NotImplementedError(f"{self._owner} must define write(step, writer)")

    def draw_overlay(self, overlay: Overlay, values: Array) -> None:
        """Draw one observer's reading, which has the shape of the spec."""

    def stack(self, n: int, padding: str = "zero", stride: int = 1) -> "Sensor":
        """Join the last ``n`` frames, oldest first. See `StackingSensor`."""
        return self._modified("stack", n=n, padding=padding, stride=stride)

    def delay(self, steps: int, *, at_most: int | None = None, jitter: bool = False) -> "Sensor":
        """Give the reading of ``steps`` steps ago, and the episode's first one until then.

        With ``at_most``, the delay is drawn once an episode, from ``steps`` to ``at_most``, both
        included. ``steps`` may then be 0. With ``jitter`` it is drawn at every step, but a reading
        is never older than the one that was given last.
        """
        return self._modified("delay", steps=steps, at_most=at_most, jitter=jitter)

    def every(self, steps: int) -> "Sensor":
        """Take a reading at reset and every ``steps`` steps after it, and hold it in between."""
        return self._modified("every", steps=steps)

    def noise(self, std: Amount = 0, *, uniform: Amount = 0, relative: Amount = 0) -> "Sensor":
        """Add noise to the continuous elements, and clip it to the bounds.

        Absent entities get none, and nor does a ray that hit nothing. The noise follows from
        ``reset(seed)``, and takes nothing from the env's generator.

        Args:
            std: The standard deviation of Gaussian noise, in the observation's units.
            uniform: The most that evenly spread noise adds or takes away.
            relative: The standard deviation of Gaussian noise, as a fraction of the value.
        """
        return self._modified("noise", std=std, uniform=uniform, relative=relative)

    @yielding
    def bias(self, std: Amount = 0, *, mean: Amount = 0) -> "Sensor":
        """Like `noise`, but each element's Gaussian error is drawn once an episode.

        ``mean`` is the offset that a real sensor is known to have. It is not applied to supplied
        readings, or in an exported agent. A shift by `scale` is.
        """
        return self._modified("bias", std=std, mean=mean)

    @yielding
    def dropout(self, p: Amount, fill: Amount | str = 0) -> "Sensor":
        """At each step, replace each continuous element by ``fill`` with probability ``p``.

        The bounds widen to hold ``fill``. With ``"last"``, an element keeps its last value, and an
        episode's first reading is whole. Absent entities stay zero.
        """
        return self._modified("dropout", p=p, fill=fill)

    @yielding
    def select(self, *patterns: str) -> "Sensor":
        """Keep the elements, columns or channels whose labels match, in the order of the patterns.

        An entity list keeps its ``present`` column, as the first.
        """
        return self._modified("select", patterns=patterns)

    @yielding
    def drop(self, *patterns: str) -> "Sensor":
        """Leave out the elements, columns or channels whose labels match.

        An entity list keeps its ``present`` column.
        """
        return self._modified("drop", patterns=patterns)

    @yielding
    def one_hot(self, n: int) -> "Sensor":
        """Give whole numbers from 0 to ``n`` − 1 as one-hots on a new last axis, as float32.

        A board of rows × columns becomes a picture with ``n`` channels, and so does a picture that
        has one channel. Any other number raises.
        """
        return self._modified("one_hot", n=n)

    @yielding
    def scale(self, factor: Amount, shift: Amount = 0) -> "Sensor":
        """Give x × ``factor`` + ``shift`` for each continuous element, as float32."""
        return self._modified("scale", factor=factor, shift=shift)

    @yielding
    def clip(self, low: Amount | None = None, high: Amount | None = None) -> "Sensor":
        """Clip each continuous element to the range from ``low`` to ``high``, with no warning.

        None leaves that side open.
        """
        return self._modified("clip", low=low, high=high)

    @yielding
    def map(
        self, function: Callable[[Array], Any], spec: ObservationSpec | None = None
    ) -> "Sensor":
        """Apply ``function`` to the readings. A sensor file cannot hold this modifier.

        Args:
            function: Takes and returns an array whose first axis has a row for each observer.
                Without ``spec``, whole numbers come as float32.
            spec: The spec of a row of the result. By default it has the sensor's shape and labels,
                and is float32 and unbounded. Entities then keep their ``present`` flags, and absent
                ones stay zero. With a spec, the flags that the function returns decide.
        """
        return self._modified("map", function=function, spec=spec)

    def normalize(self) -> "Sensor":
        """Give each continuous element a mean of 0 and a variance of 1, and stop it at ±10.

        The wrapper or suite needs ``learn_statistics=True`` to train, or the ``statistics=`` of an
        earlier training. See `Statistics`.
        """
        return self._modified("normalize")

    def _modified(self, method: str, **settings: Any) -> "Sensor":
        return self._modifiers[method]._from_settings({"sensor": self, **settings})

    def _check_size(self, size: int) -> None:
        """Refuse too large an observation while nothing has been allocated for it."""
        checks.elements(self._owner, size)
        self._set("_least_size", size)

    @property
    def _inner_sensors(self) -> tuple["Sensor", ...]:
        """The sensors among its settings: that of a modifier, or those of a `ConcatSensor`."""
        return ()

    def _default_name(self) -> str:
        words = type(self).__name__.removesuffix("Sensor") or "Sensor"
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", words).lower()

    @property
    def _name(self) -> str:
        return self._default_name() if self.name is None else self.name

    @property
    def _owner(self) -> str:
        return f"{type(self).__name__} {self._name!r}"

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        name = settings.pop("name", self._name)
        return settings if name == self._default_name() else settings | {"name": name}

    def _check_subclass(self) -> None:
        self._checked_name()  # A subclass may have its own __post_init__.
        for cls in type(self).__mro__[:-1]:
            if "__init__" in vars(cls) and "__dataclass_fields__" not in vars(cls):
                raise TypeError(
                    f"{self._owner} must be equal by value. Give it its settings as the fields "
                    "of a @dataclass(frozen=True), and no __init__."
                )

    def _record(self) -> Any:
        self._check_subclass()
        return super()._record()

    @classmethod
    def _from_record(cls, record: Any) -> "Sensor":
        if not isinstance(record, Mapping):
            return super()._from_record(record)
        settings = dict(record)
        modifiers = settings.pop("modifiers", [])
        sensor = super()._from_record(settings)
        for modifier in checks.items(sensor._owner, "modifiers", modifiers, "dicts"):
            if not isinstance(modifier, Mapping) or not isinstance(
                modifier.get("type"), str | type
            ):
                raise TypeError(
                    f"{sensor._owner}: each modifier must be a dict with its 'type', "
                    f"found {checks.show(modifier)}"
                )
            options = dict(modifier)
            method = options.pop("type")
            kind: Any = cls._modifiers.get(method)
            if isinstance(method, type) or ":" in method:
                kind = import_class(sensor._owner, "a modifier's type", method, Sensor)
            if kind is None or not kind._is_modifier:
                hint = checks.closest(method, cls._modifiers)
                raise ValueError(f"{sensor._owner}: there is no modifier {method!r}.{hint}")
            sensor = kind._from_settings(options | {"sensor": sensor})
        return sensor


def name_of(sensor: Sensor) -> str:
    """A sensor's key in the observation."""
    return sensor._name


def measures(sensor: Sensor) -> bool:
    """Whether a sensor takes its own readings, as no modifier or `ConcatSensor` does."""
    return not sensor._inner_sensors


def chains_of(sensors: Sequence[Sensor], around: Sequence[Sensor] = ()) -> Iterator[list[Sensor]]:
    """For each measuring sensor, the sensors that hold it, outermost first, and then itself."""
    for sensor in sensors:
        if sensor._inner_sensors:
            yield from chains_of(sensor._inner_sensors, [*around, sensor])
        else:
            yield [*around, sensor]


def has_overlay(sensor: Sensor) -> bool:
    """Whether a sensor defines `Sensor.draw_overlay`."""
    return type(sensor).draw_overlay is not Sensor.draw_overlay


def check_sensors(owner: str, sensors: object) -> tuple[Sensor, ...]:
    """One or more sensors, or their records, with different names."""
    checked = tuple(map(Sensor._from_record, checks.items(owner, "sensors", sensors, "sensors")))
    checks.count(owner, "the number of sensors", len(checked))
    for name, times in Counter(sensor._name for sensor in checked).items():
        if times > 1:
            raise ValueError(
                f"{owner}: names must differ, found {times} sensors named {name!r}. "
                "Give each its own name=."
            )
    return checked
