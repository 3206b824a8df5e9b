"""`FirstPersonSensor`."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array, Shaped
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.lens import HEIGHT, Lens
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.world import World, World2D
from sensorgym.scene.world3d import Pinhole, World3D
from sensorgym.sensors._columns import Column, Columns, ColumnsRuntime
from sensorgym.sensors._mounted import MountedSensor, mount_of, reach_of
from sensorgym.sensors._pixels import DrawnRuntime, PixelSensor
from sensorgym.sources.step_inputs import HOLD

WIDEST_DEGREES = 179
_NEAR = 32  # A view no longer than this is one of metres or cells, however few pixels it has.
_WIDEST_BODY = 4  # So is the view of a body no wider than this.
_NO_COLORS = Shaped(np.zeros(0, np.uint8), (0, 0, 0, 3))


class _Assumed(float):
    """A default that equals its number, and yet can be told from one that the user gave."""

    __slots__ = ()


@dataclass(frozen=True, repr=False)
class FirstPersonSensor(MountedSensor, PixelSensor):
    """What the observer sees ahead, through a pinhole. Pixels are square, and row 0 is the top.

    In a 2-D world each shape stands on an endless floor, and rises to its feature ``"height"``
    where that is positive. The observer's own body is not seen. It needs no OpenGL.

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
        shape_height: How high a shape of a 2-D world rises if it has no height of its own. It
            must be given, if only as 1, where a shape of height 1 at a quarter of ``length`` would
            be under a pixel high, unless the observer's body shows that the units are large.
        offset: Where the pinhole is, as (ahead, left) of the observer, and in 3-D also up.
        direction_degrees: Where it looks; left is positive.
        rotate: Whether it turns with the observer. If not, ahead is +x.
        ignore: Tags that are not seen.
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

    def _bind(self, context: Context) -> Runtime:
        scene = context.use_scene(self._owner, (*self.tags, *self.ignore))
        camera: _Camera
        if isinstance(scene, World3D):
            camera = _SolidCamera(self, scene)
        else:
            camera = _FlatCamera(self, context.use_flat_scene(self._owner))
        if self.output == "color":
            return _ColorRuntime(self, camera)
        return _TagsRuntime(self, camera) if self.output == "tags" else _DepthRuntime(self, camera)


class _Camera(ABC):
    """A sensor's pinhole in a scene. ``focal`` is how far the picture is from it, in pixels."""

    def __init__(self, sensor: FirstPersonSensor, scene: World) -> None:
        half = math.radians(sensor.fov_degrees) / 2
        self.scene, self.tags = scene, TagFilter(tuple(sensor.tags), tuple(sensor.ignore))
        self.focal = sensor.width / 2 / math.tan(half)
        self.reach = reach_of(sensor, sensor.length / math.cos(half))

    @abstractmethod
    def looker(self, hits: QueryResults, colors: Shaped | None = None) -> Callable[[], None]:
        """Fills the fields of ``hits`` that have rows, and (row, height, width, RGB) if given."""


class _FlatCamera(_Camera):
    scene: World2D

    def __init__(self, sensor: FirstPersonSensor, scene: World2D) -> None:
        super().__init__(sensor, scene)
        axis = RayPattern.of(np.array([sensor.offset]), np.eye(1, 2), sensor.length, 0, True)
        scene.check_rays(sensor._owner, axis)
        picture = ((sensor.width, sensor.height), self.focal, sensor.length)
        heights = (sensor.eye_height, float(sensor.shape_height))
        self._lens = Lens(scene.inputs.rows, mount_of(sensor), *picture, *heights)
        # A shape at a quarter of the length is one pixel high if it has this height.
        self._sensor, self._least_height = sensor, sensor.length / 4 / self.focal
        is_too_low = sensor.shape_height < self._least_height and sensor.length > _NEAR
        self._is_doubtful = is_too_low and not sensor._has_shape_height

    def looker(self, hits: QueryResults, colors: Shaped | None = None) -> Callable[[], None]:
        look = self.scene.looker(self._lens, self.tags, hits, colors or _NO_COLORS)
        return functools.partial(self._check_and_look, look) if self._is_doubtful else look

    def _check_and_look(self, look: Callable[[], None]) -> None:
        if self._is_doubtful and len(self.scene.inputs.live):  # Shapes may come with a reset.
            self._check_height()
            self._is_doubtful = False
        look()

    def _check_height(self) -> None:
        sensor, scene = self._sensor, self.scene
        if HEIGHT not in scene.features() and not 0 < scene.body_width() <= _WIDEST_BODY:
            raise ValueError(
                f"{sensor._owner}: shapes are 1 high by default, so one at a quarter of "
                f"length={sensor.length:g} would be less than a pixel high, and not be seen. "
                f"Give shape_height (here at least {self._least_height:.3g}) and eye_height in the "
                "world's units: for tiles of 32 pixels, shape_height=32, eye_height=16. If the "
                "units are metres or cells, shape_height=1 keeps the picture as it is."
            )


class _SolidCamera(_Camera):
    scene: World3D

    def __init__(self, sensor: FirstPersonSensor, scene: World3D) -> None:
        super().__init__(sensor, scene)
        for field in ("eye_height", "shape_height"):
            if getattr(sensor, field) != getattr(FirstPersonSensor, field):
                raise ValueError(
                    f"{sensor._owner}: {field} needs a 2-D scene, found a 3-D one. There geoms "
                    "have their own heights, and offset=(ahead, left, up) places the eye."
                )
        ahead, left, up, *_ = (*map(float, sensor.offset), 0.0)
        picture = (sensor.width, sensor.height, self.focal, sensor.length)
        self._eye = Pinhole((ahead, left, up), mount_of(sensor).turn, sensor.rotate, *picture)

    def looker(self, hits: QueryResults, colors: Shaped | None = None) -> Callable[[], None]:
        return functools.partial(self._look, hits, colors)

    def _look(self, hits: QueryResults, colors: Shaped | None) -> None:
        self.scene.look(self._eye, self.tags, hits, colors.view if colors else None)


class _ColorRuntime(DrawnRuntime):
    def __init__(self, sensor: FirstPersonSensor, camera: _Camera) -> None:
        super().__init__(sensor, camera.scene.inputs, sensor.height, sensor.width)
        self.reach, self._look = camera.reach, camera.looker(QueryResults.empty(0, 0), self.canvas)

    def draw(self) -> None:
        self._look()


class _ChannelsRuntime(ColumnsRuntime):
    def __init__(self, sensor: FirstPersonSensor, camera: _Camera, columns: Columns) -> None:
        size = (sensor.height, sensor.width, columns.width)
        spec = sensor._with_axes(ObservationSpec.visual(*size, **columns.fields()))
        super().__init__(sensor, camera.scene, spec, columns)
        self.reach = camera.reach


class _DepthRuntime(_ChannelsRuntime):
    def __init__(self, sensor: FirstPersonSensor, camera: _Camera) -> None:
        super().__init__(sensor, camera, Columns((), (), before=[Column("depth", continuous=True)]))
        self._look = camera.looker(QueryResults.empty(0, 0)._replace(distance=self.out))

    def update(self) -> None:
        self._look()


@kernel
def _mark_tags(
    start: int, stop: int, mode: Array, slots: Array, strides: tuple[int, int], out: Array
) -> None:
    """Write each pixel's slot as a one-hot. The strides are those of pixels and of tags."""
    tags = out.shape[1] // slots.shape[1]
    for row in range(start, stop):
        if mode[row] != HOLD:
            out[row] = 0
            for pixel, slot in enumerate(slots[row]):
                if slot < tags:
                    out[row, np.uint64(pixel * strides[0] + slot * strides[1])] = 1


class _TagsRuntime(_ChannelsRuntime):
    def __init__(self, sensor: FirstPersonSensor, camera: _Camera) -> None:
        super().__init__(sensor, camera, Columns(sensor.tags, ()))
        pixels = sensor.height * sensor.width
        hits = QueryResults.empty(self.inputs.rows, pixels, fields=("slot",))
        strides = (1, pixels) if sensor.channels_first else (len(sensor.tags), 1)
        self._look = camera.looker(hits)
        self._marking = self.inputs.call(_mark_tags, hits.slot, strides, self.out)

    def update(self) -> None:
        self._look()
        self._marking.run()
