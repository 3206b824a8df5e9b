"""`SpecEncoder`: a torch network that is built from the sensors' specs."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from sensorgym._base import checks
from sensorgym.core.spec import (
    DimensionProperty,
    ObservationSpec,
    ObservationType,
    has_bytes,
    is_image,
)
from sensorgym.core.splitting import split
from sensorgym.encoders.layers import CONVOLUTIONS, HEADS, Attention, Convolution

_OWNER = "SpecEncoder"
_SPATIAL, _VARIABLE = DimensionProperty.TRANSLATIONAL_EQUIVARIANCE, DimensionProperty.VARIABLE_SIZE


class SpecEncoder(nn.Module):
    """Turns observations into one vector of features, with a network that suits each spec.

    Translation-equivariant axes get a CNN. A variable-size axis gets attention, which ignores the
    order of the rows and the rows that are all zero. Every other sensor is only flattened. The
    features are joined in the order of the specs. Attention also gets the flattened sensors as
    context, and a CNN gets those that are goal signals as extra channels.

    It takes observations as a wrapper gives them, in arrays or tensors with any leading axes: a
    mapping by name, a list in order, one sensor's array, or the vector of ``flatten=True``. It
    scales uint8 images to 0..1 itself, and skips keys that have no spec.

    Args:
        specs: Each sensor's spec, by name, as in a wrapper's ``specs``.
        features: The width of each CNN's and each attention's output, a multiple of 4. An entity
            list adds one feature for its length.

    Attributes:
        output_size: How many features there are in all.

    Examples:
        >>> import torch
        >>> from sensorgym.encoders import SpecEncoder
        >>> from sensorgym.sensors import ObservationSpec
        >>> specs = {"view": ObservationSpec.visual(8, 8, 3), "speed": ObservationSpec.vector(2)}
        >>> encoder = SpecEncoder(specs, features=16)
        >>> encoder({"view": torch.zeros(5, 8, 8, 3), "speed": torch.zeros(5, 2)}).shape
        torch.Size([5, 18])
    """

    _anchor: Tensor

    def __init__(self, specs: Mapping[str, ObservationSpec], *, features: int = 64) -> None:
        super().__init__()
        self._specs = check_specs(_OWNER, specs)
        if checks.count(_OWNER, "features", features) % HEADS:
            raise ValueError(f"{_OWNER}: features must be a multiple of {HEADS}, found {features}")
        self._axes = [_spatial_or_variable_axes(name, spec) for name, spec in specs.items()]
        sensors = list(zip(specs.values(), self._axes, strict=True))
        self.output_size = context_size = sum(spec.size for spec, axes in sensors if not axes)
        self._goals = [
            i
            for i, (spec, axes) in enumerate(sensors)
            if not axes and spec.observation_type == ObservationType.GOAL_SIGNAL
        ]
        goal_size = sum(sensors[i][0].size for i in self._goals)
        self.networks = nn.ModuleList()  # Not a ModuleDict, which refuses names such as "type".
        for spec, axes in sensors:
            sizes = [spec.shape[axis] for axis in axes]
            channels = spec.size // math.prod(sizes)
            if not axes:
                self.networks.append(nn.Identity())
            elif _VARIABLE in spec.dimension_properties:
                self.networks.append(Attention(channels, context_size, features))
                self.output_size += features + 1
            else:
                self.networks.append(Convolution(channels + goal_size, sizes, features))
                self.output_size += features
        # .to() moves this empty buffer, so an encoder without weights knows its device and dtype.
        self.register_buffer("_anchor", torch.empty(0), persistent=False)

    def forward(self, obs: Any) -> Tensor:
        """The features, of shape ``(*leading axes, output_size)``."""
        leading, batches = self._batches(obs)
        vectors = [x.flatten(1) for x, axes in zip(batches, self._axes, strict=True) if not axes]
        parts = []
        for x, axes, network in zip(batches, self._axes, self.networks, strict=True):
            dims = [axis + 1 for axis in axes]
            if isinstance(network, Attention):
                x = x.movedim(dims[0], 1).unsqueeze(-1).flatten(2)
                context = torch.cat(vectors, 1) if vectors else self._anchor
                x = network(x, (x != 0).any(2), context)
            elif isinstance(network, Convolution):
                x = x.movedim(dims, list(range(-len(dims), 0)))
                x = x.unsqueeze(1).flatten(1, -len(dims) - 1)
                goals = [batches[i].flatten(1)[(..., *[None] * len(dims))] for i in self._goals]
                planes = [goal.expand(-1, -1, *x.shape[2:]) for goal in goals]
                x = network(torch.cat([x, *planes], 1) if planes else x)
            parts.append(x.flatten(1))
        return torch.cat(parts, 1).reshape(*leading, self.output_size)

    def _batches(self, obs: Any) -> tuple[tuple[int, ...], list[Tensor]]:
        """The leading axes, and each sensor's values as floats of shape ``(batch, *shape)``."""
        with checks.naming(_OWNER):
            parts, form = split(self._specs, obs, convert=torch.as_tensor)
        leading, batches = None, []
        for name, spec in self._specs.items():
            x = parts[name]
            leading = x.shape[: -len(spec.shape)] if leading is None else leading
            if x.shape != (*leading, *spec.shape):
                raise ValueError(
                    f"{_OWNER}: {name!r} must have shape {(*leading, *spec.shape)}, "
                    f"found {tuple(x.shape)}"
                )
            # Flat observations are scaled already. A recording's PNG images are always uint8.
            is_bytes = form != "flat" and (
                has_bytes(spec) or (is_image(spec) and x.dtype == torch.uint8)
            )
            x = x.to(self._anchor.device, self._anchor.dtype)
            batches.append((x / 255 if is_bytes else x).reshape(math.prod(leading), *spec.shape))
        return leading or (), batches


def check_specs(owner: str, specs: object) -> dict[str, ObservationSpec]:
    """Check that ``specs`` maps names to one or more specs, and return it as a dict."""
    if not isinstance(specs, Mapping) or not all(
        isinstance(spec, ObservationSpec) for spec in specs.values()
    ):
        raise TypeError(
            f"{owner}: specs must map names to ObservationSpecs, as a wrapper's specs does, "
            f"found {checks.show(specs)}"
        )
    checks.count(owner, "the number of specs", len(specs))
    return dict(specs)


def _spatial_or_variable_axes(name: str, spec: ObservationSpec) -> list[int]:
    spatial, variable = (
        [axis for axis, found in enumerate(spec.dimension_properties) if found & kind]
        for kind in (_SPATIAL, _VARIABLE)
    )
    if spatial and variable:
        reason = f"a CNN needs a fixed size, but axis {variable[0]} has a variable one"
    elif len(variable) > 1:
        reason = f"attention takes 1 variable-size axis, found {len(variable)}"
    elif len(spatial) > max(CONVOLUTIONS):
        reason = f"a CNN takes at most 3 translation-equivariant axes, found {len(spatial)}"
    else:
        return spatial or variable
    raise ValueError(f"{_OWNER} cannot serve the sensor {name!r} of shape {spec.shape}: {reason}")
