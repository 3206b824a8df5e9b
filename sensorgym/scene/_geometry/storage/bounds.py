"""The bounds of a world, which either wraps around or has a solid outside."""

from typing import Any, NamedTuple

from sensorgym._base import checks
from sensorgym._jit import helper
from sensorgym.scene.arguments import finite
from sensorgym.scene.colors import pack, tag_color


class Bounds(NamedTuple):
    """The rectangle that holds a world.

    Attributes:
        low: Its least x and y.
        high: Its greatest x and y.
        edge: The tag of the solid outside, or None where the world wraps around.
        wrap: Whether each side is joined to the opposite one.
    """

    low: tuple[float, float]
    high: tuple[float, float]
    edge: str | None
    wrap: bool

    @property
    def period(self) -> tuple[float, float]:
        """The width and height of a world that wraps around, or else zeros."""
        width, height = self.high[0] - self.low[0], self.high[1] - self.low[1]
        return (width, height) if self.wrap else (0.0, 0.0)


class Edges(NamedTuple):
    """`Bounds` as plain numbers, for kernels."""

    low_x: float = 0.0
    low_y: float = 0.0
    high_x: float = 0.0
    high_y: float = 0.0
    wrap: bool = False
    tag: int = 0  # the number of the outside's tag; 0 where the outside is not solid
    color: int = 0


@helper
def period_of(edges: Edges) -> tuple[float, float]:
    """`Bounds.period`, in a kernel."""
    return (edges.high_x - edges.low_x) * edges.wrap, (edges.high_y - edges.low_y) * edges.wrap


def pack_edges(bounds: Bounds | None, tag: int = 0) -> tuple[Any, ...]:
    """The fields of `Edges` in a plain tuple, which numba unboxes faster."""
    if bounds is None:
        return tuple(Edges())
    return (*bounds.low, *bounds.high, bounds.wrap, tag, pack(tag_color(bounds.edge)))


def check_edges(owner: str, bounds: Any, edge: Any, wrap: Any) -> None:
    """Raise unless these arguments fit together. The value of ``bounds`` is not checked."""
    if edge is not None and not (isinstance(edge, str) and edge):
        raise TypeError(f"{owner}: edge must be a tag, such as 'wall', found {checks.show(edge)}")
    wrap = checks.flag(owner, "wrap", wrap)
    if bounds is None:
        if wrap or edge:
            given = "wrap=True" if wrap else f"edge={edge!r}"
            raise ValueError(f"{owner}: {given} needs bounds=(low, high), found no bounds")
    elif wrap == bool(edge):
        raise ValueError(
            f"{owner}: bounds need either edge='wall' (the tag of the solid outside) or "
            f"wrap=True, found {'both' if wrap else 'neither'}"
        )


def check_bounds(owner: str, bounds: Any, edge: Any, wrap: Any) -> Bounds | None:
    """Check the arguments ``bounds``, ``edge`` and ``wrap``, and return them as `Bounds`."""
    check_edges(owner, bounds, edge, wrap)
    if bounds is None:
        return None
    (low_x, low_y), (high_x, high_y) = finite(owner, "bounds", bounds, (2,)).tolist()
    if not (1e-30 <= high_x - low_x <= 1e30 and 1e-30 <= high_y - low_y <= 1e30):
        raise ValueError(
            f"{owner}: bounds must be two corners, ((least x, least y), (greatest x, greatest y)), "
            f"with sides from 1e-30 to 1e30, found {checks.show(bounds)}"
        )
    return Bounds((low_x, low_y), (high_x, high_y), edge, bool(wrap))
