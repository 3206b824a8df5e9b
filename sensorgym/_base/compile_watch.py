"""Says why the program waits while numba compiles our kernels, and shortens that wait."""

import gc
import logging
import time
from typing import Any
from weakref import WeakSet

_PATIENCE = 1.0  # After so many seconds of compiling in all, the user is told.
_NOTICE = "sensorgym is compiling its kernels. This takes some seconds, and the result is cached."


class CompileWatch:
    """Listens to numba's compiling, and pauses the garbage collector, which would slow it.

    Attributes:
        kernels: The functions to watch. Whatever else the program compiles is left alone.
    """

    def __init__(self) -> None:
        self.kernels: WeakSet[Any] = WeakSet()
        self._current: Any = None  # the kernel that is being compiled, with the helpers it calls
        self._spent = self._start = 0.0
        self._was_collecting = self._has_told = False

    def on_start(self, event: Any) -> None:
        if self._current is None and event.data["dispatcher"] in self.kernels:
            self._current, self._start = event.data, time.monotonic()
            self._was_collecting = gc.isenabled()
            gc.disable()
        is_due = self._current and self._spent + time.monotonic() - self._start > _PATIENCE
        if is_due and not self._has_told:
            self._has_told = True
            logging.getLogger("sensorgym").warning(_NOTICE)

    def on_end(self, event: Any) -> None:
        if event.data is self._current:
            self._current = None
            self._spent += time.monotonic() - self._start
            if self._was_collecting:
                gc.enable()
