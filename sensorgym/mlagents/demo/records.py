"""Decodes the records of a ``.demo`` file."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.messages import parse
from sensorgym.mlagents.wire.observations import ImageOrder, ObservationDecoder
from sensorgym.mlagents.wire.specs import unique_names

DONE, TRUNCATED, ACTION = 0, 1, slice(4, 6)  # indices into a row
_BOOL_BYTES = (b"\0", b"\1")
_NEGATED = bytes([1] + [0] * 255)
_pack_float = struct.Struct("<f").pack


class RecordDecoder:
    """Decodes a record into a row: a list with the bytes for each of `Demonstration`'s arrays.

    Its columns are done, truncated, reward, group reward, continuous actions, discrete actions and
    action mask, and then one for each sensor.

    Attributes:
        names: The sensors' names, as recorded.
        specs: Their specs, under unique names.
        row_bytes: The size of a row.
        no_action: The columns of an action of zeros.
        ambiguous_images: The sensors that cannot be decoded without an ``image_order``.
    """

    def __init__(self, brain: Any, first: bytes, image_order: ImageOrder) -> None:
        self.actions = actions = read_action_spec(brain)
        observations = parse("Pair", first).agent_info.observations
        if not observations:
            raise ValueError("expected one or more observations, found none")
        limits.check("a record", len(observations), limits.SENSORS, "observations")
        self._decoders = []
        for i, data in enumerate(observations):
            with naming(f"observation {i}"):
                self._decoders.append(ObservationDecoder(data, image_order))
        self._choices = struct.Struct(f"<{len(actions.branches)}q")
        self._zero_floats = bytes(4 * actions.continuous)
        self._all_allowed = b"\1" * sum(actions.branches)
        self.no_action = [self._zero_floats, bytes(self._choices.size)]
        self.row_bytes = 10 + len(self._zero_floats) + self._choices.size + len(self._all_allowed)
        self.row_bytes += sum(decoder.nbytes for decoder in self._decoders)
        limits.check("a decoded record", self.row_bytes, limits.RECORD_BYTES, "bytes")
        self.names = [decoder.name for decoder in self._decoders]
        specs = (decoder.spec() for decoder in self._decoders)
        self.specs = dict(zip(unique_names(self.names), specs, strict=True))
        pairs = zip(self.specs, self._decoders, strict=True)
        self.ambiguous_images = [name for name, decoder in pairs if decoder.needs_image_order]

    def decode(self, data: bytes) -> list[bytes]:
        pair = parse("Pair", data)
        info, action = pair.agent_info, pair.action_info
        floats = action.unscaled_actions or action.continuous_actions
        choices, mask = action.discrete_actions, info.action_mask
        if not floats and not choices:
            floats, choices = self._deprecated_actions(action.vector_actions_deprecated)
        if len(floats) != len(self._zero_floats) or 8 * len(choices) != self._choices.size:
            raise ValueError(
                f"expected an action of {self.actions}, found {len(floats) / 4:g} continuous and "
                f"{len(choices)} discrete"
            )
        row = [
            _BOOL_BYTES[info.done],
            _BOOL_BYTES[info.max_step_reached],
            _pack_float(info.reward),
            _pack_float(info.group_reward),
            floats,
            self._choices.pack(*choices),
            # Unity marks what is forbidden, and ignores a mask of another length.
            mask.translate(_NEGATED) if len(mask) == len(self._all_allowed) else self._all_allowed,
        ]
        observations, decoders = info.observations, self._decoders
        if len(observations) != len(decoders):
            raise ValueError(f"expected {len(decoders)} observations, found {len(observations)}")
        for i, decoder in enumerate(decoders):
            try:
                row.append(decoder.decode(observations[i]))
            except ValueError as error:
                raise ValueError(f"sensor {list(self.specs)[i]!r}: {error}") from None
        return row

    def arrays(self, columns: Sequence[bytearray]) -> dict[str, Any]:
        """Turn the joined columns of many rows into `Demonstration`'s fields, without copying."""
        done, truncated, rewards, group_rewards, floats, choices, masks, *observations = columns

        def view(column: bytearray, dtype: Any, *shape: int) -> Array:
            return np.frombuffer(column, dtype).reshape(len(done), *shape)

        return {
            "observations": [
                view(column, spec.dtype, *spec.shape)
                for column, spec in zip(observations, self.specs.values(), strict=True)
            ],
            "actions": self.actions.join(
                view(floats, "<f4", self.actions.continuous),
                view(choices, "<i8", len(self.actions.branches)),
            ),
            "action_masks": view(masks, bool, len(self._all_allowed)),
            "rewards": view(rewards, "<f4"),
            "group_rewards": view(group_rewards, "<f4"),
            "dones": view(done, bool),
            "truncations": view(truncated, bool),
        }

    def _deprecated_actions(self, values: bytes) -> tuple[bytes, list[int]]:
        """Split the single list in which old records keep both floats and choices."""
        if not values:
            return self._zero_floats, [0] * len(self.actions.branches)
        floats, rest = values[: len(self._zero_floats)], values[len(self._zero_floats) :]
        choices = np.frombuffer(rest, "<f4").tolist() if rest else []
        if not all(abs(choice) < 2**31 and choice.is_integer() for choice in choices):
            raise ValueError(f"discrete actions must be whole, found {checks.show(choices)}")
        return floats, [int(choice) for choice in choices]


def read_action_spec(brain: Any) -> ActionSpec:
    """The actions that BrainParameters declare, in the present fields or the deprecated ones."""
    spec, sizes = brain.action_spec, list(brain.vector_action_size_deprecated)
    if spec.num_continuous_actions or spec.num_discrete_actions:
        continuous, branches = spec.num_continuous_actions, list(spec.discrete_branch_sizes)
        bounds = _action_bounds(brain.action_range, continuous) if brain.action_range else ()
        return ActionSpec.from_sizes(continuous, branches, *bounds)
    if brain.vector_action_space_type_deprecated == 1:
        return ActionSpec.from_sizes(sum(sizes[:1]), ())
    return ActionSpec.from_sizes(0, sizes)


def _action_bounds(data: bytes, continuous: int) -> Array:
    values = np.frombuffer(data, "<f4")
    if len(values) != 2 * continuous or not np.isfinite(values).all():
        raise ValueError(
            f"expected two finite bounds for each of {continuous} continuous actions, found "
            f"{checks.show(values.tolist())}"
        )
    return values.reshape(2, continuous)
