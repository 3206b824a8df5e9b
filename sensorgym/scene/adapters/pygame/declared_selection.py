"""`Selected`: the arguments by which a declaration keeps only some of its things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import FrozenDict
from sensorgym.scene.adapters.arguments import check_each, listed
from sensorgym.scene.adapters.pygame.declared_maps import Declared, check_values, is_path
from sensorgym.sources.fields import check_field
from sensorgym.sources.paths import ROOTS, Source, check_source


def check_dict(owner: str, field: str, value: Any, example: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(
            f"{owner}: {field} must be a dict such as {example}, found {checks.show(value)}"
        )
    return value


def _check_key(owner: str, field: str, key: Any) -> Any:
    """Check a field, or the path of a list with a value for each thing."""
    if isinstance(key, str) and key.partition(".")[0] in ROOTS:
        return check_source(owner, field, key)
    return check_field(owner, field, key)


def _check_where(owner: str, field: str, value: Any) -> FrozenDict:
    checked = {}
    for key, wanted in check_dict(owner, field, value, "{'.kind': 'rock'}").items():
        _check_key(owner, f"each key of {field}", key)
        values = check_values(owner, f"{field}[{key!r}]", wanted)
        for path in filter(is_path, values):
            check_source(owner, f"{field}[{key!r}]", path)
        checked[key] = values[0] if len(values) == 1 and type(values[0]) is not tuple else values
    return FrozenDict(checked)


def _check_class(owner: str, field: str, value: Any) -> str:
    """A class is kept as its name, which a file can hold and another program can match."""
    name = value.__name__ if isinstance(value, type) else value
    if not (isinstance(name, str) and name.isidentifier()):
        raise TypeError(
            f"{owner}: {field} must be a class or its name, such as 'Enemy', or a list of those, "
            f"found {checks.show(value)}"
        )
    return name


@dataclass(frozen=True, repr=False, kw_only=True)
class Selected(Declared, abstract=True):
    """A declaration that may keep only some of its things. `Circles` describes the arguments."""

    where: Mapping[str, Any] | None = None
    of_class: str | type | Sequence[str | type] | None = None
    same: Source | None = None
    other: Source | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_where, "where")
        self._check(check_each, "of_class", each=_check_class)
        checks.count(self._owner, "the number of classes in of_class", len(listed(self.of_class)))
        self._check(_check_key, "same", "other")
        if self.same is not None and self.same == self.other:
            raise ValueError(
                f"{self._owner}: same and other must be different fields, or no thing is kept, "
                f"found {self.same!r} for both"
            )
