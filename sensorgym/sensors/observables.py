"""`ObservableSensor`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._descriptions import import_class
from sensorgym._reader import Reader
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.fields import joined_spec
from sensorgym.sensors.filling import FieldRuntime
from sensorgym.sensors.members import Member, find_members
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.stack import StackingSensor, StackRuntime
from sensorgym.sources import Source, check_source


@dataclass(frozen=True, repr=False)
class ObservableSensor(Sensor):
    """The members of an object that are marked with `Observable` or `observable`, sorted by name.

    On a native vector env each member holds one row per env.

    Args:
        read: The source of the object.
        cls: Its class, for an object that only exists after reset.
        inherited: Whether the members of base classes count.
    """

    read: Source = "env"
    _: KW_ONLY
    cls: type | None = None
    inherited: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(import_class, "cls", base=object)
        self._check(_checks.flag, "inherited")

    def _default_name(self) -> str:
        return "observables"

    def _bind(self, context: Context) -> Runtime:
        reader = Reader(self.read, context.feed, self._owner)
        members = find_members(self._owner, self.cls or self._find_class(reader), self.inherited)
        fields = [field for member in members for field in member.fields]
        runtime = FieldRuntime(self, reader, joined_spec(self._owner, fields), fields)
        if all(member.stack == 1 for member in members):
            return runtime
        return _StackedMembers(self, runtime, members)

    def _find_class(self, reader: Reader) -> type:
        found: list[Any] = []
        problem: object = f"{self.read!r} is None."
        for row in range(reader.feed.rows if reader.feed.batch is None else 1):
            try:
                value = reader.all() if reader.batched else reader.one(row)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                problem = error
                continue
            has_rows = reader.batched and isinstance(value, list | np.ndarray)
            found += list(reader.split(value)) if has_rows else [value]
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
            labels=[spec.labels[i] for spec, i in origins],
            continuous=[spec.continuous[i] for spec, i in origins],
        )
        super().__init__(sensor, inner.feed, spec)
        self.children = (stack,)
        self._picks = np.array([pick[0] for pick in picks])

    def update(self) -> None:
        stack = self.children[0]
        stack.update()
        stack.out.take(self._picks, axis=1, out=self.out, mode="clip")
