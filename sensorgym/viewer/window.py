"""A window that shares no state with other windows or with ``pygame.display``."""

import os
import time
from typing import Any

from sensorgym._base.arrays import Array


def start_display() -> None:
    """Start pygame's display, by default without OpenGL.

    SDL does not notice when an env, such as MuJoCo's, makes its own OpenGL context the current one.
    Our window would then stay black, and the env's would freeze.
    """
    import pygame

    os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    pygame.display.init()


class Window:
    """Opens on the first frame, and again after another env has called ``pygame.quit``."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._parts: list[Any] = []  # the SDL window and its renderer
        self._next_frame_time = 0.0
        self._closed_by_user = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self._fps,)

    def show(self, frame: Array, wait: bool = True) -> None:
        """Show a frame; with ``wait``, no sooner than the frame rate allows."""
        import pygame
        from pygame._sdl2 import video

        if self._closed_by_user:
            return
        size = (frame.shape[1], frame.shape[0])
        if not self._parts:
            start_display()
            pygame.register_quit(self.close)
            window = video.Window("sensorgym", size)
            self._parts = [window, video.Renderer(window, accelerated=0)]
        window, renderer = self._parts
        picture = pygame.image.frombuffer(frame.tobytes(), size, "RGB")
        video.Texture.from_surface(renderer, picture).draw()
        renderer.present()
        del renderer
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is window:
                self._closed_by_user = True
                self.close()
            else:
                pygame.event.post(event)
        if wait:
            time.sleep(max(self._next_frame_time - time.perf_counter(), 0))
            self._next_frame_time = time.perf_counter() + 1 / self._fps

    def close(self) -> None:
        """Close the window, if it is open."""
        if self._parts:
            self._parts.pop()
            self._parts.pop().destroy()
