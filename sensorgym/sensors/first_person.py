"""`FirstPersonSensor`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.lens import HEIGHT
from sensorgym.scene.queries import Lens, Pinhole, QueryResults, RayPattern
from sensorgym.sensors._columns import Column, Columns, prepare_columns
from sensorgym.sensors._mounted import (
    MountedSensor,
    filter_of,
    mount_of,
    offset_in_3d,
    reach_of,
    world_of,
)
from sensorgym.sensors._pixels import PixelSensor, RGBBuffer

WIDEST_DEGREES = 179
_NEAR = 32  # A view no longer than this is one of metres or cells, however few pixels it has.
_WIDEST_BODY = 4  # So is the view of a body no wider than this.
_NO_COLORS = np.zeros((0, 0, 0, 3), np.uint8)


class _Assumed(float):
    """A default that equals its number, and yet can be told from one that the user gave."""

    __slots__ = ()


@dataclass(frozen=True, repr=False)
class FirstPersonSensor(MountedSensor, PixelSensor):
    """What the observer sees ahead, through a pinhole. Pixels are square, and row 0 is the top.

    In a 2-D world each shape stands on an endless floor, and rises to its feature ``"height"``
    where that is positive. It needs no OpenGL.

    Args:
        length: How far it sees, along its axis.
        width: The width in pixels.
        height: The height in pixels.
        fov_degrees: The field of view from left to right.
        output: ``"color"`` is RGB, shaded by face and distance, and takes `ImageSensor`'s
            ``grayscale`` and ``dtype``. ``"depth"`` is the distance along the axis as a fraction
            of ``length``, and 1 beyond it. ``"tags"`` is a channel of 0 or 1 for each tag.
        tags: The tags that ``output="tags"`` marks. Shapes of other tags still hide them.
        eye_height: How far the pinhole is above the floor of a 2-D world.
        shape_height: How high a shape of a 2-D world rises if it has no height of its own. Set it
            if your world is measured in pixels. Without it, the first reading raises if a shape of
            height 1, at a quarter of ``length``, would be under a pixel high.
        offset: Where the pinhole is, as (ahead, left) of the observer, and in 3-D also up.
        direction_degrees: Where it looks; left is positive.
        rotate: Whether it turns with the observer. If not, ahead is +x.
        ignore: Tags that are not seen.
        see_self: Whether it sees the observer's own body, except a shape around the pinhole.
        on: An object to mount it on, instead of the observer. Name it as you name the observer.
        channels_first: Whether the channels are the first axis.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import FirstPersonSensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5))
        >>> wall = scene.add_segment((1, 0), (1, 9), tag="wall")  # ahead and to the left
        >>> sensor = FirstPersonSensor(9, width=4, height=4, output="tags", tags=["wall"])
        >>> SensorSuite(sensor, scene=scene).reset()[..., 0]
        array([[0., 0., 0., 0.],
               [1., 1., 0., 0.],
               [1., 1., 0., 0.],
               [0., 0., 0., 0.]], dtype=float32)
    """

    length: float
    _: KW_ONLY
    width: int = 64
    height: int = 64
    fov_degrees: float = 90
    output: str = "color"
    tags: Sequence[str] = ()
    eye_height: float = 0.5
    shape_height: float = _Assumed(1)

    _offset_sizes: ClassVar[tuple[int, ...]] = (2, 3)
    _has_shape_height = False  # whether it was given. A pickle of 0.2.0 does not say.

    def __post_init__(self) -> None:
        super().__post_init__()
        owner = self._owner
        self._check(check_reach, "length", "eye_height")
        if not isinstance(self.shape_height, _Assumed):
            self._check(check_reach, "shape_height")
            self._set("_has_shape_height", True)
        self._check(checks.number, "fov_degrees", least=0.01, most=WIDEST_DEGREES)
        self._check(checks.choice, "output", options=("color", "depth", "tags"))
        self._check(check_tags, "tags")
        check_listed_and_ignored(owner, self.tags, self.ignore)
        if self.output == "tags" and not self.tags:
            raise ValueError(f"{owner}: output='tags' needs one or more tags, found none")
        for field, output in (("tags", "tags"), ("grayscale", "color")):
            if getattr(self, field) and self.output != output:
                raise ValueError(f"{owner}: {field} needs output={output!r}, found {self.output!r}")
        checks.elements(owner, self.width * self.height * 3, "its RGB picture")
        self._check_size(self.width * self.height * max(len(self.tags), 1))

    def _settings(self) -> dict[str, Any]:
        given = {"shape_height": self.shape_height} if self._has_shape_height else {}
        return super()._settings() | given

    def _default_name(self) -> str:
        return "view"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, half = batch.prepared, math.radians(self.fov_degrees) / 2
        prepared.world = world_of(self, batch, self.tags)
        prepared.tags = filter_of(self, self.tags)
        prepared.reach = reach_of(self, self.length / math.cos(half))
        focal = self.width / 2 / math.tan(half)  # how far the picture is from the eye, in pixels
        prepared.eye = (
            self._pinhole(focal)
            if prepared.world.dimensions == 3
            else self._lens(prepared.world, focal)
        )
        # A shape at a quarter of the length is one pixel high if it has this height.
        prepared.least_height = self.length / 4 / focal
        is_too_low = self.shape_height < prepared.least_height and self.length > _NEAR
        prepared.checks_height = (
            is_too_low and not self._has_shape_height and prepared.world.dimensions == 2
        )
        fields = ("slot",) if self.output == "tags" else ()
        prepared.hits = QueryResults.empty(len(batch), self.height * self.width, fields=fields)
        if self.output == "color":
            prepared.buffer = buffer = RGBBuffer(self, batch, self.height, self.width)
            return buffer.spec
        depth = [Column("depth", continuous=True)] if self.output == "depth" else []
        prepare_columns(self, batch, columns := Columns(self.tags, (), before=depth))
        size = (self.height, self.width, columns.width)
        return self._with_axes(ObservationSpec.visual(*size, **columns.fields()))

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared, hits = batch.prepared, batch.prepared.hits
        if prepared.checks_height:  # Shapes may come only with the first reset.
            self._check_height(prepared.world, prepared.least_height)
            prepared.checks_height = False
        if self.output == "color":
            prepared.world.look(prepared.eye, prepared.tags, hits, prepared.buffer.rgb(out))
            prepared.buffer.finish(batch, out)
        elif self.output == "depth":
            depths = QueryResults(out.reshape(len(out), -1), hits.shape, hits.slot)
            prepared.world.look(prepared.eye, prepared.tags, depths, _NO_COLORS)
        else:
            prepared.world.look(prepared.eye, prepared.tags, hits, _NO_COLORS)
            strides = (1, self.height * self.width) if self.channels_first else (len(self.tags), 1)
            batch.run(_mark_tags, hits.slot, strides, out.reshape(len(out), -1))

    def _lens(self, world: Any, focal: float) -> Lens:
        """The eye in a 2-D world."""
        axis = RayPattern.of(np.array([self.offset]), np.eye(1, 2), self.length, 0, True)
        world.check_rays(self._owner, axis)
        picture = ((self.width, self.height), focal, self.length)
        return Lens(mount_of(self), *picture, self.eye_height, float(self.shape_height))

    def _pinhole(self, focal: float) -> Pinhole:
        """The eye in a 3-D world."""
        for field in ("eye_height", "shape_height"):
            if getattr(self, field) != getattr(FirstPersonSensor, field):
                raise ValueError(
                    f"{self._owner}: {field} needs a 2-D scene, found a 3-D one. There geoms "
                    "have their own heights, and offset=(ahead, left, up) places the eye."
                )
        picture = (self.width, self.height, focal, self.length)
        return Pinhole(offset_in_3d(self), mount_of(self).turn, self.rotate, *picture)

    def _check_height(self, world: Any, least_height: float) -> None:
        if HEIGHT not in world.features() and not 0 < world.body_width() <= _WIDEST_BODY:
            raise ValueError(
                f"{self._owner}: shapes are 1 high by default, so one at a quarter of "
                f"length={self.length:g} would be less than a pixel high, and not be seen. "
                f"Give shape_height (here at least {least_height:.3g}) and eye_height in the "
                "world's units: for tiles of 32 pixels, shape_height=32, eye_height=16. If the "
                "units are metres or cells, shape_height=1 keeps the picture as it is."
            )


@kernel
def _mark_tags(start: int, stop: int, slots: Array, strides: tuple[int, int], out: Array) -> None:
    """Write each pixel's slot as a one-hot. The strides are those of pixels and of tags."""
    tags = out.shape[1] // slots.shape[1]
    for row in range(start, stop):
        out[row] = 0
        for pixel, slot in enumerate(slots[row]):
            if slot < tags:
                out[row, np.uint64(pixel * strides[0] + slot * strides[1])] = 1
