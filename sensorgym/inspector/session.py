"""An env in play, with the sensors that are shown of it. Nothing here needs a window."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.inspector.wrapping import find_wrapper, with_sensors
from sensorgym.scene import Scene
from sensorgym.scene.colors import Color
from sensorgym.sensors import Sensor, SensorSuite
from sensorgym.wrappers.rendering import Rendering

Policy: TypeAlias = str | Callable[[Any], Any] | None
"""``"random"``, ``"expert"``, or a function from the env's observation to an action."""


class Session:
    """Steps an env as it was given. Other sensors run beside it, so its space never changes.

    Attributes:
        suite: The sensors that are shown: the env's own until they are edited.
        players: For each way to choose actions, a function that gives the next one.
        player: The name of the player that was asked for, or else of the best there is.
        returns: The return of each finished episode.
        played: Whether any step was taken.
    """

    def __init__(self, env: gym.Env[Any, Any], policy: Policy, seed: int | None) -> None:
        self.env = with_sensors(env)
        wrapper = find_wrapper(self.env)
        assert wrapper is not None
        self._inner, self._own = wrapper.env, wrapper._suite
        self._seed = None if seed is None else _checks.count("the first reset", "seed", seed, 0)
        self._show(self._own)
        actions = copy.deepcopy(env.action_space)
        actions.seed(self._seed)
        self.players: dict[str, Callable[[], Any]] = {"random": actions.sample}
        self._expert_suite = self._own
        self._add_expert()
        if callable(policy):
            # A policy for an env that came without sensors takes that env's own observation.
            wrapped = self.env is env
            self.players["policy"] = lambda: self._checked(
                policy(self._obs if wrapped else self._own._step.obs)
            )
        self.player = policy if isinstance(policy, str) else list(self.players)[-1]
        if not (policy is None or callable(policy) or isinstance(policy, str)):
            raise TypeError(f"policy must be a name or a function, found {_checks.show(policy)}")
        self._obs: Any = None
        self.returns: list[float] = []
        self.played = False
        self.episode, self.steps, self.reward, self.total, self.done = 0, 0, 0.0, 0.0, False

    @property
    def name(self) -> str:
        """What to call the env."""
        spec = self.env.unwrapped.spec
        return spec.id if spec else type(self.env.unwrapped).__name__

    def check_player(self, *others: str) -> None:
        """Raise unless the player that was asked for is one of `players`, or of these others."""
        if self.player == "expert" and "expert" not in self.players:
            raise ValueError(f"{self.name} has no expert. Use the policy 'random', or a function.")
        if self.player not in (*self.players, *others):
            names = ["random", "expert", *others]
            raise ValueError(
                f"policy must be {', '.join(map(repr, names))} or a function, "
                f"found {self.player!r}.{_checks.closest(self.player, names)}"
            )

    def reset(self) -> None:
        """Begin an episode. Only the first one takes the seed."""
        seed, self._seed = self._seed, None
        self._obs, _ = self.env.reset(seed=seed)
        step = self._own._step
        for suite in self._others():
            suite.reset(step.obs, step.info, seed=seed)
        self.episode += 1
        self.steps, self.reward, self.total, self.done = 0, 0.0, 0.0, False

    def step(self, action: Any) -> None:
        """Take one step."""
        self._obs, reward, terminated, truncated, _ = self.env.step(action)
        step = self._own._step
        for suite in self._others():
            suite.step(step.obs, step.action, step.reward, step.info)
        self.steps, self.reward, self.played = self.steps + 1, float(reward), True
        self.total += self.reward
        self.done = bool(terminated or truncated)
        if self.done:
            self.returns.append(self.total)

    def advance(self) -> None:
        """Let the player take a step, or begin the next episode if this one is over."""
        if self.done:
            self.reset()
        else:
            self.step(self.players[self.player]())

    def edit(self, sensors: Sequence[Sensor]) -> None:
        """Show other sensors from here on. The episode goes on, and their history begins now."""
        suite = self._own
        if tuple(sensors) != suite.sensors:
            suite = SensorSuite(list(sensors), env=self._inner, scene=suite._scene)
            suite.reset(self._own._step.obs, self._own._step.info)
        self._show(suite)

    def arrays(self) -> dict[str, Array]:
        """The reading of each sensor that is shown. The next step writes over them."""
        return {name: r.out[0].reshape(r.spec.shape) for name, r in self.suite._runtimes.items()}

    def colors(self) -> dict[str, Color]:
        """The colour that each tag has in the picture."""
        from sensorgym.viewer.drawing import tag_colors

        world = self.suite._world
        return tag_colors(world.top_view(0)[0]) if world else {}

    def picture(self) -> Array | None:
        """The world with the overlays, or None if there is nothing to draw it from."""
        from sensorgym.viewer.panel import draw_panel

        rendering, frame = self._rendering, None
        viewer, scene = rendering._viewer(), getattr(self._inner.unwrapped, "scene", None)
        if self._inner.render_mode == "rgb_array":
            frame = rendering.render()
        elif viewer and isinstance(scene, Scene):
            viewer._overlay = rendering._draw
            try:
                frame = viewer.render(scene, "rgb_array")
            finally:
                viewer._overlay = None
        elif readings := rendering._readings(0):
            frame = draw_panel(readings, 512)
        return None if frame is None else frame[..., :3]

    def _checked(self, action: Any) -> Any:
        """A policy's action. Envs clip one that is outside a Box, and take any dtype."""
        space = self.env.action_space
        if isinstance(space, gym.spaces.Box):
            fits = action is not None and np.shape(action) == space.shape
        else:
            fits = not isinstance(space, gym.spaces.Discrete) or action in range(
                space.start, space.start + space.n
            )
        if not fits:
            raise ValueError(
                f"the policy must give an action of {space}, found {_checks.show(action)}"
            )
        return action

    def _show(self, suite: SensorSuite) -> None:
        self.suite = suite
        self._rendering = Rendering(self._inner, [suite], True)
        self._rendering.shown[0][:] = True

    def _others(self) -> list[SensorSuite]:
        return [suite for suite in (self.suite, self._expert_suite) if suite is not self._own]

    def _add_expert(self) -> None:
        """The expert plays by the default sensors, whichever are shown."""
        base = self.env.unwrapped
        expert, defaults = getattr(base, "expert", None), getattr(base, "default_sensors", None)
        if not callable(expert) or defaults is None or base.action_space != self.env.action_space:
            return
        own = self._own
        if own._flattener or own._alone or defaults not in (own.sensors, list(own.sensors)):
            self._expert_suite = SensorSuite(None, env=self._inner)
        self.players["expert"] = lambda: expert(self._expert_suite.read())
