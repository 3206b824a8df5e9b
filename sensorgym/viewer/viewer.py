"""`Viewer`: the ``render()`` of an env that has a `Scene`."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.suite import Suite
from sensorgym.scene.scene import Scene
from sensorgym.scene.scene_world import top_view_of
from sensorgym.viewer.window import Window


class OverlayRequest(NamedTuple):
    """What a wrapper wants of its env's viewer during one call of the env.

    Attributes:
        viewer: The viewer that is meant.
        suites: The sensors to draw in the picture.
        muted: Whether to show no frame in the window, because the sensors have not read it yet.
    """

    viewer: "Viewer"
    suites: Sequence[Suite] = ()
    muted: bool = False

    def during(self, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Make a call, and return its result."""
        token = _REQUESTS.set((*_REQUESTS.get(), self))
        try:
            return call(*args, **kwargs)
        finally:
            _REQUESTS.reset(token)


_REQUESTS: ContextVar[tuple[OverlayRequest, ...]] = ContextVar("requests", default=())


class Viewer:
    """Draws a scene from above, with a legend of its tags.

    Keep it as the env's attribute ``viewer``, and `SensorObservation` draws the sensors in the
    same picture.

    Args:
        low: The least x and y in the picture.
        high: The greatest x and y.
        pixels_per_unit: The scale.
        fps: The most frames a second in a window.
        follow: ``"x"``, ``"y"`` or ``"xy"``, for a picture that scrolls. Along those axes, ``low``
            and ``high`` are measured from the first observer.
    """

    def __init__(
        self,
        low: Sequence[float],
        high: Sequence[float],
        pixels_per_unit: float = 32,
        fps: float = 30,
        *,
        follow: str | None = None,
    ) -> None:
        axes = checks.choice("Viewer", "follow", follow, (None, "x", "y", "xy")) or ""
        self._follows = ("x" in axes, "y" in axes)
        self._scale = checks.positive("Viewer", "pixels_per_unit", pixels_per_unit)
        low, high = to_numpy(low, "Viewer: low"), to_numpy(high, "Viewer: high")
        self._low, self._high = tuple(low), tuple(high)
        for least, most in zip(low, high, strict=True):
            pixels = checks.positive("Viewer", "high - low", most - least) * self._scale
            checks.number("Viewer", "each side in pixels", pixels, 1, 4096)
        self._window = Window(checks.positive("Viewer", "fps", fps))

    def render(self, scene: Scene, mode: str | None, world: int = 0, caption: str = "") -> Any:
        """Return the picture if ``mode`` is ``"rgb_array"``, and show it if it is ``"human"``."""
        checks.choice("Viewer", "mode", mode, (None, "human", "rgb_array"))
        requests = [request for request in _REQUESTS.get() if request.viewer is self]
        suites = [suite for request in requests for suite in request.suites]
        if mode == "rgb_array":
            return self._draw(scene, world, caption, suites)
        if mode == "human" and not any(request.muted for request in requests):
            self._window.show(self._draw(scene, world, caption, suites))
        return None

    def close(self) -> None:
        """Close this viewer's window, and no other."""
        self._window.close()

    def _draw(self, scene: Scene, world: int, caption: str, suites: Sequence[Suite]) -> Array:
        from sensorgym.viewer import drawing, overlays
        from sensorgym.viewer.canvas import Canvas

        view = top_view_of(scene, world)
        observers = view.observers() if any(self._follows) else ()
        scroll = observers[0].position * self._follows if observers else np.zeros(2)
        canvas = Canvas(self._low + scroll, self._high + scroll, self._scale, view.y_down)
        drawing.draw_shapes(canvas, view)
        for reading in overlays.drawable(suites, world):
            overlays.draw_readings(canvas, [reading])
            if view.bounds and view.bounds.wrap:  # What leaves by one side comes in at the other.
                reach = min(reading.reach(), 2 * max(view.bounds.period))
                for shift in view.shifts(reading.axes(True)[0], reach, canvas.low, canvas.high):
                    if shift.any():
                        with canvas.shifted(shift):
                            overlays.draw_readings(canvas, [reading])
        drawing.draw_observers(canvas, view)
        return canvas.finish(view.tag_colors(), caption)
