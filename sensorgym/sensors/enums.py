"""`EnumSensor`."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum

from sensorgym._base import checks
from sensorgym._base.descriptions import import_class
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.sensors._field_sensor import FieldSensor, prepare_fields
from sensorgym.sensors._fields import enum_field, joined_spec
from sensorgym.sources.paths import Source, check_source, last_word


@dataclass(frozen=True, repr=False)
class EnumSensor(FieldSensor):
    """The one-hot of an Enum, or the multi-hot of a Flag's single-bit members.

    Aliases are skipped. An unknown number, or None, is all zeros. Unknown text raises, as does a
    member of another Enum.

    Args:
        read: The source. It gives members, their raw values or their names.
        enum: The Enum or Flag class.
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
    enum: type[Enum]
    _: KW_ONLY
    order: str = "definition"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(import_class, "enum", base=Enum)
        self._check(checks.choice, "order", options=("definition", "unity"))
        checks.count(self._owner, f"the number of members of {self.enum.__name__}", len(self.enum))
        for member in self.enum if self.order == "unity" else ():
            if not isinstance(member.value, int):
                raise TypeError(
                    f"{self._owner}: order='unity' needs whole numbers, found {member!r}"
                )

    def _default_name(self) -> str:
        return last_word(self.read, "enum")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        fields = [enum_field(self.enum, order=self.order)]
        spec = joined_spec(self._owner, fields)
        return prepare_fields(batch, batch.source(self.read), spec, fields)
