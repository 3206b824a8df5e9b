"""Runs a graph beside the sensors and the policy, on sample readings."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import owner_of
from sensorgym._base.onnx_sessions import open_session
from sensorgym.core.spec import label_of
from sensorgym.core.suite import Suite
from sensorgym.deploy._export.actions import branches_of
from sensorgym.deploy._export.graph import Graph
from sensorgym.deploy._export.plan import Plan
from sensorgym.deploy._export.policy import Policy
from sensorgym.deploy._export.samples import sample
from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.agent_file import IS_FIRST, MASK, MEMORY_IN

_STEPS = 60
_RESETS = ((0, 45), (0, 7, 8))  # the steps at which each row begins an episode
_READING_TOLERANCE, _ACTION_TOLERANCE = 1e-4, 1e-3  # as shares of the largest number, or of 1
_TIES = 0.01  # the share of discrete choices that rounding may tip the other way


def check(graph: Graph, data: bytes, plan: Plan, policy: Policy | None, space: Any) -> None:
    """Raise unless the graph, whose bytes these are, does what the sensors and the policy do."""
    random = np.random.default_rng(0)
    rows = [_Row(plan, policy, space, random) for _ in range(graph.rows or len(_RESETS))]
    session, probe = open_session(data), open_session(graph.probe.SerializeToString())
    memory = np.zeros((len(rows), graph.memory_size), np.float32)
    expected, found = [], []
    for step in range(_STEPS):
        began = np.array([step in resets for resets in _RESETS[: len(rows)]])
        for row, own_memory, is_first in zip(rows, memory, began, strict=True):
            row.advance(own_memory, is_first)
        feeds = {name: np.stack([row.given[name] for row in rows]) for name in rows[0].given}
        feeds |= {IS_FIRST: began, MEMORY_IN: memory}
        readings, (output, memory) = _run(probe, feeds), _run(session, feeds)
        for i, row in enumerate(rows):
            _compare_stages(row.replica, [each[i] for each in readings])
            expected.append(row.output())
        found += list(output)
    _compare_outputs(np.array(found), np.array(expected), None if policy is None else space)


class _Row:
    """One observer, played on NumPy by a replica and the original policy."""

    def __init__(self, plan: Plan, policy: Policy | None, space: Any, random: Any) -> None:
        self.replica, self._plan, self._policy = plan.replica(), plan, policy
        self._space, self._random, self._state = space, random, None
        self.given: dict[str, Array] = {}

    def advance(self, memory: Array, began: bool) -> None:
        """Draw the next inputs. The last action is the memory's, or without a policy a new one."""
        space, action, policy = self._space, None, self._policy
        self.given = {name: sample(it.spec, self._random) for name, it in self._plan.inputs.items()}
        if policy and policy.is_masked:
            self.given[MASK] = np.concatenate(list(map(self._allowed, branches_of(space))))
        if space is not None:
            last = memory[: int(np.prod(space.shape))]
            if policy is None:
                space.seed(int(self._random.integers(2**31)))
                last[:] = np.ravel(space.sample())
            action = last.astype(space.dtype).reshape(space.shape)[()]
        self._state = None if began else self._state
        try:
            with warnings.catch_warnings(action="ignore"):
                if began:
                    self.replica.reset(self.given, None)
                else:
                    self.replica.step(self.given, action, 0.0, None)
        except ValueError as error:
            raise ValueError(
                f"{OWNER}: the sensors fail on sample readings within their bounds: {error}. If no "
                "such reading can come, give the sensor low= and high=."
            ) from error

    def output(self) -> Array:
        """The action, or without a policy the observation."""
        if (policy := self._policy) is None:
            observation: Array = self.replica.read(0)
            return observation
        readings = {name: stage.out.copy() for name, stage in self.replica.outputs.items()}
        behind = {name: it for name, it in policy.layout.specs.items() if name not in readings}
        readings |= {name: np.zeros((1, *it.shape), it.dtype) for name, it in behind.items()}
        mask = self.given[MASK][None] if policy.is_masked else None

        def run(readings: Mapping[str, Array]) -> Any:
            return policy.run_original(policy.layout.assemble(np, readings), mask, self._state)

        output, state = run(readings)
        for name, spec in behind.items():
            if not np.allclose(run(readings | {name: sample(spec, self._random)[None]})[0], output):
                _check_repeatable(run(readings)[0], output)
                raise ValueError(f"{OWNER}: sensors leaves out {name!r}, but the policy reads it")
        self._state = state
        action: Array = policy.decode(np, output, mask)[0]
        if not (policy.decode.has_scores or isinstance(self._space, spaces.Box)):
            _check_whole(output, action, self._space)
        return action

    def _allowed(self, options: int) -> Array:
        return np.asarray(self._random.permutation(options) <= self._random.integers(options))


def _run(session: Any, feeds: dict[str, Array]) -> Any:
    try:
        return session.run(None, feeds)
    except Exception as error:  # onnxruntime's errors have no narrower base.
        raise ValueError(f"{OWNER}: the graph fails to run: {error}") from None


def _differs(found: Array, expected: Array, tolerance: float) -> Array:
    found, expected = found.astype(float), expected.astype(float)
    return ~(abs(found - expected) <= tolerance * np.maximum(1, abs(expected).max()))  # type: ignore[no-any-return]


def _compare_stages(replica: Suite, readings: list[Array]) -> None:
    for stage, found in zip(replica.stages, readings, strict=True):
        for i in np.flatnonzero(_differs(found, stage.out[0], _READING_TOLERANCE))[:1]:
            raise ValueError(
                f"{OWNER}: {owner_of(stage.sensor)} must be portable, found that the graph gives "
                f"{found.flat[i]:g} for {label_of(stage.spec, i)!r} where NumPy gives "
                f"{stage.out.flat[i]:g}. Keep its state in batch.state(), treat each row by "
                "itself, and add random errors only if batch.corruption is on."
            )


def _compare_outputs(found: Array, expected: Array, space: Any) -> None:
    is_discrete = space is not None and np.dtype(space.dtype).kind != "f"
    tolerance = 0 if is_discrete else _ACTION_TOLERANCE
    differs = np.array([_differs(*pair, tolerance) for pair in zip(found, expected, strict=True)])
    if differs.mean() > (_TIES if is_discrete else 0):
        i = np.argwhere(differs)[0][0]
        raise ValueError(
            f"{OWNER}: the graph must act as the policy does, found {found[i]} where the policy "
            f"gives {expected[i]}. A policy must be deterministic and finite, treat each row by "
            "itself, and keep no state inside."
        )


def _check_repeatable(again: Array, output: Array) -> None:
    if not np.allclose(again, output):
        raise ValueError(f"{OWNER}: the policy must be deterministic, found {output}, then {again}")


def _check_whole(output: Array, action: Array, space: Any) -> None:
    """An output that is taken for the action itself must be one. That of bits may be logits."""
    if not isinstance(space, spaces.MultiBinary) and not (
        np.array_equal(output.ravel(), action.ravel()) and action in space
    ):
        raise ValueError(
            f"{OWNER}: the policy's first output must be an action of {space}, or a score for each "
            f"option, found {output[0]}"
        )
