"""`ObservableSensor`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import import_class
from sensorgym.core.batch import Batch
from sensorgym.core.labels import Frames, Labels, joined
from sensorgym.core.spec import ObservationSpec
from sensorgym.sensors._field_sensor import FieldSensor, Part, prepare_fields
from sensorgym.sensors._fields import joined_spec
from sensorgym.sensors._members import Member, find_members
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.reader import Reader


@dataclass(frozen=True, repr=False)
class ObservableSensor(FieldSensor):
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

    _stacks_members: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(import_class, "cls", base=object)
        self._check(checks.flag, "inherited")

    def _default_name(self) -> str:
        return "observables"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        source = batch.source(self.read)
        members = find_members(self._owner, self.cls or self._find_class(source), self.inherited)
        fields = [field for member in members for field in member.fields]
        spec = prepare_fields(batch, [Part(source, fields)], joined_spec(self._owner, fields))
        batch.prepared.from_stack = None
        if self._stacks_members and (depth := max(member.stack for member in members)) > 1:
            newest = _NewestValues(
                self.read, cls=self.cls, inherited=self.inherited, name=self.name
            )
            return _prepare_stacks(batch, members, spec, batch.include(newest.stack(depth)))
        return spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        if batch.prepared.from_stack is None:
            super().write_batch(batch, out)
        else:
            out[...] = batch.readings()[:, batch.prepared.from_stack]

    def _find_class(self, source: Reader) -> type:
        found: list[Any] = []
        problem: object = f"{self.read!r} is None."
        try:
            found = source.peek()
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            problem = error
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


@dataclass(frozen=True, repr=False)
class _NewestValues(ObservableSensor, abstract=True):
    """The members as they are now, without the stacks that their marks ask for."""

    _stacks_members: ClassVar[bool] = False

    @property
    def _owner(self) -> str:
        return f"ObservableSensor {self._name!r}"


def _prepare_stacks(
    batch: Batch, members: list[Member], frame: ObservationSpec, stack: ObservationSpec
) -> ObservationSpec:
    """Pick each member's own frames from a stack that is as deep as the deepest member's."""
    depth = stack.size // frame.size
    picks = [
        (time * frame.size + i, i, member.stack > 1)
        for member in members
        for time in range(depth - member.stack, depth)
        for i in range(member.fields[0].place.start, member.fields[-1].place.stop)
    ]
    batch.prepared.from_stack = np.array([pick[0] for pick in picks])
    origins = [(stack, j) if is_stacked else (frame, i) for j, i, is_stacked in picks]
    return ObservationSpec.vector(
        len(picks),
        low=[spec.low[i] for spec, i in origins],
        high=[spec.high[i] for spec, i in origins],
        labels=joined([_labels(member) for member in members]),
        continuous=[spec.continuous[i] for spec, i in origins],
    )


def _labels(member: Member) -> Labels:
    frame = joined([field.labels for field in member.fields])
    return frame if member.stack == 1 else Frames(range(member.stack - 1, -1, -1), frame)
