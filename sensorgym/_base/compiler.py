"""numba's compiler, with Python's full garbage collections put off while it works."""

import gc
from collections.abc import Callable
from typing import Any

from numba.core import compiler

_NEVER = 2**30


class Compiler(compiler.Compiler):  # type: ignore[misc]
    """Compiles one kernel. numba's lock lets only one thread do that at a time.

    Compiling makes millions of objects that stay in use until it ends. Each full collection would
    go through them all in vain, and through all that the program holds besides.
    """

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        young, middle, old = gc.get_threshold()
        gc.set_threshold(young and max(young, 100_000), _NEVER, old)
        try:
            return super().compile_extra(func)
        finally:
            gc.set_threshold(young, middle, old)
