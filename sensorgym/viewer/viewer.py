"""`Viewer`: the ``render()`` of an env that has a `Scene`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.scene.scene import Scene
from sensorgym.viewer.window import Window

if TYPE_CHECKING:
    from sensorgym.viewer.canvas import Canvas


class Viewer:
    """Draws a scene from above, with a legend of its tags.

    Keep it as the env's attribute ``viewer``, and `SensorObservation` draws the sensors in the
    same picture.

    Args:
        low: The least x and y in the picture.
        high: The greatest x and y.
        pixels_per_unit: The scale.
        fps: The most frames a second in a window.
    """

    def __init__(
        self,
        low: Sequence[float],
        high: Sequence[float],
        pixels_per_unit: float = 32,
        fps: float = 30,
    ) -> None:
        self._scale = _checks.positive("Viewer", "pixels_per_unit", pixels_per_unit)
        self._low, self._high = tuple(low), tuple(high)
        for least, most in zip(low, high, strict=True):
            pixels = _checks.positive("Viewer", "high - low", most - least) * self._scale
            _checks.number("Viewer", "each side in pixels", pixels, 1, 4096)
        self._window = Window(_checks.positive("Viewer", "fps", fps))
        self._overlay: Callable[[Canvas, int], None] | None = None
        self._muted = False  # while a wrapper waits for its sensors before it shows the frame

    def render(self, scene: Scene, mode: str | None, world: int = 0, caption: str = "") -> Any:
        """Return the picture if ``mode`` is ``"rgb_array"``, and show it if it is ``"human"``."""
        _checks.choice("Viewer", "mode", mode, (None, "human", "rgb_array"))
        if mode == "rgb_array":
            return self._draw(scene, world, caption)
        if mode == "human" and not self._muted:
            self._window.show(self._draw(scene, world, caption))
        return None

    def close(self) -> None:
        """Close this viewer's window, and no other."""
        self._window.close()

    def _draw(self, scene: Scene, world: int, caption: str) -> Array:
        from sensorgym.viewer import drawing
        from sensorgym.viewer.canvas import Canvas

        canvas = Canvas(self._low, self._high, self._scale, scene.y_down)
        drawing.draw_shapes(canvas, scene._geometry, world)
        if self._overlay:
            self._overlay(canvas, world)
        drawing.draw_observers(canvas, scene._geometry, world, scene._observers.values())
        return canvas.finish(drawing.tag_colors(scene._geometry), caption)
