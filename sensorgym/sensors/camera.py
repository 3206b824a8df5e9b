"""`CameraSensor`."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym import _checks
from sensorgym.scene.raster import draw_view
from sensorgym.sensors.pixels import Converter, PixelSensor
from sensorgym.sensors.runtime import Context, Runtime


@dataclass(frozen=True, repr=False)
class CameraSensor(PixelSensor):
    """The scene from above, on black, with the observer in the centre and ahead up.

    It draws the observer too, later shapes on top, and thin segments one pixel wide. A pixel has
    the colour of what covers its centre. It takes `ImageSensor`'s ``grayscale``, ``dtype`` and
    ``channels_first``, and needs no pygame.

    Args:
        view_size: The width of the view in world units. Pixels are square.
        width: The width in pixels.
        height: The height in pixels.
        rotate: Whether the view turns with the observer. If not, it lies as on screen.
    """

    view_size: float
    _: KW_ONLY
    width: int = 84
    height: int = 84
    rotate: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_checks.positive, "view_size")
        self._check(_checks.flag, "rotate")
        _checks.elements(self._owner, self.width * self.height * 3, "its RGB picture")
        self._check_size(self.width * self.height * (1 if self.grayscale else 3))

    def _bind(self, context: Context) -> Runtime:
        return _CameraRuntime(self, context)


class _CameraRuntime(Runtime):
    sensor: CameraSensor

    def __init__(self, sensor: CameraSensor, context: Context) -> None:
        super().__init__(sensor, context.feed, sensor._pixel_spec(sensor.height, sensor.width, 3))
        self.world = context.flat_world(sensor._owner)
        self._converter, self._canvas = None, self.out
        if sensor.grayscale or sensor.channels_first or sensor.dtype != "uint8":
            self._converter = Converter(sensor, self.spec, 3)
            self._canvas = np.zeros((self.feed.rows, sensor.height * sensor.width * 3), np.uint8)

    def update(self) -> None:
        sensor = self.sensor
        canvas = self._canvas.reshape(-1, sensor.height, sensor.width, 3)
        self.world.query(draw_view, (), (), sensor.rotate, sensor.view_size / sensor.width, canvas)
        if self._converter:
            self._converter.convert(self.feed, canvas, 0, self.out)
