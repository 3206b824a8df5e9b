"""Where the arrays of torch and JAX are, and how they get to main memory."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def is_tensor(value: Any) -> bool:
    """Whether a value is an array of torch or JAX. It imports neither."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())) or is_jax_array(value)


def is_jax_array(value: Any) -> bool:
    """Whether a value is an array of JAX, or stands for one while a function is traced."""
    return type(value).__module__.startswith(("jax.", "jaxlib."))


def is_on_cpu(tensor: Any) -> bool:
    """Whether a tensor is in main memory."""
    if is_jax_array(tensor):
        return all(device.platform == "cpu" for device in tensor.devices())
    return bool(tensor.device.type == "cpu")


def leaves(value: Any) -> Iterator[Any]:
    """Each value in nested dicts, tuples and dataclasses."""
    if dataclasses.is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, Mapping | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(part)
    else:
        yield value


def to_host(value: Any) -> Any:
    """A value whose tensors are NumPy arrays, in containers too. It waits for their device."""
    if is_tensor(value):
        if "bfloat16" in str(value.dtype):  # NumPy has none.
            value = value.astype(np.float32) if is_jax_array(value) else value.float()
        return np.asarray(value if is_jax_array(value) else value.detach().cpu())
    if isinstance(value, Mapping):
        return {key: to_host(part) for key, part in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(to_host, value))
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return np.fromiter(map(to_host, value), object, len(value))
    return value
