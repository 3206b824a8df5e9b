"""`inspect`. It imports the window only when called, since that needs the extra ``inspector``."""

from typing import Any

from sensorgym._base.extras import require_widgets
from sensorgym.inspector.base_session import Policy
from sensorgym.inspector.team_session import open_session


def inspect(env: Any, policy: Policy = None, *, seed: int | None = None) -> None:
    """Open a window that shows an env and what its sensors read, and return when it is closed.

    The env is reset and stepped, and stays open, with its statistics as they were. Editing a sensor
    in the window changes only what is shown and exported: the env keeps its space, and a policy the
    observations it expects. For a PettingZoo env the window shows one agent at a time, and the
    keyboard plays that one.

    Args:
        env: An env with a `SensorObservation`. Any other gets its ``default_sensors``, or shows
            its own observation. Unless it has a `Viewer`, make it with ``render_mode="rgb_array"``.
        policy: Who plays first: ``"keyboard"``, ``"random"``, ``"expert"``, or a function from an
            observation to an action. By default the env's expert, or else random actions.
            For several agents it may be a dict with ``"random"``, ``"expert"`` or a function each.
        seed: The seed of the first reset, and of the random actions.

    Raises:
        RuntimeError: There is no display.
    """
    require_widgets()
    from sensorgym.inspector.window.live import LiveWindow

    session = open_session(env, policy, seed)
    if getattr(env, "render_mode", None) == "human":
        raise ValueError(
            "inspect draws the env in its own window: make the env with "
            "render_mode='rgb_array', found 'human'"
        )
    with session.keeping_statistics():
        LiveWindow(session).run()
