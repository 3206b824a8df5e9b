"""How a wrapper adds its sensors to the env's pictures."""

import functools
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from gymnasium.wrappers import RenderCollection

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.layers import find_layer
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.suite import Suite
from sensorgym.scene.scene import Scene
from sensorgym.viewer.viewer import OverlayRequest, Viewer
from sensorgym.viewer.window import Window

_NO_OPENGL = (
    "MuJoCo cannot draw here, so only the view from above is shown. Without a display it needs "
    "MUJOCO_GL=egl or MUJOCO_GL=osmesa, and that library."
)
# The classes of renderer that failed to draw. MuJoCo aborts the process at a second attempt.
_without_opengl: set[type] = set()


class Rendering:
    """Draws overlays in the picture of the env's `Viewer`, or else in a panel beside its frame.

    Attributes:
        each_step: Whether the wrapper must call `show` after each step and reset.
    """

    def __init__(self, env: Any, suites: Sequence[Suite], overlay: bool) -> None:
        self._env, self._suites = env, suites
        self._mode = getattr(env, "render_mode", None)
        self._on = checks.flag("SensorObservation", "overlay", overlay)
        self._collections = _collections(env) if self._mode == "rgb_array_list" else []
        self._drawn: list[tuple[list[Any], int]] = []  # each list of frames, and its old length
        self.each_step = self._on and (self._mode == "human" or bool(self._collections))
        self._window = Window(fps=30)

    def muted(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """The env's ``step`` or ``reset``, made to show no frame before the sensors read it."""
        if not self.each_step:
            return method
        if self._collections and not self._drawn:
            self._drawn = [(it.frame_list, len(it.frame_list)) for it in self._collections]
        if viewer := self._viewer():
            return functools.partial(OverlayRequest(viewer, muted=True).during, method)
        return method

    def show(self) -> None:
        """Show the frame with its overlays. An env that has its own window gets a second one.

        Where the env collects its frames in a list, the overlays go into that.
        """
        if self._collections:
            self._draw_collected()
        elif self._viewer():
            self.render()
        elif (panel := self._panel(0, 480)) is not None:
            self._window.show(panel, wait=False)

    def render(self) -> Any:
        """What the env's ``render`` gives, with the overlays."""
        if not self._on or self._mode not in ("human", "rgb_array"):
            return self._env.render()
        if viewer := self._viewer():
            return OverlayRequest(viewer, self._suites).during(self._env.render)
        frames = self._env.render()
        inputs = self._suites[0].inputs
        if isinstance(frames, list | tuple) and inputs.batched_step is not None:
            worlds = (
                inputs.roster.worlds.tolist() if len(frames) == inputs.rows else range(len(frames))
            )
            return tuple(map(self._with_panel, frames, worlds))
        return self._with_panel(frames, 0)

    def picture(self) -> Any:
        """The first world with its overlays in any render mode, or None if nothing can draw it."""
        viewer, scene = self._viewer(), getattr(self._env.unwrapped, "scene", None)
        renderer = type(getattr(self._env.unwrapped, "mujoco_renderer", self._env.unwrapped))
        if self._mode == "rgb_array" and renderer not in _without_opengl:
            try:
                return self.render()
            except getattr(sys.modules.get("mujoco"), "FatalError", ()):
                _without_opengl.add(renderer)
                warnings.warn(_NO_OPENGL, SensorWarning, stacklevel=1)
        if viewer and isinstance(scene, Scene):
            return OverlayRequest(viewer, self._suites).during(viewer.render, scene, "rgb_array")
        return self._panel(0, 512)

    def close(self) -> None:
        """Close the second window."""
        self._window.close()

    def _draw_collected(self) -> None:
        """Add the overlays to the new frames, which were made before the sensors had read."""
        viewer, drawn, self._drawn = self._viewer(), self._drawn, []
        for world, (collection, (old, count)) in enumerate(
            zip(self._collections, drawn, strict=True)
        ):
            frames = collection.frame_list
            start = count if frames is old else 0
            if not viewer:
                frames[start:] = [self._with_panel(frame, world) for frame in frames[start:]]
            elif len(frames) > start:
                frames[-1] = OverlayRequest(viewer, self._suites).during(collection.env.render)

    def _viewer(self) -> Viewer | None:
        viewer = getattr(self._env.unwrapped, "viewer", None)
        return viewer if isinstance(viewer, Viewer) and not self._suites[0].adapter else None

    def _panel(self, world: int, height: int) -> Array | None:
        from sensorgym.viewer.overlays import drawable
        from sensorgym.viewer.panel import draw_top_view_panel

        shown = drawable(self._suites, world)
        return draw_top_view_panel(shown, height) if shown else None

    def _with_panel(self, frame: Any, world: int) -> Any:
        from sensorgym.viewer.panel import join_side_by_side

        panel = None if frame is None else self._panel(world, len(frame))
        return frame if panel is None else join_side_by_side(frame, panel)


def _collections(env: Any) -> list[Any]:
    """The wrapper that collects the frames of each world, if every world has one in reach."""
    worlds = getattr(env.unwrapped, "envs", None) if hasattr(env, "num_envs") else [env]
    found = [find_layer(world, RenderCollection) for world in worlds or ()]
    return [] if None in found else found
