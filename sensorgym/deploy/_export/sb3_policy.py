"""Takes a policy of Stable-Baselines3 or sb3-contrib."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.preprocessing import is_image_space
from torch import Tensor

from sensorgym._base.arrays import Array
from sensorgym.deploy._export.observations import WHOLE, Layout, misfit
from sensorgym.deploy._export.policy import Policy
from sensorgym.deploy._export.torch_actor import Actor, converted
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.spaces import ActionSpace


def from_sb3(
    network: Any, layouts: Sequence[Layout], space: ActionSpace, rows: int | None
) -> Policy:
    """The policy of a network, which must have been trained on these spaces."""
    if network.action_space != space:
        raise ValueError(
            f"{OWNER}: the model must have the env's action space, {space}, found "
            f"{network.action_space}"
        )
    layout = next((it for it in layouts if _fits(network.observation_space, it)), None)
    if layout is None:
        own = {key: spec.to_space() for key, spec in layouts[0].parts().items()}
        found = (
            f"a model for {network.observation_space}, where the wrapper has {own.get(WHOLE, own)}"
        )
        raise misfit(layouts, found)
    actor = _Actor(network, layout)
    return converted(actor, space, rows, actor.run)


class _Actor(Actor):
    """Does what ``predict(deterministic=True)`` does, in torch alone."""

    module: Any

    def __init__(self, network: Any, layout: Layout) -> None:
        is_masked = "action_masks" in inspect.signature(network.predict).parameters
        lstm = getattr(network, "lstm_actor", None)
        sizes = [] if lstm is None else [lstm.num_layers * lstm.hidden_size] * 2
        super().__init__(network, layout, is_masked, sizes)
        boxes = _boxes(network.observation_space)
        self._transposed = [
            key for key, it in layout.parts().items() if it.shape != boxes[key].shape
        ]

    def act(
        self, obs: dict[str, Tensor], mask: Tensor | None, states: list[Tensor]
    ) -> list[Tensor]:
        network, space = self.module, self.module.action_space
        given: Any = obs | {key: obs[key].movedim(-1, 1) for key in self._transposed}
        given = given.get(WHOLE, given)
        if states:
            action, states = self._recurrent(given, states)
        else:
            options = {} if mask is None else {"action_masks": mask}
            action = network._predict(given, deterministic=True, **options)
        if isinstance(space, spaces.Box) and network.squash_output:
            low, high = (torch.tensor(end.ravel()) for end in (space.low, space.high))
            action = low + 0.5 * (action.flatten(1) + 1) * (high - low)
        return [action, *states]

    def _recurrent(self, obs: Any, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """One step of the LSTM. The policy's own branches on values, which no graph can."""
        network, lstm = self.module, self.module.lstm_actor
        features = BaseModel.extract_features(network, obs, network.pi_features_extractor)
        by_layer = [torch.split(it, lstm.hidden_size, 1) for it in states]
        after = []
        for hidden, cell, weights in zip(*by_layer, lstm.all_weights, strict=True):
            gates = features @ weights[0].T + hidden @ weights[1].T + sum(weights[2:])
            keep_in, keep_cell, new, keep_out = gates.chunk(4, 1)
            cell = keep_cell.sigmoid() * cell + keep_in.sigmoid() * new.tanh()
            features = keep_out.sigmoid() * cell.tanh()
            after.append((features, cell))
        latent = network.mlp_extractor.forward_actor(features)
        action = network._get_action_dist_from_latent(latent).mode()
        return action, [torch.cat(parts, 1) for parts in zip(*after, strict=True)]

    def run(self, obs: dict[str, Array], mask: Array | None, state: Any) -> tuple[Array, Any]:
        options = {} if mask is None else {"action_masks": mask}
        action, state = self.module.predict(
            obs.get(WHOLE, obs), state, deterministic=True, **options
        )
        return np.asarray(action), state


def _boxes(space: spaces.Space[Any]) -> dict[str, Any]:
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {WHOLE: space}


def _fits(space: spaces.Space[Any], layout: Layout) -> bool:
    """Whether a model's space is that of a layout. It has the channels of pictures first."""
    boxes, parts = _boxes(space), layout.parts()
    if boxes.keys() != parts.keys():
        return False
    for key, spec in parts.items():
        own, box = spec.to_space(), boxes[key]
        is_picture = is_image_space(own) and is_image_space(box)
        if own != box and not (is_picture and box.shape == (own.shape[2], *own.shape[:2])):
            return False
    return True
