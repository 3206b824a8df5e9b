"""Runs the trainer's commands on an env, and builds the messages that answer them."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import FLOAT32_MAX
from sensorgym._base.warnings import SensorWarning
from sensorgym.mlagents.player.behaviors import AgentSlot
from sensorgym.mlagents.player.communicator import RESET, Communicator, check_size
from sensorgym.mlagents.player.env_steppers import (
    TEAM_REWARD,
    ActionBatches,
    AgentReport,
    stepper_class,
)
from sensorgym.mlagents.player.side_channels import EnvironmentParameters, stats_message
from sensorgym.mlagents.wire.masks import MASK
from sensorgym.mlagents.wire.messages import messages

OnParameters: TypeAlias = Callable[[Any, dict[str, float]], object]
_ROW_BYTES = 48  # the most that a row's numbers and lengths take, without mask and observations


class Player:
    """Plays an env for the trainer. The arguments are those of `serve`, already checked."""

    def __init__(
        self,
        env: Any,
        slots: Sequence[AgentSlot],
        on_parameters: OnParameters | None = None,
        stats: Sequence[str] = (),
    ) -> None:
        self._env, self._slots, self._stats = env, slots, stats
        self._on_parameters, self._parameters = on_parameters, EnvironmentParameters(0)
        self._stepper = stepper_class(env)(env, slots, self._resample_parameters)
        self._seed: int | None = 0  # until the first reset has used it
        self._declared: set[str] = set()  # the behaviors whose BrainParameters have been sent
        self._awaiting_action: dict[str, list[int]] = {}  # rows, by the behavior's full name
        self._missing_stats: set[str] = set()  # the keys that have been warned about

    def check_messages(self) -> None:
        """Reset the env, and raise if its messages would be invalid or too large."""
        reports = self._stepper.reset()
        self._build_output(reports)
        self._declared.clear()
        sizes: dict[str, int] = {}
        for report in reports:
            behavior = self._slots[report.row].behavior
            size = sum(len(data) + 5 for data in report.observations)
            size += _ROW_BYTES + sum(behavior.actions.branches)
            sizes[behavior.name] = max(size, sizes.get(behavior.name, 0))
        total = sum(sizes.get(slot.behavior.name, 0) for slot in self._slots)
        times = self._stepper.max_reports
        when = ", with the last readings of their episodes," if times > 1 else ""
        check_size(times * total, f"{len(self._slots):,} rows{when} need")

    def warm_up(self, steps: int) -> None:
        """Play a few steps without a trainer, to compile the kernels. It obeys action masks."""
        rl_input = messages().UnityRLInput()
        for _ in range(1 + steps):
            output, rl_input = self.answer(rl_input), messages().UnityRLInput()
            for entry in output.step.behaviors:
                sent = rl_input.behaviors.add(name=entry.name).actions.rows
                for row in (row for row in entry.infos.rows if not row.done):
                    actions = self._slots[row.id].behavior.actions
                    mask = np.frombuffer(row.action_mask or bytes(sum(actions.branches)), bool)
                    choices = [int(branch.argmin()) for branch in actions.split_by_branch(mask)]
                    sent.add(
                        continuous_actions=bytes(4 * actions.continuous), discrete_actions=choices
                    )

    def play(self, communicator: Communicator) -> None:
        """Answer the trainer until the communicator raises, as it does when training ends."""
        worker_seed = communicator.handshake()
        self._parameters = EnvironmentParameters(worker_seed)
        # Worker i gets seed + i, and row j adds j. Multiply, so that no two rows share a seed.
        self._seed = worker_seed * len(self._slots) % 2**31
        rl_input = communicator.step()
        while True:
            rl_input = communicator.step(self.answer(rl_input))

    def answer(self, rl_input: Any) -> Any:
        """Run a ``UnityRLInput`` and return the ``UnityOutput``. The first call always resets."""
        resets = rl_input.command == RESET or self._seed is not None
        if self._parameters.receive(rl_input.side_channels):
            self._apply_parameters()
        elif resets:
            self._resample_parameters()
        if not resets:
            return self._build_output(self._stepper.step(self._read_actions(rl_input)))
        seed, self._seed = self._seed, None
        return self._build_output(self._stepper.reset(seed))

    def _resample_parameters(self) -> None:
        if self._parameters.has_samplers:
            self._apply_parameters()

    def _apply_parameters(self) -> None:
        values = self._parameters.draw()
        if self._on_parameters is None:
            raise ValueError(
                f"the trainer sends the environment parameters {checks.show(list(values))}, and "
                "nothing applies them. Pass on_parameters= (on the command line, --on-parameters), "
                "or remove environment_parameters from its configuration."
            )
        self._on_parameters(self._env, values)

    def _read_actions(self, rl_input: Any) -> ActionBatches:
        given, batches = {entry.name: entry.actions.rows for entry in rl_input.behaviors}, []
        for full_name, rows in self._awaiting_action.items():
            actions, sent = self._slots[rows[0]].behavior.actions, given.get(full_name, ())
            floats = np.frombuffer(b"".join(it.continuous_actions for it in sent), "<f4")
            choices = np.array([c for it in sent for c in it.discrete_actions], np.int64)
            expected = len(rows) * actions.continuous, len(rows) * len(actions.branches)
            if (floats.size, choices.size) != expected:
                raise ValueError(
                    f"expected {len(rows)} actions of {actions} for {full_name!r} from the "
                    f"trainer, found {len(sent)} with {floats.size} floats and {choices.size} "
                    "choices in all"
                )
            choices = choices.reshape(len(rows), len(actions.branches))
            if not (
                np.isfinite(floats).all() and ((choices >= 0) & (choices < actions.branches)).all()
            ):
                raise ValueError(
                    f"the trainer sent {full_name!r} an action that is NaN or no option of "
                    f"{actions.space}. Its training may have diverged."
                )
            floats = actions.from_unity(floats.reshape(len(rows), actions.continuous))
            batches.append((rows, floats, choices))
        return batches

    def _build_output(self, reports: Sequence[AgentReport]) -> Any:
        output, agent_infos, stats = messages().UnityOutput(), {}, b""
        self._awaiting_action = {}
        for report in reports:
            slot, done = self._slots[report.row], report.done
            full_name = slot.full_name
            if full_name not in agent_infos:
                agent_infos[full_name] = output.step.behaviors.add(name=full_name).infos.rows
                if full_name not in self._declared:
                    self._declared.add(full_name)
                    output.start.brains.append(slot.behavior.actions.brain_parameters(full_name))
                    output.start.brains[-1].is_training = True
            row = agent_infos[full_name].add(id=report.row, observations=report.observations)
            try:
                self._fill_agent_info(row, slot, report)
                if done:
                    stats += self._episode_stats(report.info)
            except (TypeError, ValueError) as error:
                who = f"row {report.row}" if slot.agent is None else f"agent {slot.agent!r}"
                raise ValueError(f"{who}: {error}") from error
            if not done:
                self._awaiting_action.setdefault(full_name, []).append(report.row)
        output.step.side_channels = stats
        return output

    def _fill_agent_info(self, row: Any, slot: AgentSlot, report: AgentReport) -> None:
        info, behavior = report.info, slot.behavior
        reward = _number(report.reward, "the reward")
        if slot.group:
            team_reward = _number(info.get(TEAM_REWARD, 0.0), f"info[{TEAM_REWARD!r}]")
            row.group_id, row.group_reward, reward = slot.group, team_reward, reward - team_reward
        row.reward = reward
        if report.done:
            row.done, row.max_step_reached = True, not report.terminated
        elif (allowed := behavior.masks.allowed(info.get(MASK), report.sensor_mask)) is not None:
            behavior.actions.check_has_options(allowed)
            row.action_mask = (~allowed).tobytes()

    def _episode_stats(self, info: Mapping[str, Any]) -> bytes:
        data = b""
        for key in self._stats:
            if key in info:
                data += stats_message(f"Info/{key}", _number(info[key], f"info[{key!r}]"))
            elif key not in self._missing_stats:
                self._missing_stats.add(key)
                message = f"stats: an episode ended without info[{key!r}]."
                warnings.warn(message + checks.closest(key, info), SensorWarning, stacklevel=2)
        return data


def _number(value: Any, what: str) -> float:
    number = value
    if type(value) is not float:
        array = to_array(value, what)
        number = float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else math.nan
    if not abs(number) <= FLOAT32_MAX:
        raise ValueError(f"{what} must be one finite number, found {checks.show(value)}")
    return float(number)
