"""`SpecEncoder`."""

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
    """Turns observations into one vector of features, with the network that each spec calls for.

    Translation-equivariant axes get a CNN. A variable-size axis gets attention, which ignores the
    order of the rows and the rows that are all zero. Everything else passes through, flattened.
    The features are joined in the order of the specs. Attention also sees all that passes through,
    and a CNN gets the goal signals among it as extra channels.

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
        self._axes = [_special_axes(name, spec) for name, spec in specs.items()]
        layout = list(zip(specs.values(), self._axes, strict=True))
        self.output_size = context = sum(spec.size for spec, axes in layout if not axes)
        self._goals = [
            i
            for i, (spec, axes) in enumerate(layout)
            if not axes and spec.observation_type == ObservationType.GOAL_SIGNAL
        ]
        goal_size = sum(layout[i][0].size for i in self._goals)
        self.networks = nn.ModuleList()  # Not a ModuleDict, which refuses names such as "type".
        for spec, axes in layout:
            sizes = [spec.shape[axis] for axis in axes]
            rest = spec.size // math.prod(sizes)
            if not axes:
                self.networks.append(nn.Identity())
            elif _VARIABLE in spec.dimension_properties:
                self.networks.append(Attention(rest, context, features))
                self.output_size += features + 1
            else:
                self.networks.append(Convolution(rest + goal_size, sizes, features))
                self.output_size += features
        # It follows .to(), so that even an encoder without weights knows its device and dtype.
        self.register_buffer("_anchor", torch.empty(0), persistent=False)

    def forward(self, obs: Any) -> Tensor:
        """The features, of shape ``(*leading axes, output_size)``."""
        lead, batches = self._batches(obs)
        vectors = [x.flatten(1) for x, axes in zip(batches, self._axes, strict=True) if not axes]
        parts = []
        for x, axes, network in zip(batches, self._axes, self.networks, strict=True):
            own = [axis + 1 for axis in axes]
            if isinstance(network, Attention):
                x = x.movedim(own[0], 1).unsqueeze(-1).flatten(2)
                context = torch.cat(vectors, 1) if vectors else self._anchor
                x = network(x, (x != 0).any(2), context)
            elif isinstance(network, Convolution):
                x = x.movedim(own, list(range(-len(own), 0)))
                x = x.unsqueeze(1).flatten(1, -len(own) - 1)
                goals = [batches[i].flatten(1)[(..., *[None] * len(own))] for i in self._goals]
                planes = [goal.expand(-1, -1, *x.shape[2:]) for goal in goals]
                x = network(torch.cat([x, *planes], 1) if planes else x)
            parts.append(x.flatten(1))
        return torch.cat(parts, 1).reshape(*lead, self.output_size)

    def _batches(self, obs: Any) -> tuple[tuple[int, ...], list[Tensor]]:
        """The leading axes, and each sensor's values as floats of shape ``(batch, *shape)``."""
        with checks.naming(_OWNER):
            parts, form = split(self._specs, obs, convert=torch.as_tensor)
        lead, batches = None, []
        for name, spec in self._specs.items():
            x = parts[name]
            lead = x.shape[: -len(spec.shape)] if lead is None else lead
            if x.shape != (*lead, *spec.shape):
                raise ValueError(
                    f"{_OWNER}: {name!r} must have shape {(*lead, *spec.shape)}, "
                    f"found {tuple(x.shape)}"
                )
            # Flattening has scaled the images. A recording gives a float image as bytes, where it
            # was stored as PNG.
            is_bytes = form != "flat" and (
                has_bytes(spec) or (is_image(spec) and x.dtype == torch.uint8)
            )
            x = x.to(self._anchor.device, self._anchor.dtype)
            batches.append((x / 255 if is_bytes else x).reshape(math.prod(lead), *spec.shape))
        return lead or (), batches


def check_specs(owner: str, specs: object) -> dict[str, ObservationSpec]:
    """One or more specs, by name."""
    if not isinstance(specs, Mapping) or not all(
        isinstance(spec, ObservationSpec) for spec in specs.values()
    ):
        raise TypeError(
            f"{owner}: specs must map names to ObservationSpecs, as a wrapper's specs does, "
            f"found {checks.show(specs)}"
        )
    checks.count(owner, "the number of specs", len(specs))
    return dict(specs)


def _special_axes(name: str, spec: ObservationSpec) -> list[int]:
    """The spatial axes, or the variable-size axis."""
    spatial, variable = (
        [axis for axis, found in enumerate(spec.dimension_properties) if found & kind]
        for kind in (_SPATIAL, _VARIABLE)
    )
    if spatial and variable:
        why = f"a CNN needs a fixed size, but axis {variable[0]} has a variable one"
    elif len(variable) > 1:
        why = f"attention takes 1 variable-size axis, found {len(variable)}"
    elif len(spatial) > max(CONVOLUTIONS):
        why = f"a CNN takes at most 3 translation-equivariant axes, found {len(spatial)}"
    else:
        return spatial or variable
    raise ValueError(f"{_OWNER} cannot serve the sensor {name!r} of shape {spec.shape}: {why}")
