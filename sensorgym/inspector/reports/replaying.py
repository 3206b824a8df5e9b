"""Plays the same episodes again and again, with some of one agent's readings replaced."""

import contextlib
import copy
import inspect
import math
import random
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.flat import slices
from sensorgym.core.statistics import left_unchanged
from sensorgym.inspector.base_session import BaseSession, Policy
from sensorgym.inspector.team_session import open_session
from sensorgym.wrappers.chain import find_sensors
from sensorgym.wrappers.equality import equal

_POOL_BYTES = 2**27  # Past this, the pool holds a random sample of the readings.
_POLICY, _DONORS, _POOL = range(3)  # independent random streams of one seed


class Episode(NamedTuple):
    """An undisturbed episode: its return, and a checksum of each array of each observation."""

    total: float
    checksums: list[dict[str | None, int]]

    def difference(self, other: "Episode") -> str:
        """Where two unequal episodes first differ, in words."""
        for step, (own, theirs) in enumerate(zip(self.checksums, other.checksums, strict=False)):
            if names := [name for name in own if own[name] != theirs[name]]:
                sensors = "the observation" if None in names else ", ".join(map(repr, names))
                return f"in {sensors} at step {step}"
        return "in length" if self.total == other.total else "in return"


class Replayer:
    """Plays an episode from its seed alone.

    Attributes:
        suite: The sensors of the agent that is studied.
    """

    def __init__(self, env: Any, policy: Policy, agent: Any, max_steps: int) -> None:
        self._env, self._policy, self._agent, self._max_steps = env, policy, agent, max_steps
        session = self._open(0)
        session.check_player()
        self._agent, self._row, self.suite = session.agent, session.row, session.own
        own = policy[self._agent] if isinstance(policy, Mapping) else policy
        if isinstance(own, str) and own == "expert" and not session.fits_expert(self.suite):
            raise ValueError(
                "importance: the expert plays only by the env's default_sensors, not flattened, "
                f"found {checks.show(list(self.suite.sensors))}. Give a function as the policy."
            )
        self._pool: list[Any] = []
        self._offered = 0
        self._sampler = _generator(0, _POOL)

    def gather(self, seed: int) -> Episode:
        """Like `play`, and the readings join the pool that `disturb` draws from."""
        return self.play(seed, self._offer)

    def play(self, seed: int, keep: Callable[[Any], None] | None = None) -> Episode:
        """Play with nothing replaced."""
        checksums = []

        def note(obs: Any) -> Any:
            reading = self.suite.read(self._row)
            if not equal(obs, reading):
                raise ValueError(
                    "importance: a wrapper outside SensorObservation changes the observations, so "
                    "they no longer have their labels. Make that change inside the policy instead."
                )
            checksums.append({key: zlib.crc32(it.tobytes()) for key, it in _parts(reading).items()})
            if keep:
                keep(reading)
            return obs

        return Episode(self._run(seed, note), checksums)

    def disturb(self, seed: int, elements: Array) -> float:
        """The return when, at each step, these elements come from a random reading of the pool."""
        donors, picks = _generator(seed, _DONORS), self._by_part(elements)

        def swap(obs: Any) -> Any:
            if not self._pool:  # The agent never acted in the undisturbed episodes.
                return obs
            obs, donor = copy.deepcopy(obs), _parts(self._pool[donors.integers(len(self._pool))])
            parts = _parts(obs)
            for name, own in picks.items():
                parts[name].put(own, donor[name].take(own))
            return obs

        return self._run(seed, swap)

    @contextlib.contextmanager
    def undisturbing(self) -> Iterator[None]:
        """Freeze the running statistics, and afterwards put the global generators back."""
        statistics = find_sensors(self._env).statistics
        with contextlib.ExitStack() as stack:
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())
            for generator in _torch_generators():
                stack.callback(generator.set_state, generator.get_state())
            stack.enter_context(left_unchanged(statistics))
            yield

    def _open(self, seed: int) -> BaseSession:
        session = open_session(self._env, self._policy, seed)
        if self._agent is not None:
            if self._agent not in session.agents:
                raise ValueError(
                    f"importance: agent must be one of the env's {checks.show(session.agents)}, "
                    f"found {checks.show(self._agent)}"
                    if session.agents
                    else f"importance: agent is for a PettingZoo env, found {session.name}"
                )
            session.choose(self._agent)
        return session

    def _run(self, seed: int, alter: Callable[[Any], Any]) -> float:
        session = self._open(seed)
        session.alter = alter
        self._seed_policies(session, _generator(seed, _POLICY))
        session.reset()
        while not session.done and session.steps < self._max_steps:
            session.advance()
        if not math.isfinite(session.total):
            raise ValueError(
                f"importance: returns must be finite, found {session.total} with seed {seed}"
            )
        return session.total

    def _seed_policies(self, session: BaseSession, seeds: np.random.Generator) -> None:
        """Seed whatever a policy may draw from, and tell it that an episode begins."""

        def seed() -> int:
            return int(seeds.integers(2**31))

        random.seed(seed())
        np.random.seed(seed())
        of_torch = seed()  # It is drawn even without torch, which a policy may import later.
        for generator in _torch_generators():
            generator.manual_seed(of_torch)
        for space in map(self._env.action_space, session.agents) if session.agents else ():
            space.seed(seed())
        session.action_space.seed(seed())
        given = self._policy
        for policy in given.values() if isinstance(given, Mapping) else [given]:
            if callable(reset := getattr(policy, "reset", None)):
                reset(**{"seed": seed()} if _takes_seed(reset) else {})

    def _offer(self, reading: Any) -> None:
        """Reservoir sampling: every reading so far has the same chance of being in the pool."""
        self._offered += 1
        size = sum(part.nbytes + 256 for part in _parts(reading).values())
        if len(self._pool) < max(_POOL_BYTES // size, 16):
            self._pool.append(reading)
        elif (place := self._sampler.integers(self._offered)) < len(self._pool):
            self._pool[place] = reading

    def _by_part(self, elements: Array) -> dict[str | None, Array]:
        """Indices into the flat vector, as indices into each array of an observation."""
        if self.suite.form != "dict":
            return {None: elements}
        return {
            name: elements[(place.start <= elements) & (elements < place.stop)] - place.start
            for name, place in slices(self.suite.specs).items()
        }


def _parts(obs: Any) -> Mapping[Any, Array]:
    return obs if isinstance(obs, Mapping) else {None: obs}


def _generator(seed: int, stream: int) -> np.random.Generator:
    """A random generator that is independent of an env's generator with the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream,)))


def _torch_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    return [] if torch is None else [torch.default_generator, *torch.cuda.default_generators]


def _takes_seed(method: Callable[..., Any]) -> bool:
    try:
        return "seed" in inspect.signature(method).parameters
    except ValueError:  # A method of a compiled class may have no signature.
        return False
