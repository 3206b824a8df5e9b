"""`BaseSession`: what the window, the audit and the commands need of an env in play."""

import contextlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.statistics import left_unchanged
from sensorgym.core.suite import Suite
from sensorgym.scene.colors import Color
from sensorgym.sensors import Sensor
from sensorgym.viewer import Viewer
from sensorgym.wrappers.chain import find_sensors
from sensorgym.wrappers.rendering import Rendering

Policy: TypeAlias = str | Callable[[Any], Any] | Mapping[Any, str | Callable[[Any], Any]] | None
"""``"random"``, ``"expert"``, a function from an observation to an action, or those by agent."""


@dataclass
class Score:
    """An agent's last reward, its return so far, and the return of each finished episode."""

    reward: float = 0.0
    total: float = 0.0
    returns: list[float] = field(default_factory=list)


class BaseSession(ABC):
    """Steps an env as it was given. Other sensors run beside it, so its spaces never change.

    Attributes:
        agents: The agents to choose from. A single env has none.
        agent: The chosen one, whose readings and score are shown, and whom `step` moves.
        row: Its row in its suites.
        own: Its sensors in the env.
        suite: Its sensors that are shown: `own` until they are edited.
        players: For each way to choose actions, a function that gives the next one.
        player: The name of the player that was asked for, or else of the best there is.
        played: Whether any step was taken.
        alter: What is done to the chosen agent's observation before a policy or expert gets it.
    """

    env: Any
    agents: Sequence[Any] = ()
    agent: Any = None
    row = 0
    own: Suite
    suite: Suite
    players: dict[str, Callable[..., Any]]
    player: str

    def __init__(self, seed: int | None) -> None:
        self._seed = None if seed is None else checks.count("the first reset", "seed", seed, 0)
        self._scores: dict[Any, Score] = defaultdict(Score)
        self.episode, self.steps, self.done, self.played = 0, 0, False, False
        self.alter: Callable[[Any], Any] = lambda obs: obs

    @property
    @abstractmethod
    def name(self) -> str:
        """What to call the env."""

    @property
    @abstractmethod
    def action_space(self) -> spaces.Space[Any]:
        """The chosen agent's actions."""

    @property
    def reward(self) -> float:
        """The chosen agent's last reward."""
        return self._scores[self.agent].reward

    @property
    def total(self) -> float:
        """Its return so far."""
        return self._scores[self.agent].total

    @property
    def returns(self) -> list[float]:
        """Its return in each finished episode."""
        return self._scores[self.agent].returns

    @abstractmethod
    def reset(self) -> None:
        """Begin an episode. Only the first one takes the seed."""

    @abstractmethod
    def step(self, action: Any) -> None:
        """Take one step, with this action of the chosen agent."""

    @abstractmethod
    def advance(self) -> None:
        """Let the player take a step, or begin the next episode if this one is over."""

    @abstractmethod
    def edit(self, sensors: Sequence[Sensor]) -> None:
        """Show other sensors from here on. The episode goes on, and their history begins now."""

    @abstractmethod
    def keys(self) -> Mapping[Any, Any]:
        """The env's own map from keys to the chosen agent's actions. It may be empty."""

    def note(self) -> str:
        """Words on why the chosen agent's readings stand still, if they do."""
        return ""

    def choose(self, agent: Any) -> None:
        """Show another of `agents`."""
        self.agent = agent

    def can_act(self) -> bool:
        """Whether the next step needs an action of the chosen agent."""
        return True

    def allows(self, action: Any) -> bool:
        """Whether the chosen agent's action mask, if it has one, allows an action."""
        return True

    def keeping_statistics(self) -> contextlib.AbstractContextManager[None]:
        """A block after which the env's statistics are as they were.

        If there are none, it learns some for the time, unless a trained policy needs its own.
        """
        statistics = find_sensors(self.env).statistics
        return left_unchanged(statistics, "policy" not in self.players or not statistics.frozen)

    def check_player(self, *others: str) -> None:
        """Raise unless the player that was asked for is one of `players`, or of these others."""
        self._check_name(self.player, *(["policy"] if "policy" in self.players else []), *others)

    def fits_expert(self, suite: Suite) -> bool:
        """Whether these are the sensors that the env's expert plays by."""
        defaults = self.env.unwrapped.default_sensors
        return suite.form == "dict" and defaults in (suite.sensors, list(suite.sensors))

    def arrays(self) -> dict[str, Array]:
        """The reading of each sensor that is shown. The next step writes over them."""
        return {name: stage.out[self.row] for name, stage in self.suite.outputs.items()}

    def colors(self) -> dict[str, Color]:
        """The colour that each tag has in the picture."""
        world = self.suite.worlds.first
        view = world.top_view(int(self.suite.has_reading.argmax())) if world else None
        if view is None:
            return {}
        has_viewer = isinstance(getattr(self.env.unwrapped, "viewer", None), Viewer)
        in_panel = self.suite.adapter or not has_viewer
        return (view.with_distinct_colors() if in_panel else view).tag_colors()

    def picture(self) -> Array | None:
        """The world with every agent's overlays, or None if there is nothing to draw it from."""
        return self._picture([self.suite])

    def close_up(self) -> Array | None:
        """Like `picture`, with the overlays of the chosen agent alone."""
        return self.picture()

    def _picture(self, suites: Sequence[Suite]) -> Array | None:
        frame = Rendering(self.own.inputs.env, suites, True).picture()
        return None if frame is None else frame[..., :3]

    def _take_policy(self, policy: Policy) -> None:
        """Choose the first player, once `players` is complete."""
        if not (policy is None or isinstance(policy, str) or "policy" in self.players):
            raise TypeError(f"policy must be a name or a function, found {checks.show(policy)}")
        self.player = policy if isinstance(policy, str) else list(self.players)[-1]

    def _check_name(self, player: Any, *others: str) -> None:
        if player == "expert" and "expert" not in self.players:
            raise ValueError(f"{self.name} has no expert. Use the policy 'random', or a function.")
        if player not in ("random", "expert", *others):
            names = ["random", "expert", *(other for other in others if other != "policy")]
            raise ValueError(
                f"policy must be {', '.join(map(repr, names))} or a function, "
                f"found {checks.show(player)}.{checks.closest(player, names)}"
            )

    def _own_keys(self) -> Mapping[Any, Any] | None:
        """The env's attribute ``keys``, if that is a map of keys."""
        given = getattr(self.env.unwrapped, "keys", None)
        fits = isinstance(given, Mapping) and all(isinstance(keys, tuple) for keys in given)
        return given if fits else None

    def _expert(self) -> Any:
        """The env's expert, if it has one, and the default sensors that it plays by."""
        base = self.env.unwrapped
        expert = getattr(base, "expert", None)
        has_sensors = getattr(base, "default_sensors", None) is not None
        return expert if callable(expert) and has_sensors else None

    def _inherit(self, edited: Suite) -> None:
        """Give edited sensors the corruption of the env's own, and any frozen statistics."""
        edited.inputs.corruption = self.own.inputs.corruption
        if find_sensors(self.env).statistics.frozen:
            with contextlib.suppress(ValueError):  # They fit unless the edit changed a layout.
                edited.statistics.load(self.own.statistics)
                edited.statistics.frozen = True

    def _count_reset(self) -> None:
        self.episode, self.steps, self.done = self.episode + 1, 0, False
        for score in self._scores.values():
            score.reward = score.total = 0.0

    def _count_step(self, rewards: Mapping[Any, Any], done: bool) -> None:
        self.steps, self.done, self.played = self.steps + 1, done, True
        for agent, reward in rewards.items():
            self._scores[agent].reward = float(reward)
            self._scores[agent].total += float(reward)
        for score in self._scores.values() if done else ():
            score.returns.append(score.total)


def checked_action(space: spaces.Space[Any], action: Any) -> Any:
    """A policy's action. Envs clip one that is outside a Box, and take any dtype."""
    if isinstance(space, spaces.Box):
        fits = action is not None and np.shape(action) == space.shape
    else:
        fits = not isinstance(space, spaces.Discrete) or action in range(
            space.start, space.start + space.n
        )
    if not fits:
        raise ValueError(f"the policy must give an action of {space}, found {checks.show(action)}")
    return action
