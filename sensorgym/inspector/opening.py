"""`inspect`. The window's modules, which need the extra, are imported when it is called."""

from typing import Any

import gymnasium as gym

from sensorgym._extras import require
from sensorgym.inspector.session import Policy, Session


def inspect(env: gym.Env[Any, Any], policy: Policy = None, *, seed: int | None = None) -> None:
    """Open a window that shows an env and what its sensors read, and return when it is closed.

    The env is reset and stepped, and stays open. Editing a sensor in the window changes only
    what is shown and exported: the env keeps its space, and a policy the observations it expects.

    Args:
        env: An env with a `SensorObservation`. Any other gets its ``default_sensors``, or shows
            its own observation. Unless it has a `Viewer`, make it with ``render_mode="rgb_array"``.
        policy: Who plays first: ``"keyboard"``, ``"random"``, ``"expert"``, or a function from an
            observation to an action. By default the env's expert, or else random actions.
        seed: The seed of the first reset, and of the random actions.

    Raises:
        RuntimeError: There is no display.
    """
    require("pygame_gui", "inspector")
    from sensorgym.inspector.live import LiveWindow

    session = Session(env, policy, seed)
    if env.render_mode == "human":
        raise ValueError(
            "inspect draws the env in its own window: make the env with "
            "render_mode='rgb_array', found 'human'"
        )
    LiveWindow(session).run()
