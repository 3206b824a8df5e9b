"""`CameraSensor`."""

import math
from dataclasses import KW_ONLY, dataclass

from sensorgym._base import checks
from sensorgym.core.binding import Context
from sensorgym.core.runtime import Runtime
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.tags import TagFilter
from sensorgym.sensors._mounted import MountedSensor, mount_of, reach_of
from sensorgym.sensors._pixels import DrawnRuntime, PixelSensor


@dataclass(frozen=True, repr=False)
class _Required(PixelSensor, abstract=True):
    """The required settings. As the last base, it lets a subclass give any option a default."""

    view_size: float


@dataclass(frozen=True, repr=False)
class CameraSensor(MountedSensor, _Required):
    """The scene from above, on black, with the observer in the centre and ahead up.

    It draws the observer too, later shapes on top, and thin segments one pixel wide. A pixel has
    the colour of what covers its centre. It takes `ImageSensor`'s ``grayscale``, ``dtype`` and
    ``channels_first``, and needs no pygame.

    Args:
        view_size: The width of the view in world units. Pixels are square.
        width: The width in pixels.
        height: The height in pixels.
        rotate: Whether the view turns with the observer. If not, it lies as on screen.
        offset: Where the centre of the view is, as (ahead, left) of the observer.
        direction_degrees: Which direction is up in the view; left is positive.
        ignore: Tags that are not drawn.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import CameraSensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5, color="black"))
        >>> wall = scene.add_box((1, 0), (1, 9), color=(200, 0, 0))
        >>> sensor = CameraSensor(view_size=3, width=3, height=3)
        >>> SensorSuite(sensor, scene=scene).reset()[..., 0]  # red
        array([[200, 200, 200],
               [  0,   0,   0],
               [  0,   0,   0]], dtype=uint8)
    """

    _: KW_ONLY
    width: int = 84
    height: int = 84

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_reach, "view_size")
        checks.elements(self._owner, self.width * self.height * 3, "its RGB picture")
        self._check_size(self.width * self.height * (1 if self.grayscale else 3))

    def _bind(self, context: Context) -> Runtime:
        return _CameraRuntime(self, context)


class _CameraRuntime(DrawnRuntime):
    def __init__(self, sensor: CameraSensor, context: Context) -> None:
        super().__init__(sensor, context.inputs, sensor.height, sensor.width)
        scene = context.use_flat_scene(sensor._owner, sensor.ignore)
        diagonal = sensor.view_size * math.hypot(1, sensor.height / sensor.width)
        self.reach = reach_of(sensor, diagonal / 2)
        pixel_size, tags = sensor.view_size / sensor.width, TagFilter((), tuple(sensor.ignore))
        self._query = scene.view_query(mount_of(sensor), pixel_size, tags, self.canvas)

    def draw(self) -> None:
        self._query.run()
