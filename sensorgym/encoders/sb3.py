"""`SpecEncoder` as a features extractor of Stable-Baselines3."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from sensorgym._base.extras import require
from sensorgym.sensors import ObservationSpec

require("stable_baselines3", "sb3")

import torch  # noqa: E402
from stable_baselines3.common.preprocessing import is_image_space  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from torch import Tensor  # noqa: E402

from sensorgym.encoders.encoder import SpecEncoder, check_specs  # noqa: E402

__all__ = ["SpecExtractor"]

_OWNER = "SpecExtractor"


class SpecExtractor(BaseFeaturesExtractor):
    """A `SpecEncoder` for a policy's ``features_extractor_class``.

    Stable-Baselines3 transposes and scales every observation that is shaped like an image. This
    class undoes both, so the encoder gets what the wrapper gave.

    Args:
        observation_space: The policy passes it.
        specs: The wrapper's ``specs``. Pass it in ``features_extractor_kwargs``.
        features: As for `SpecEncoder`.

    Attributes:
        encoder: The `SpecEncoder`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        specs: Mapping[str, ObservationSpec],
        *,
        features: int = 64,
    ) -> None:
        encoder = SpecEncoder(check_specs(_OWNER, specs), features=features)
        super().__init__(observation_space, encoder.output_size)
        self.encoder = encoder
        boxes = getattr(observation_space, "spaces", dict.fromkeys(specs, observation_space))
        # For each sensor that Stable-Baselines3 treats as an image: whether it is transposed.
        self._images = {
            name: boxes[name].shape != spec.shape
            for name, spec in specs.items()
            if name in boxes and is_image_space(boxes[name])
        }

    def forward(self, observations: Any) -> Tensor:
        for name, transposed in self._images.items():
            is_dict = isinstance(observations, Mapping)
            image = observations[name] if is_dict else observations
            if not torch.compiler.is_compiling() and image.max() > 1:
                raise ValueError(
                    f"{_OWNER}: {name!r} must arrive scaled to 0..1, found {image.max():g}. "
                    "Leave the policy's normalize_images on."
                )
            image = 255 * (image.movedim(-3, -1) if transposed else image)
            observations = {**observations, name: image} if is_dict else image
        features: Tensor = self.encoder(observations)
        return features
