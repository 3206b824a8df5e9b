"""How a wrapper adds its sensors to the env's pictures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sensorgym import _checks
from sensorgym.scene.worlds import SceneAdapter
from sensorgym.sensors.suite import Suite
from sensorgym.viewer.viewer import Viewer
from sensorgym.viewer.window import Window

if TYPE_CHECKING:
    from sensorgym.viewer.canvas import Canvas
    from sensorgym.viewer.overlays import Reading


class Rendering:
    """Draws overlays in the picture of the env's `Viewer`, or else in a panel beside its frame.

    Attributes:
        human: Whether the wrapper must call `mute` before, and `show` after, each step and reset.
        shown: For each suite, which of its rows have a reading to draw.
    """

    def __init__(self, env: Any, suites: Sequence[Suite], overlay: bool) -> None:
        self._env, self._suites = env, suites
        self._mode = getattr(env, "render_mode", None)
        self._on = _checks.flag("SensorObservation", "overlay", overlay)
        self.human = self._on and self._mode == "human"
        self.shown = [np.zeros(suite._feed.rows, bool) for suite in suites]
        self._window = Window(fps=30)

    def _viewer(self) -> Viewer | None:
        viewer = getattr(self._env.unwrapped, "viewer", None)
        adapted = isinstance(self._suites[0]._scene, SceneAdapter)
        return viewer if isinstance(viewer, Viewer) and not adapted else None

    def mute(self) -> None:
        """Keep the env from showing a frame before the sensors have read it."""
        if viewer := self._viewer():
            viewer._muted = True

    def show(self) -> None:
        """Show the frame with its overlays. An env that has its own window gets a second one."""
        if viewer := self._viewer():
            viewer._muted = False
            self.render()
        elif readings := self._readings(0):
            from sensorgym.viewer.panel import draw_panel

            self._window.show(draw_panel(readings, 480), wait=False)

    def render(self) -> Any:
        """What the env's ``render`` gives, with the overlays."""
        if not self._on or self._mode not in ("human", "rgb_array"):
            return self._env.render()
        if viewer := self._viewer():
            viewer._overlay = self._draw
            try:
                return self._env.render()
            finally:
                viewer._overlay = None
        frames = self._env.render()
        if isinstance(frames, list | tuple) and self._suites[0]._feed.batch is not None:
            return tuple(self._with_panel(frame, world) for world, frame in enumerate(frames))
        return self._with_panel(frames, 0)

    def close(self) -> None:
        """Close the second window."""
        self._window.close()

    def _readings(self, world: int) -> list["Reading"]:
        from sensorgym.viewer.overlays import readings

        return [
            reading
            for suite, shown in zip(self._suites, self.shown, strict=True)
            for row in (range(len(shown)) if suite._feed.batch is None else [world])
            if shown[row]
            for reading in readings(suite, row)
        ]

    def _draw(self, canvas: "Canvas", world: int) -> None:
        from sensorgym.viewer.overlays import draw

        for reading in self._readings(world):
            draw(reading.runtime.sensor, reading, canvas)

    def _with_panel(self, frame: Any, world: int) -> Any:
        if frame is None or not (readings := self._readings(world)):
            return frame
        from sensorgym.viewer.panel import beside, draw_panel

        return beside(frame, draw_panel(readings, len(frame)))
