"""The networks for one sensor. Each takes a batch and gives a row of features per observation."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

CONVOLUTIONS: dict[int, Callable[..., nn.Module]] = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}
HEADS = 4
_SMALL = 8  # An axis of at most this many cells is not shrunk.


class Convolution(nn.Sequential):
    """A CNN for ``(batch, channels, *sizes)``, with as many layers as those sizes call for."""

    def __init__(self, channels: int, sizes: Sequence[int], features: int) -> None:
        layers: list[nn.Module] = []
        depth = 0
        while depth < 2 or max(sizes) > _SMALL:
            strides = [4 if n > 8 * _SMALL else 2 if n > _SMALL else 1 for n in sizes]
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
        # A finite penalty keeps the softmax of an empty list finite.
        penalty = (~present[:, None, None]).to(x.dtype) * torch.finfo(x.dtype).min / 2
        seen = nn.functional.scaled_dot_product_attention(query, key, value, penalty)
        x = torch.relu(x + self.mix(seen.transpose(1, 2).flatten(2)))
        weights = present.to(x.dtype)
        count = weights.sum(1, keepdim=True)
        mean = (x * weights[..., None]).sum(1) / count.clamp(min=1)
        return torch.cat([mean, count.log1p()], 1)
