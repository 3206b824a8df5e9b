"""Turns the trainer's orders into an env's steps, and those into its messages."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import FLOAT32_MAX
from sensorgym._base.warnings import SensorWarning
from sensorgym.mlagents.player import channels
from sensorgym.mlagents.player.behaviors import Role
from sensorgym.mlagents.player.drivers import TEAM_REWARD, Orders, Report, driver_of
from sensorgym.mlagents.player.link import RESET, Link, check_size
from sensorgym.mlagents.wire.masks import MASK
from sensorgym.mlagents.wire.messages import messages

OnParameters: TypeAlias = Callable[[Any, dict[str, float]], object]
_ROW_BYTES = 48  # the most that a row's numbers and lengths take, without mask and observations


class Player:
    """An env, as the trainer sees it. The arguments are those of `serve`, checked."""

    def __init__(
        self,
        env: Any,
        roles: Sequence[Role],
        on_parameters: OnParameters | None = None,
        stats: Sequence[str] = (),
    ) -> None:
        self._env, self._roles, self._stats = env, roles, stats
        self._on_parameters, self._parameters = on_parameters, channels.Parameters(0)
        self._driver = driver_of(env, roles, self._between_episodes)
        self._seed: int | None = 0  # until the first reset has used it
        self._declared: set[str] = set()
        self._acting: dict[str, list[int]] = {}  # the rows that await an action, by address
        self._missed: set[str] = set()  # the keys of stats that an episode has ended without

    def rehearse(self) -> None:
        """Reset the env, and refuse it if its messages would be wrong or too large."""
        reports = self._driver.reset()
        self._output(reports)
        self._declared.clear()
        sizes: dict[str, int] = {}
        for report in reports:
            behavior = self._roles[report.row].behavior
            size = sum(len(data) + 5 for data in report.observations)
            size += _ROW_BYTES + sum(behavior.actions.branches)
            sizes[behavior.name] = max(size, sizes.get(behavior.name, 0))
        total = sum(sizes.get(role.behavior.name, 0) for role in self._roles)
        times = self._driver.most_reports
        when = ", with the last readings of their episodes," if times > 1 else ""
        check_size(times * total, f"{len(self._roles):,} rows{when} need")

    def warm_up(self, steps: int) -> None:
        """Play without a trainer, with the first option that is allowed, to compile the kernels."""
        order = messages().StepInput()
        for _ in range(1 + steps):
            output, order = self.answer(order), messages().StepInput()
            for entry in output.step.behaviors:
                own = order.behaviors.add(name=entry.name).actions.rows
                for row in (row for row in entry.infos.rows if not row.done):
                    actions = self._roles[row.id].behavior.actions
                    mask = np.frombuffer(row.action_mask or bytes(sum(actions.branches)), bool)
                    choices = [int(branch.argmin()) for branch in actions.by_branch(mask)]
                    own.add(
                        continuous_actions=bytes(4 * actions.continuous), discrete_actions=choices
                    )

    def play(self, link: Link) -> None:
        """Follow the trainer's orders, until the link raises."""
        worker = link.greet()
        self._parameters = channels.Parameters(worker)
        # Worker i is given seed + i, and row j of an env takes seed + j: spread the workers out.
        self._seed = worker * len(self._roles) % 2**31
        order = link.step()
        while True:
            order = link.step(self.answer(order))

    def answer(self, order: Any) -> Any:
        """Carry out a ``StepInput``, and return the ``Output``. The first is always a reset."""
        resets = order.command == RESET or self._seed is not None
        if self._parameters.receive(order.side_channels):
            self._apply_parameters()
        elif resets:
            self._between_episodes()
        if not resets:
            return self._output(self._driver.step(self._orders(order)))
        seed, self._seed = self._seed, None
        return self._output(self._driver.reset(seed))

    def _between_episodes(self) -> None:
        if self._parameters.sampled:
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

    def _orders(self, order: Any) -> Orders:
        given, orders = {entry.name: entry.actions.rows for entry in order.behaviors}, []
        for address, rows in self._acting.items():
            actions, own = self._roles[rows[0]].behavior.actions, given.get(address, ())
            floats = np.frombuffer(b"".join(it.continuous_actions for it in own), "<f4")
            choices = np.array([c for it in own for c in it.discrete_actions], np.int64)
            expected = len(rows) * actions.continuous, len(rows) * len(actions.branches)
            if (floats.size, choices.size) != expected:
                raise ValueError(
                    f"expected {len(rows)} actions of {actions} for {address!r} from the trainer, "
                    f"found {len(own)} with {floats.size} floats and {choices.size} choices in all"
                )
            choices = choices.reshape(len(rows), len(actions.branches))
            if not (
                np.isfinite(floats).all() and ((choices >= 0) & (choices < actions.branches)).all()
            ):
                raise ValueError(
                    f"the trainer sent {address!r} an action that is NaN or no option of "
                    f"{actions.space}. Its training may have diverged."
                )
            floats = actions.from_unity(floats.reshape(len(rows), actions.continuous))
            orders.append((rows, floats, choices))
        return orders

    def _output(self, reports: Sequence[Report]) -> Any:
        output, lists, stats = messages().Output(), {}, b""
        self._acting = {}
        for report in reports:
            role, done = self._roles[report.row], report.done
            address = role.address
            if address not in lists:
                lists[address] = output.step.behaviors.add(name=address).infos.rows
                if address not in self._declared:  # The trainer wants it beside its first rows.
                    self._declared.add(address)
                    output.start.brains.append(role.behavior.actions.declared(address))
                    output.start.brains[-1].is_training = True
            row = lists[address].add(id=report.row, observations=report.observations)
            try:
                self._fill(row, role, report)
                if done:
                    stats += self._episode_stats(report.info)
            except (TypeError, ValueError) as error:
                who = f"row {report.row}" if role.agent is None else f"agent {role.agent!r}"
                raise ValueError(f"{who}: {error}") from error
            if not done:
                self._acting.setdefault(address, []).append(report.row)
        output.step.side_channels = stats
        return output

    def _fill(self, row: Any, role: Role, report: Report) -> None:
        info, behavior = report.info, role.behavior
        reward = _number(report.reward, "the reward")
        if role.group:
            shared = _number(info.get(TEAM_REWARD, 0.0), f"info[{TEAM_REWARD!r}]")
            row.group_id, row.group_reward, reward = role.group, shared, reward - shared
        row.reward = reward
        if report.done:
            row.done, row.max_step_reached = True, not report.terminated
        elif (allowed := behavior.masks.allowed(info.get(MASK), report.sensed_mask)) is not None:
            behavior.actions.check_choice(allowed)
            row.action_mask = (~allowed).tobytes()

    def _episode_stats(self, info: Mapping[str, Any]) -> bytes:
        frames = b""
        for key in self._stats:
            if key in info:
                frames += channels.stat(f"Info/{key}", _number(info[key], f"info[{key!r}]"))
            elif key not in self._missed:
                self._missed.add(key)
                message = f"stats: an episode ended without info[{key!r}]."
                warnings.warn(message + checks.closest(key, info), SensorWarning, stacklevel=2)
        return frames


def _number(value: Any, what: str) -> float:
    number = value
    if type(value) is not float:
        array = to_array(value, what)
        number = float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else math.nan
    if not abs(number) <= FLOAT32_MAX:
        raise ValueError(f"{what} must be one finite number, found {checks.show(value)}")
    return float(number)
