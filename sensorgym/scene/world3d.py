"""What sensors ask of a 3-D scene, beyond what every scene answers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from sensorgym._base.arrays import Array
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.patterns import Rotate
from sensorgym.scene.probes import Probe
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.world import World


class Pinhole(NamedTuple):
    """A camera that looks along its observer's ahead, turned left by the angle of ``turn``.

    Attributes:
        offset: Where it is, as (ahead, left, up) of the observer.
        turn: A cos and a sin.
        focal: How far the picture is from the pinhole, in pixels.
        length: How far it sees along its axis.
    """

    offset: tuple[float, float, float]
    turn: tuple[float, float]
    rotate: Rotate
    width: int
    height: int
    focal: float
    length: float


class Scan(NamedTuple):
    """A level grid of rays that go down, from ``length`` above the observer to as far below.

    Attributes:
        offset: Where its centre is, as (ahead, left) of the observer.
        turn: The cos and sin of its turn to the left.
        rotate: Whether it turns with the observer's yaw. If not, ahead is +y.
        sides: Those of a cell, ahead and across.
    """

    offset: tuple[float, float]
    turn: tuple[float, float]
    rotate: bool
    rows: int
    columns: int
    sides: tuple[float, float]
    length: float


class Cone(NamedTuple):
    """Where things are listed: around the observer's ahead, turned left by the angle of ``turn``.

    Attributes:
        offset: Where its tip is, as (ahead, left, up) of the observer.
        least_cos: The cosine of half the field of view.
    """

    offset: tuple[float, float, float]
    turn: tuple[float, float]
    rotate: Rotate
    reach: float
    least_cos: float = -1.0
    occlusion: bool = False


class World3D(World):
    """A 3-D scene, whose observer may belong to a tree of bodies and joints."""

    dimensions = 3
    has_clock = True

    @abstractmethod
    def look(self, eye: Pinhole, tags: TagFilter, hits: QueryResults, colors: Array) -> None:
        """Find what each pixel shows.

        Args:
            hits: Its fields that have rows are filled, as (row, pixel). A distance is measured
                along the axis, as a fraction of the length.
            colors: Bytes for (row, height, width, RGB), which are filled if there are rows.
        """

    @abstractmethod
    def scan(self, scan: Scan, tags: TagFilter, heights: Array) -> None:
        """Fill (row, cell) with how far the topmost surface is above the observer."""

    @abstractmethod
    def expect_parts(self, owner: str) -> list[str]:
        """The names of the other bodies of the observer's tree. Raises if there are none."""

    @abstractmethod
    def own_sensors(self, owner: str, names: Sequence[str]) -> Probe:
        """A probe of the model's own sensors, with one field and a label for each number."""

    @abstractmethod
    def find_in_cone(
        self,
        cone: Cone,
        tags: TagFilter,
        hits: QueryResults,
        points: Array,
        no_room: Array | None = None,
    ) -> None:
        """List the things that the tags name, as `World2D.find_in_sector` does."""
