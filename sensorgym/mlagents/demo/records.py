"""The records of a ``.demo`` file, decoded into the bytes of their arrays."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.actions import Actions
from sensorgym.mlagents.wire.messages import parse
from sensorgym.mlagents.wire.observations import ImageOrder, ObservationDecoder
from sensorgym.mlagents.wire.specs import unique_names

DONE, STOPPED, ACTION = 0, 1, slice(4, 6)  # the columns of a row
_FLAGS = (b"\0", b"\1")
_NEGATED = bytes([1] + [0] * 255)
_float = struct.Struct("<f").pack


class RecordDecoder:
    """Turns a record into a row: the bytes that it adds to each of a demonstration's arrays.

    Attributes:
        names: The sensors' names, as recorded.
        specs: Their specs, under unique names.
        row_bytes: The size of a row.
        no_action: The columns of an action of zeros.
        unordered: The unique names of the sensors that need an image order, and have none.
    """

    def __init__(self, brain: Any, first: bytes, image_order: ImageOrder) -> None:
        self.actions = actions = brain_actions(brain)
        observations = parse("Pair", first).agent_info.observations
        if not observations:
            raise ValueError("expected one or more observations, found none")
        limits.check("a record", len(observations), limits.SENSORS, "observations")
        self._decoders = []
        for i, data in enumerate(observations):
            with naming(f"observation {i}"):
                self._decoders.append(ObservationDecoder(data, image_order))
        self._choices = struct.Struct(f"<{len(actions.branches)}q")
        self._no_floats, self._all = bytes(4 * actions.continuous), b"\1" * sum(actions.branches)
        self.no_action = [self._no_floats, bytes(self._choices.size)]
        self.row_bytes = 10 + len(self._no_floats) + self._choices.size + len(self._all)
        self.row_bytes += sum(decoder.nbytes for decoder in self._decoders)
        limits.check("a decoded record", self.row_bytes, limits.RECORD_BYTES, "bytes")
        self.names = [decoder.name for decoder in self._decoders]
        self.specs = dict(
            zip(unique_names(self.names), (d.spec() for d in self._decoders), strict=True)
        )
        pairs = zip(self.specs, self._decoders, strict=True)
        self.unordered = [name for name, decoder in pairs if decoder.needs_order]

    def decode(self, data: bytes) -> list[bytes]:
        pair = parse("Pair", data)
        info, action = pair.agent_info, pair.action_info
        floats = action.unscaled_actions or action.continuous_actions
        choices, mask = action.discrete_actions, info.action_mask
        if not floats and not choices:
            floats, choices = self._legacy(action.vector_actions_deprecated)
        if len(floats) != len(self._no_floats) or 8 * len(choices) != self._choices.size:
            raise ValueError(
                f"expected an action of {self.actions}, found {len(floats) / 4:g} continuous and "
                f"{len(choices)} discrete"
            )
        row = [
            _FLAGS[info.done],
            _FLAGS[info.max_step_reached],
            _float(info.reward),
            _float(info.group_reward),
            floats,
            self._choices.pack(*choices),
            # Unity marks what is forbidden, and ignores a mask of another length.
            mask.translate(_NEGATED) if len(mask) == len(self._all) else self._all,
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
        """The rows, joined column by column, as a demonstration's fields. Nothing is copied."""
        done, stopped, rewards, group_rewards, floats, choices, masks, *observations = columns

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
            "action_masks": view(masks, bool, len(self._all)),
            "rewards": view(rewards, "<f4"),
            "group_rewards": view(group_rewards, "<f4"),
            "dones": view(done, bool),
            "truncations": view(stopped, bool),
        }

    def _legacy(self, values: bytes) -> tuple[bytes, list[int]]:
        """The floats and choices of an old record, which has one list for both, or none."""
        if not values:
            return self._no_floats, [0] * len(self.actions.branches)
        floats, rest = values[: len(self._no_floats)], values[len(self._no_floats) :]
        choices = np.frombuffer(rest, "<f4").tolist() if rest else []
        if not all(abs(choice) < 2**31 and choice.is_integer() for choice in choices):
            raise ValueError(f"discrete actions must be whole, found {checks.show(choices)}")
        return floats, [int(choice) for choice in choices]


def brain_actions(brain: Any) -> Actions:
    """The actions that BrainParameters declare, in the present fields or the deprecated ones."""
    spec, sizes = brain.action_spec, list(brain.vector_action_size_deprecated)
    if spec.num_continuous_actions or spec.num_discrete_actions:
        continuous, branches = spec.num_continuous_actions, list(spec.discrete_branch_sizes)
        if not brain.action_range:
            return Actions.of_unity(continuous, branches)
        return Actions.of_unity(continuous, branches, *_range(brain.action_range, continuous))
    if brain.vector_action_space_type_deprecated == 1:
        return Actions.of_unity(sum(sizes[:1]), ())
    return Actions.of_unity(0, sizes)


def _range(data: bytes, continuous: int) -> Array:
    """The low and the high bounds of the continuous actions."""
    values = np.frombuffer(data, "<f4")
    if len(values) != 2 * continuous or not np.isfinite(values).all():
        raise ValueError(
            f"expected two finite bounds for each of {continuous} continuous actions, found "
            f"{checks.show(values.tolist())}"
        )
    return values.reshape(2, continuous)
