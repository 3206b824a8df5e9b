"""`EnumSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import import_class
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.sensors._field_sensor import FieldSensor, Part, prepare_fields
from sensorgym.sensors._fields import enum_field, joined_spec, listed_field
from sensorgym.sources.paths import Source, check_source, last_word


@dataclass(frozen=True, repr=False)
class EnumSensor(FieldSensor):
    """The one-hot of an Enum or a list of values, or the multi-hot of a Flag's single bits.

    Aliases are skipped. An unknown number, or None, is all zeros. Unknown text raises, as does a
    member of another Enum.

    Args:
        read: The source. It gives members, their raw values or their names.
        enum: The Enum or Flag class, or a list of values such as ``["idle", "run"]``.
        order: ``"definition"``, or ``"unity"`` to sort the members by unsigned value.

    Examples:
        >>> from enum import Enum
        >>> from sensorgym.sensors import EnumSensor, SensorSuite
        >>> Gear = Enum("Gear", ["PARK", "DRIVE"])
        >>> suite = SensorSuite(EnumSensor("info.gear", Gear))
        >>> suite.explain(suite.reset(info={"gear": Gear.DRIVE}))
        {'gear.PARK': 0.0, 'gear.DRIVE': 1.0}
    """

    read: Source
    enum: type[Enum] | Sequence[Any]
    _: KW_ONLY
    order: str = "definition"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(checks.choice, "order", options=("definition", "unity"))
        if isinstance(self.enum, type | str):
            self._check(import_class, "enum", base=Enum)
            self._check_members(self.enum)
        else:
            self._check(checks.items, "enum", of="values, or an Enum class")
            self._check_values(self.enum)

    def _check_members(self, enum: Any) -> None:
        checks.count(self._owner, f"the number of members of {enum.__name__}", len(enum))
        for member in enum if self.order == "unity" else ():
            if not isinstance(member.value, int):
                raise TypeError(
                    f"{self._owner}: order='unity' needs whole numbers, found {member!r}"
                )

    def _check_values(self, values: Sequence[Any]) -> None:
        checks.count(self._owner, "the number of values", len(values))
        for value in values:
            if not isinstance(value, str | int | float | tuple | Enum | None) or value != value:
                raise TypeError(
                    f"{self._owner}: each value must be text, a number or a list of those, found "
                    f"{checks.show(value)}"
                )
        checks.distinct(self._owner, "the values", values)
        if self.order == "unity":
            raise ValueError(
                f"{self._owner}: order='unity' is for an Enum. A list keeps the order that it has."
            )

    def _default_name(self) -> str:
        return last_word(self.read, "enum")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        enum = self.enum
        field = enum_field(enum, order=self.order) if isinstance(enum, type) else listed_field(enum)
        spec = joined_spec(self._owner, [field])
        return prepare_fields(batch, [Part(batch.source(self.read), [field])], spec)
