"""`Sensor`: the base of all sensors, with the modifiers that chain on it."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from sensorgym import _checks
from sensorgym._descriptions import Description
from sensorgym.sensors.custom import CustomRuntime
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.writer import ObservationWriter
from sensorgym.sources import Step


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Sensor(Description, abstract=True):
    """A description of what to observe: immutable, equal by value, and holding no env.

    For a sensor of your own, subclass this and define `spec` and `write`. Give it settings as
    the fields of a ``@dataclass(frozen=True)``; lists and arrays among them become tuples.

    Args:
        name: The key in the observation. Each kind of sensor has a default.
        goal: Whether the spec has the goal-signal observation type.
    """

    _importable: ClassVar[bool] = True
    _modifiers: ClassVar[dict[str, type["Modifier"]]] = {}
    _least_size = 1  # of the observation, as far as the settings alone tell

    name: str | None = None
    goal: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("name", self._checked_name())
        self._check(_checks.flag, "goal")

    def _checked_name(self) -> str:
        name = self._name
        if not isinstance(name, str) or not name or "." in name or "/" in name:
            raise ValueError(
                f"{type(self).__name__}: name must be a string that is not empty and holds no "
                f"'.' or '/', found {name!r}"
            )
        return name

    def spec(self) -> ObservationSpec:
        """In a custom sensor, what it observes. For the built-in ones, see the wrapper's specs."""
        raise NotImplementedError(
            f"{self._owner} has no spec() of its own. A custom sensor must define it; that of a "
            "built-in sensor depends on the env, and is in the wrapper's specs."
        )

    def write(self, step: Step, writer: ObservationWriter) -> None:
        """In a custom sensor, fill ``writer`` for one observer. It is called once a step."""
        raise NotImplementedError(f"{self._owner} must define write(step, writer)")

    def stack(self, n: int, padding: str = "zero", stride: int = 1) -> "Sensor":
        """Join the last ``n`` frames, oldest first. See `StackingSensor`."""
        return self._modified("stack", n=n, padding=padding, stride=stride)

    def delay(self, steps: int) -> "Sensor":
        """Give the reading of ``steps`` steps ago, and the episode's first one until then."""
        return self._modified("delay", steps=steps)

    def every(self, steps: int) -> "Sensor":
        """Take a reading at reset and every ``steps`` steps after it, and hold it in between."""
        return self._modified("every", steps=steps)

    def noise(self, std: float) -> "Sensor":
        """Add Gaussian noise to the continuous elements, and clip it to the bounds.

        ``std`` is in the observation's own units. Absent entities get none. The noise follows
        from ``reset(seed)``, and takes nothing from the env's generator.
        """
        return self._modified("noise", std=std)

    def normalize(self) -> "Sensor":
        """Give each continuous element a running mean of 0 and variance of 1. See `Statistics`."""
        return self._modified("normalize")

    def _modified(self, method: str, **settings: Any) -> "Sensor":
        return self._modifiers[method]._from_settings({"sensor": self, **settings})

    def _check_size(self, size: int) -> None:
        """Refuse too large an observation while nothing has been allocated for it."""
        _checks.elements(self._owner, size)
        self._set("_least_size", size)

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

    def _bind(self, context: Context) -> Runtime:
        """Make the runtime. Built-in sensors override this, and serve all rows at once."""
        self._check_subclass()
        return CustomRuntime(self, context.feed)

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
        for modifier in _checks.items(sensor._owner, "modifiers", modifiers, "dicts"):
            if not isinstance(modifier, Mapping) or not isinstance(modifier.get("type"), str):
                raise TypeError(
                    f"{sensor._owner}: each modifier must be a dict with its 'type', "
                    f"found {_checks.show(modifier)}"
                )
            options = dict(modifier)
            method = options.pop("type")
            if method not in cls._modifiers:
                hint = _checks.closest(method, cls._modifiers)
                raise ValueError(f"{sensor._owner}: there is no modifier {method!r}.{hint}")
            sensor = cls._modifiers[method]._from_settings(options | {"sensor": sensor})
        return sensor


@dataclasses.dataclass(frozen=True, repr=False)
class Modifier(Sensor, abstract=True):
    """A sensor that changes the readings of another, and keeps its name."""

    _method: ClassVar[str]  # The method of `Sensor` that applies it.

    sensor: Sensor

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Sensor._modifiers.setdefault(cls._method, cls)

    def __post_init__(self) -> None:
        self._set("sensor", Sensor._from_record(self.sensor))
        self._set("goal", self.goal or self.sensor.goal)
        super().__post_init__()
        self._check_size(self.sensor._least_size)

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in self._settings().items())
        return f"{self.sensor!r}.{self._method}({settings})"

    def _default_name(self) -> str:
        return self.sensor._name

    @property
    def _owner(self) -> str:
        return f".{self._method}() of {self._name!r}"

    def _settings(self) -> dict[str, Any]:
        inherited = ("sensor", "goal") if self.sensor.goal else ("sensor",)
        return {key: value for key, value in super()._settings().items() if key not in inherited}

    def _record(self) -> Any:
        inner = self.sensor._record()
        modifier = {"type": self._method, **self._settings()}
        return inner | {"modifiers": [*inner.get("modifiers", []), modifier]}
