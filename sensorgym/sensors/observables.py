"""`ObservableSensor`."""

import itertools
from collections.abc import Mapping, MutableSequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.descriptions import import_class
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.labels import Frames, Labels, joined
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.modifiers.stack import StackingSensor, StackRuntime
from sensorgym.sensors._field_runtime import FieldRuntime, OneRowRuntime
from sensorgym.sensors._fields import Field, Numbers, is_plain_number, joined_spec
from sensorgym.sensors._members import Member, find_members
from sensorgym.sources.paths import Source, check_source, missing
from sensorgym.sources.reader import Reader
from sensorgym.sources.vector_rows import ByAgent


@dataclass(frozen=True, repr=False)
class ObservableSensor(RuntimeSensor):
    """The members of an object that are marked with `Observable` or `observable`, sorted by name.

    On a native vector env each member holds one row per env.

    Args:
        read: The source of the object.
        cls: Its class, for an object that only exists after reset.
        inherited: Whether the members of base classes count.

    Examples:
        >>> from typing import Annotated
        >>> from sensorgym.sensors import Observable, ObservableSensor, SensorSuite
        >>> class Game:
        ...     fuel: Annotated[float, Observable(low=0, high=1)] = 0.5
        ...     landed: Annotated[bool, Observable()] = True
        >>> suite = SensorSuite(ObservableSensor(), env=Game())
        >>> suite.explain(suite.reset())
        {'observables.fuel': 0.5, 'observables.landed': 1.0}
    """

    read: Source = "env"
    _: KW_ONLY
    cls: type | None = None
    inherited: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(import_class, "cls", base=object)
        self._check(checks.flag, "inherited")

    def _default_name(self) -> str:
        return "observables"

    def _bind(self, context: Context) -> Runtime:
        reader = Reader(self.read, context.inputs, self._owner)
        members = find_members(self._owner, self.cls or self._find_class(reader), self.inherited)
        fields = [field for member in members for field in member.fields]
        kind = _OneObject if reader.is_alone else FieldRuntime
        runtime = kind(self, reader, joined_spec(self._owner, fields), fields)
        if all(member.stack == 1 for member in members):
            return runtime
        return _StackedMembers(self, runtime, members)

    def _find_class(self, reader: Reader) -> type:
        found: list[Any] = []
        problem: object = f"{self.read!r} is None."
        for row in range(reader.inputs.rows if reader.inputs.batch is None else 1):
            try:
                value = reader.all() if reader.batched else reader.one(row)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                problem = error
                continue
            for own in value.batches if isinstance(value, ByAgent) else [value]:
                has_rows = reader.batched and isinstance(own, MutableSequence | np.ndarray)
                found += list(reader.split(own)) if has_rows else [own]
        classes = list(dict.fromkeys(type(value) for value in found if value is not None))
        if not classes:
            prefix = "" if self._owner in str(problem) else f"{self._owner}: "
            raise ValueError(
                f"{prefix}{problem} If the object only exists after reset, pass its class as cls=."
            )
        layouts = {
            tuple(
                label
                for member in find_members(self._owner, cls, self.inherited)
                for field in member.fields
                for label in field.labels
            )
            for cls in classes
        }
        if len(layouts) > 1:
            raise ValueError(
                f"{self._owner}: all observers must have the same members, found the classes "
                f"{', '.join(cls.__name__ for cls in classes)}. Say whose to read with cls=; each "
                "agent may have its own sensor."
            )
        return classes[0]


class _OneObject(OneRowRuntime):
    """Stores each member that is one plain number itself, and leaves any other to its fields."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._is_env = self._reader.source == "env"
        self._members: list[tuple[str, int | None, list[Field]]] = []
        for name, group in itertools.groupby(self._fields, lambda field: field.keys[0][0]):
            first, *_ = fields = list(group)
            is_number = isinstance(first, Numbers) and first.size == len(first.keys) == 1
            self._members.append((name, first.place.start if is_number else None, fields))

    def update(self) -> None:
        whole = self._step.env if self._is_env else self._reader.one(0)
        if hasattr(whole, "__getitem__") and isinstance(whole, Mapping):
            self._fill(0, whole, self._fields)
        else:
            row = self._row.memory
            for name, place, fields in self._members:
                try:
                    value = getattr(whole, name)
                except (AttributeError, LookupError, TypeError) as error:
                    raise self._failure(fields[0], 0, missing(whole, name, None, error)) from error
                if place is not None and (type(value) is float or is_plain_number(value)):
                    row[place] = value
                else:
                    self._fill(0, {name: value}, fields)
        self.check()


class _StackedMembers(Runtime):
    """Stacks all members as deep as the deepest, and picks each one's own frames from that."""

    def __init__(self, sensor: Sensor, inner: Runtime, members: list[Member]) -> None:
        depth, size = max(member.stack for member in members), inner.spec.size
        stack = StackRuntime(StackingSensor(sensor, depth), inner)
        picks = [
            (frame * size + i, i, member.stack > 1)
            for member in members
            for frame in range(depth - member.stack, depth)
            for i in range(member.fields[0].place.start, member.fields[-1].place.stop)
        ]
        origins = [(stack.spec, j) if stacked else (inner.spec, i) for j, i, stacked in picks]
        spec = ObservationSpec.vector(
            len(picks),
            low=[spec.low[i] for spec, i in origins],
            high=[spec.high[i] for spec, i in origins],
            labels=joined([_labels(member) for member in members]),
            continuous=[spec.continuous[i] for spec, i in origins],
        )
        super().__init__(sensor, inner.inputs, spec)
        self.children = (stack,)
        self._picks = np.array([pick[0] for pick in picks])

    def update(self) -> None:
        stack = self.children[0]
        stack.update()
        stack.out.take(self._picks, axis=1, out=self.out, mode="clip")


def _labels(member: Member) -> Labels:
    frame = joined([field.labels for field in member.fields])
    return frame if member.stack == 1 else Frames(range(member.stack - 1, -1, -1), frame)
