"""`OnnxPolicy`: runs a model exported by ML-Agents as a policy."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable
from sensorgym.core.splitting import is_array_list, split
from sensorgym.mlagents.onnx.model import MASKS, MEMORY_IN, MEMORY_OUT, Model
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.arrays import (
    as_array,
    as_reading,
    oriented,
    oriented_shape,
    to_float32,
    unity_order,
)
from sensorgym.mlagents.wire.masks import MASK, MaskFinder
from sensorgym.mlagents.wire.specs import unbounded_spec, unique_names
from sensorgym.sensors import ObservationSpec

_OWNER = "OnnxPolicy"


class OnnxPolicy:
    """Runs a model exported by ML-Agents: ``action = policy(obs)``, for one agent or a batch.

    Sensors feed the model in Unity's order, which is by name. Images go in as 0..1, with their
    channels first. Continuous actions are stretched from −1..1 to their bounds, and a sensor named
    ``action_mask`` is the mask. `serve` does the same.

    Args:
        path: The ``.onnx`` file, of model version 2 or 3.
        specs: The wrapper's ``specs``, which are checked against the model at once. Without
            them, the first observation is checked, and its images must have their channels last.
        action_space: One agent's action space. It is checked against the model, and gives the
            actions its form. Continuous actions need it, unless ``rescale`` is off. So does a model
            of version 2 with several branches.
        deterministic: Whether to take the likeliest action. If not, it is drawn, as in Unity.
        seed: The seed of those draws.
        rescale: Whether the model's −1..1 stands for the bounds of ``action_space``, as it does
            under `serve`. If not, its actions are only clipped to them.

    Attributes:
        action_space: As given. By default a Box, Discrete or MultiDiscrete; for mixed actions,
            a Dict of ``continuous`` and ``discrete``.

    Raises:
        ValueError: The file is no such model, or does not fit. The message gives both layouts.
    """

    def __init__(
        self,
        path: FilePath,
        specs: Mapping[str, ObservationSpec] | None = None,
        action_space: spaces.Space[Any] | None = None,
        *,
        deterministic: bool = False,
        seed: int | None = None,
        rescale: bool = True,
    ) -> None:
        rescale = checks.flag(_OWNER, "rescale", rescale)
        self._path = os.fspath(path)
        self._deterministic = checks.flag(_OWNER, "deterministic", deterministic)
        seed = None if seed is None else _checked_seed(seed)
        if specs is not None and not (
            isinstance(specs, Mapping)
            and all(isinstance(s, ObservationSpec) for s in specs.values())
        ):
            raise TypeError(
                f"{_OWNER}: specs must be a wrapper's specs, found {checks.show(specs)}"
            )
        self._random = np.random.default_rng(seed)
        self._memory: Array | None = None
        self._specs: dict[str, ObservationSpec] = {}
        self._input_sensors: dict[str, list[str]] = {}
        with naming(self._path):
            self._model = Model(path, seed)
            self._actions = self._checked_actions(action_space, rescale)
            self._outputs = self._output_names()
            if specs is not None and not self._try_specs(specs):
                raise self._mismatch_error(specs)
        self.action_space = self._actions.space

    def __call__(self, obs: Any, action_mask: Any = None) -> Any:
        """The action for an observation, or the actions for a batch. The memory advances.

        Args:
            obs: As the wrapper gives it, or a list with an array for each sensor.
            action_mask: The options of all branches, end to end: 1 where allowed. It may also be
                a sequence with a part for each branch. By default, the sensor of this name.
        """
        with naming(self._path):
            readings, batch_shape = self._readings(obs)
            inputs = self._inputs(readings, batch_shape)
            model, rows = self._model, batch_shape[0] if batch_shape else 1
            allowed = self._allowed(action_mask, readings, batch_shape).reshape(rows, model.options)
            if MASKS in model.inputs:
                inputs[MASKS] = allowed.astype(np.float32)
            elif not allowed.all() and model.version > 2:
                raise ValueError("the model takes no action mask")
            if MEMORY_IN in model.inputs:
                inputs[MEMORY_IN] = self._memory_input(rows)
            results = model.run(list(self._outputs.values()), inputs)
        found = dict(zip(self._outputs, results, strict=True))
        self._memory = found.get("memory")
        empty = np.zeros((rows, 0), np.float32)
        values, choices = found.get("continuous", empty), found.get("discrete", empty)
        if model.version == 2 and model.options:
            choices = self._sample_choices(choices.reshape(rows, model.options), allowed)
        if self._deterministic and model.lacks_tanh:
            values = np.tanh(values)
        return self._actions.join(
            self._actions.from_unity(values.reshape(*batch_shape, model.continuous)),
            choices.reshape(*batch_shape, len(self._actions.branches)),
        )

    def reset(self, rows: Any = None, *, seed: int | None = None) -> None:
        """Clear the recurrent memory, as at the start of an episode.

        Args:
            rows: In a batch, a mask or the indices of the agents that start anew. By default all.
            seed: Starts the draws of all agents again, as those of a new policy with this seed.
        """
        if seed is not None:
            seed = _checked_seed(seed)
            self._random = np.random.default_rng(seed)
            if not self._deterministic:
                self._model.reseed(seed)
        if rows is None:
            self._memory = None
        elif self._memory is not None and (rows := as_array(rows, "rows")).size:
            self._memory[rows] = 0

    def _checked_actions(self, space: spaces.Space[Any] | None, rescale: bool) -> ActionSpec:
        model = self._model
        if space is None:
            if rescale and model.continuous:
                raise ValueError(
                    "its continuous actions run from -1 to 1, and the env's may not. Pass "
                    "action_space=, or rescale=False to get them as they are."
                )
            if model.branches is None:
                raise ValueError(
                    f"a model of version 2 does not say how its {model.options} options form "
                    "branches. Pass action_space=."
                )
            return ActionSpec.from_sizes(model.continuous, model.branches)
        actions = ActionSpec(space, rescale)
        fits = actions.branches == model.branches
        described = f"branches {list(model.branches or ())}"
        if model.branches is None:
            fits = len(actions.branches) > 1 and sum(actions.branches) == model.options
            described = f"several branches of {model.options} options in all"
        if not fits or actions.continuous != model.continuous:
            raise ValueError(
                f"the model's actions are {model.continuous} continuous, {described}, but those of "
                f"{space} are {actions}"
            )
        return actions

    def _output_names(self) -> dict[str, str]:
        model, outputs = self._model, {}
        names = {"continuous": model.continuous_output, "discrete": model.discrete_output}
        for kind, name in names.items():
            if name is None:
                continue
            if self._deterministic and (kind == "continuous" or model.version > 2):
                name = f"deterministic_{kind}_actions"
                if name not in model.outputs:
                    raise ValueError(
                        f"deterministic=True needs the output {name}, which older models lack"
                    )
            outputs[kind] = name
        return outputs | ({"memory": MEMORY_OUT} if MEMORY_IN in model.inputs else {})

    def _try_specs(self, specs: Mapping[str, ObservationSpec]) -> bool:
        """Use these specs if they fit the model's inputs, and return whether they do."""
        names = unity_order(specs)
        matched = self._model.match_inputs([oriented_shape(specs[name], True) for name in names])
        if matched is not None:
            self._specs = dict(specs)
            self._input_sensors = {key: [names[i] for i in it] for key, it in matched.items()}
        return matched is not None

    def _infer_specs(self, obs: Any) -> None:
        """Infer the specs from an observation: as one agent's if that fits, or else a batch's."""
        if not hasattr(obs, "keys"):
            parts = obs if is_array_list(obs) else [obs]
            obs = dict(zip(unique_names([""] * len(parts)), parts, strict=True))
        shapes = {name: as_array(part).shape or (1,) for name, part in obs.items()}
        single = {name: unbounded_spec(shape) for name, shape in shapes.items()}
        as_batch = {name: unbounded_spec(shape[1:] or shape) for name, shape in shapes.items()}
        if not (self._try_specs(single) or self._try_specs(as_batch)):
            raise self._mismatch_error(single)

    def _mismatch_error(self, specs: Mapping[str, ObservationSpec]) -> ValueError:
        taken = [f"    {name}: {shape}" for name, shape in self._model.observations.items()]
        given = [f"    {name}: {oriented_shape(specs[name], True)}" for name in unity_order(specs)]
        lines = [
            "the model does not fit the sensors.",
            "  The model takes:",
            *taken,
            "  The sensors give, sorted by name as in Unity, with the channels of images first:",
            *given,
        ]
        return ValueError("\n".join(map(printable, lines)))

    def _readings(self, obs: Any) -> tuple[dict[str, Array], tuple[int, ...]]:
        """Each sensor's array, and the batch axis of the observation, if it has one."""
        if is_sequence(obs):
            obs = list(obs)
        if not self._specs:
            self._infer_specs(obs)
        readings = split(self._specs, obs, convert=as_array)[0]
        name, spec = next(iter(self._specs.items()))
        return readings, readings[name].shape[: -len(spec.shape)][:1]

    def _inputs(
        self, readings: Mapping[str, Array], batch_shape: tuple[int, ...]
    ) -> dict[str, Array]:
        """The model's inputs that sensors feed."""
        arrays = {}
        for name, spec in self._specs.items():
            with naming(f"sensor {name!r}"):
                array = to_float32(spec, as_reading(spec, readings[name], batch_shape))
            array = array if batch_shape else array[None]
            arrays[name] = oriented(spec, array, channels_first=True)
        inputs = {}
        for key, names in self._input_sensors.items():
            empty = np.zeros((*(batch_shape or (1,)), 0), np.float32)
            inputs[key] = np.concatenate([arrays[name] for name in names] or [empty], axis=1)
        return inputs

    def _allowed(
        self, mask: Any, readings: Mapping[str, Array], batch_shape: tuple[int, ...]
    ) -> Array:
        finder = MaskFinder(self._actions, self._specs)
        allowed = finder.allowed(mask, readings.get(MASK), batch_shape)
        if allowed is None:
            return np.ones((*batch_shape, self._model.options), bool)
        if mask is None:  # A final observation may allow nothing, and its action is not used.
            allowed |= ~allowed.any(axis=-1, keepdims=True)
        self._actions.check_has_options(allowed)
        return allowed

    def _memory_input(self, rows: int) -> Array:
        shape = (rows, *self._model.inputs[MEMORY_IN])
        if self._memory is None:
            return np.zeros(shape, np.float32)
        if len(self._memory) != rows:
            raise ValueError(
                f"the memory is that of {len(self._memory)} agents, found a batch of {rows}. "
                "Call reset() first."
            )
        return self._memory.reshape(shape)

    def _sample_choices(self, log_probabilities: Array, allowed: Array) -> Array:
        """Choose in each branch. With Gumbel noise added, the argmax is a random sample."""
        noise = 0 if self._deterministic else self._random.gumbel(size=allowed.shape)
        scores = np.where(allowed, log_probabilities + noise, -np.inf)
        branches = self._actions.split_by_branch(scores)
        return np.stack([branch.argmax(axis=1) for branch in branches], axis=1)


def _checked_seed(seed: Any) -> int:
    """The seed, reduced to fit ONNX Runtime's int64. Only its lowest 32 bits affect the draws."""
    return checks.count(_OWNER, "seed", seed, least=0) % 2**63
