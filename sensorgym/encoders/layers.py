"""The networks for single sensors. Each turns a batch into one row of features per observation."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

CONVOLUTIONS: dict[int, Callable[..., nn.Module]] = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}
HEADS = 4
_MAX_UNSHRUNK = 8  # A CNN keeps a stride of 1 along an axis with at most this many cells.


class Convolution(nn.Sequential):
    """A CNN for ``(batch, channels, *sizes)``. Larger inputs get more layers."""

    def __init__(self, channels: int, sizes: Sequence[int], features: int) -> None:
        layers: list[nn.Module] = []
        depth = 0
        while depth < 2 or max(sizes) > _MAX_UNSHRUNK:
            strides = [4 if n > 8 * _MAX_UNSHRUNK else 2 if n > _MAX_UNSHRUNK else 1 for n in sizes]
            kernel = [max(2 * s - 1, 3) for s in strides]
            padding = [k // 2 for k in kernel]
            out = 32 if depth else 16
            convolution = CONVOLUTIONS[len(sizes)](channels, out, kernel, strides, padding)
            layers += [convolution, nn.ReLU()]
            sizes = [math.ceil(n / s) for n, s in zip(sizes, strides, strict=True)]
            channels, depth = out, depth + 1
        dense = nn.Linear(channels * math.prod(sizes), features)
        super().__init__(*layers, nn.Flatten(), dense, nn.ReLU())


class Attention(nn.Module):
    """Self-attention over ``(batch, entities, size)``, then a mean of the present entities.

    Each entity is embedded together with the observation's vectors, so what matters about it may
    depend on the observer's state. The last feature is log(1 + count), which a mean would lose.
    """

    def __init__(self, size: int, context: int, features: int) -> None:
        super().__init__()
        self.entity = nn.Linear(size, features)
        self.context = nn.Linear(context, features, bias=False) if context else None
        self.embed = nn.Sequential(nn.ReLU(), nn.Linear(features, features), nn.LayerNorm(features))
        self.project = nn.Linear(features, 3 * features)
        self.mix = nn.Linear(features, features)

    def forward(self, entities: Tensor, present: Tensor, context: Tensor) -> Tensor:
        x = self.entity(entities)
        if self.context is not None:
            x = x + self.context(context)[:, None]
        x = self.embed(x)
        query, key, value = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Absent entities get a finite penalty: with -inf, an empty list would give NaN.
        penalty = (~present[:, None, None]).to(x.dtype) * torch.finfo(x.dtype).min / 2
        attended = nn.functional.scaled_dot_product_attention(query, key, value, penalty)
        x = torch.relu(x + self.mix(attended.transpose(1, 2).flatten(2)))
        weights = present.to(x.dtype)
        count = weights.sum(1, keepdim=True)
        mean = (x * weights[..., None]).sum(1) / count.clamp(min=1)
        return torch.cat([mean, count.log1p()], 1)
