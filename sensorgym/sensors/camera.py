"""`CameraSensor`."""

import math
from dataclasses import KW_ONLY, dataclass

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.arguments import check_reach
from sensorgym.sensors._mounted import MountedSensor, filter_of, mount_of, reach_of, world_of
from sensorgym.sensors._pixels import PixelSensor, RGBBuffer


@dataclass(frozen=True, repr=False)
class CameraSensor(MountedSensor, PixelSensor):
    """The scene from above, on black, with the observer in the centre and ahead up.

    It draws later shapes on top, and thin segments one pixel wide. A pixel has the colour of what
    covers its centre. It takes `ImageSensor`'s ``grayscale``, ``dtype`` and ``channels_first``, and
    needs no pygame.

    Args:
        view_size: The width of the view in world units. Pixels are square.
        width: The width in pixels.
        height: The height in pixels.
        rotate: Whether the view turns with the observer. If not, it lies as on screen.
        offset: Where the centre of the view is, as (ahead, left) of the observer.
        direction_degrees: Which direction is up in the view; left is positive.
        ignore: Tags that are not drawn.
        see_self: Whether the observer's own body is drawn.
        on: An object to mount it on, instead of the observer. Name it as you name the observer.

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

    view_size: float
    _: KW_ONLY
    width: int = 84
    height: int = 84
    see_self: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_reach, "view_size")
        checks.elements(self._owner, self.width * self.height * 3, "its RGB picture")
        self._check_size(self.width * self.height * (1 if self.grayscale else 3))

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared = batch.prepared
        prepared.buffer = buffer = RGBBuffer(self, batch, self.height, self.width)
        prepared.world = world_of(self, batch, dimensions=2)
        prepared.mount, prepared.tags = mount_of(self), filter_of(self)
        prepared.reach = reach_of(
            self, self.view_size * math.hypot(1, self.height / self.width) / 2
        )
        return buffer.spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared, pixel_size = batch.prepared, self.view_size / self.width
        prepared.world.draw_from_above(
            prepared.mount, pixel_size, prepared.tags, prepared.buffer.rgb(out)
        )
        prepared.buffer.finish(batch, out)
