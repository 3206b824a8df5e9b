"""A stand-in for the tensors of torch."""

import numpy as np


class Tensor:
    """Like torch's, it refuses conversion while it has a gradient."""

    def __init__(self, values, requires_grad=True, on_gpu=False):
        self._values, self.requires_grad, self._on_gpu = np.asarray(values), requires_grad, on_gpu
        self.ndim, self.shape = self._values.ndim, self._values.shape

    def detach(self):
        return Tensor(self._values, False, self._on_gpu)

    def __dlpack_device__(self):
        return (2 if self._on_gpu else 1), 0

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")
        return self._values
