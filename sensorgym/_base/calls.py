"""Calls a kernel again and again with the same arguments, which are converted only once.

numba takes longer to convert a small kernel's arguments than to run it. Here they are written to
a block of memory, as the machine words that the compiled kernel takes. No other module hands a
kernel an address, and none that is written here can go stale: the function that uses a block owns
all that the block points to, never changes it, and is left out of copies and pickles.
"""

import functools
import importlib
import operator
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numba.extending
import numpy as np
from numba.core import cgutils

from sensorgym._base.arrays import Shaped
from sensorgym._numba import kernel

_types: Any = numba.types  # whose stubs lack some names in some releases
_WORD = 8  # bytes for each of a compiled kernel's parameters, whatever its type
_BRIEF = 4096  # bytes of arrays, up to which releasing the GIL may take longer than the kernel


class Call:
    """A kernel with its arguments, which are fixed: to replace an array, make a new call.

    The kernel sees what the arrays hold at the time of each run.

    Args:
        function: A kernel that is a global of its module. It returns None, a bool or a number.
        args: Arrays, numbers, None, and tuples of these. Those outside tuples may be `Shaped`.
        runner: What calls the kernel, as `threads.runner` gives it.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        runner: Callable[..., Any] = operator.call,
    ) -> None:
        self._function, self._given, self._runner = function, args, runner
        self._args = with_views(args)
        self._bound: Callable[[], Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (name_of(self._function), self._given, self._runner)

    def run(self) -> Any:
        """Run the kernel, and return its result. The first run binds it."""
        if self._bound is None:
            if self._runner is operator.call and not numba.config.DISABLE_JIT:
                self._bound = _bind(self._function, self._args)
            else:
                self._bound = functools.partial(self._runner, self._function, *self._args)
            # From now on no Python code lies in between.
            self.run = self._bound  # type: ignore[method-assign]
        return self._bound()


def with_views(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments as a kernel takes them, with a view for each that is `Shaped`."""
    return tuple([arg.view if type(arg) is Shaped else arg for arg in args])


def name_of(function: Callable[..., Any]) -> tuple[str, str]:
    """What to pickle in a kernel's place. numba would pickle its code, and compile it again."""
    return function.__module__, function.__name__


def kernel_named(module: str, name: str) -> Any:
    """The inverse of `name_of`."""
    return getattr(importlib.import_module(module), name)


def _restore(name: tuple[str, str], args: tuple[Any, ...], runner: Callable[..., Any]) -> Call:
    return Call(kernel_named(*name), args, runner)


def _bind(function: Any, args: tuple[Any, ...]) -> Callable[[], Any]:
    kinds = tuple(map(numba.typeof, args))
    function.compile(kinds)
    compiled = function.overloads[kinds]
    result = compiled.signature.return_type
    if not isinstance(result, _types.NoneType | _types.Boolean | _types.Integer | _types.Float):
        raise TypeError(f"a bound kernel must return None, a bool or a number, found {result}")
    words = list(_words(args))
    if len(words) != len(compiled.target_context.get_arg_packer(kinds).argument_types):
        raise RuntimeError(f"numba {numba.__version__} passes arguments in an unknown way")
    code = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    content = b"".join(word.ljust(_WORD, b"\0") for word in (struct.pack("P", code), *words))
    block = np.frombuffer(content, np.uint64).copy()
    entry = _entry(_enter if _bytes(args) > _BRIEF else _enter_briefly, (result, *kinds))
    # The entry ignores the value of its first argument, which keeps everything alive.
    return functools.partial(entry, (compiled, args, block), block.ctypes.data)


def _words(value: Any) -> Iterator[bytes]:
    """The parameters in which compiled code takes a value."""
    if isinstance(value, tuple):
        for part in value:
            yield from _words(part)
    elif isinstance(value, np.ndarray):  # The first two are its owners: none, so none is counted.
        yield from (b"", b"")
        yield from (struct.pack("n", value.size), struct.pack("n", value.itemsize))
        yield struct.pack("P", value.ctypes.data)
        yield from (struct.pack("n", number) for number in (*value.shape, *value.strides))
    elif value is None:
        yield b""
    elif isinstance(value, int | float | np.bool_ | np.integer | np.floating):
        yield np.array(value, str(numba.typeof(value))).tobytes()
    else:
        raise TypeError(f"a bound kernel cannot take {type(value).__name__}")


def _bytes(value: Any) -> int:
    return sum(map(_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


@functools.cache
def _entry(enter: Any, kinds: tuple[Any, ...]) -> Any:
    """An entry for a result and arguments of these types, without numba's choice of overload."""
    return enter.compile((_types.TypeRef(_types.Tuple(kinds)), _types.uintp))


def _call_block(_: Any, kinds: Any, address: Any) -> Any:
    result, *arguments = kinds.instance_type

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def load(i: int, kind: Any) -> Any:
            place = builder.add(args[1], args[1].type(i * _WORD))
            return builder.load(builder.inttoptr(place, kind.as_pointer()))

        convention, packer = context.call_conv, context.get_arg_packer(arguments)
        code = load(0, convention.get_function_type(result, arguments).as_pointer())
        words = [load(i, kind) for i, kind in enumerate(packer.argument_types, 1)]
        values = packer.from_arguments(builder, words)
        status, value = convention.call_function(builder, code, result, arguments, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return result(kinds, address), generate


_call = numba.extending.intrinsic(_call_block)


@kernel
def _enter(kinds: Any, address: int) -> Any:
    """Call the code whose address is a block's first word, with the other words."""
    return _call(kinds, address)


@kernel
def _enter_briefly(kinds: Any, address: int) -> Any:
    """`_enter`, with the GIL held."""
    return _call(kinds, address)


getattr(_enter_briefly, "targetoptions", {})["nogil"] = False  # Without the JIT it has none.
