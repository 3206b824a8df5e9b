"""`Library`: an array library and one of its devices."""

import functools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import array_api_compat
import numpy as np

from sensorgym._base.arrays import Array, per_row
from sensorgym._base.devices import is_jax_array, is_tensor, to_host

NUMPY = (np.ndarray, np.generic)  # torch.compile cannot trace their union.
_CREATORS = ("arange", "asarray", "empty", "eye", "full", "linspace", "ones", "zeros")
_NARROWER = {"float64": "float32", "int64": "int32", "uint64": "uint32"}


class Library:
    """The library and the device of an array.

    Attributes:
        name: The library's name.
        xp: Its namespace, whose functions make their arrays on that device. Where the device has no
            64-bit numbers, as in JAX by default, their dtypes stand for those of 32 bits.
        is_jax: Whether it is JAX, whose arrays never change and find their device themselves.
        has_values: False on torch's ``meta`` device, whose arrays have only shapes.
        is_torchs_cpu: Whether it is torch, on the CPU.
    """

    def __init__(self, like: Any) -> None:
        module, self.is_jax = array_api_compat.array_namespace(like), is_jax_array(like)
        self.name = "JAX" if self.is_jax else module.__name__.rpartition(".")[2]
        self.xp: Any = SimpleNamespace(**vars(module))
        device = None if self.is_jax else array_api_compat.device(like)
        self.has_values = getattr(device, "type", None) != "meta"
        self.is_torchs_cpu = getattr(device, "type", None) == "cpu"
        for name in () if self.is_jax else _CREATORS:
            setattr(self.xp, name, functools.partial(getattr(module, name), device=device))
        available = module.__array_namespace_info__().dtypes(device=device)
        for wide in () if "float64" in available else _NARROWER:
            if wide not in available:
                setattr(self.xp, wide, getattr(module, _NARROWER[wide]))

    def constant(self, array: Array) -> Any:
        """A copy of a NumPy array, which may be kept for later steps. Huge numbers saturate.

        For JAX it stays NumPy's: an array that is made in one trace cannot be used in the next.
        """
        xp, name = self.xp, array.dtype.name
        if name in _NARROWER and getattr(xp, name) == getattr(xp, _NARROWER[name]):
            if array.dtype.kind != "f":
                array = np.clip(array, np.iinfo(_NARROWER[name]).min, np.iinfo(_NARROWER[name]).max)
            with np.errstate(over="ignore"):
                array = array.astype(_NARROWER[name])
        return array.copy() if self.is_jax else xp.asarray(array.copy())

    def array(self, value: Any) -> Any:
        """What an env or a user gave, as an array on the device. It may share their memory."""
        if hasattr(value, "requires_grad"):  # A state would keep the graphs of all steps alive.
            value = value.detach()
        elif isinstance(value, NUMPY):
            value = self.constant(np.asarray(value))
        return self.xp.asarray(value)

    def zeros(self, like: Any, shape: Sequence[int], dtype: Any) -> Any:
        """Zeros of this shape for each row of a matrix, split among devices as its rows are."""
        xp = self.xp
        column = per_row(xp, xp.zeros_like(like[:, 0], dtype=dtype), 1 + len(shape))
        return xp.astype(xp.broadcast_to(column, (like.shape[0], *shape)), dtype, copy=True)

    def read(self, array: Any) -> Array:
        """An array as NumPy's. It waits for the device."""
        found: Array = (
            to_host(array) if is_tensor(array) else np.from_dlpack(self.xp.asarray(array))
        )
        return found


def place_of(array: Any) -> Any:
    """What the arrays that one `Library` serves have in common."""
    return "jax" if is_jax_array(array) else array.device
