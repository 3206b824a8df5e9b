"""`serve`: lets the trainer of ML-Agents train on a Gymnasium or PettingZoo env."""

import contextlib
from collections.abc import Sequence
from typing import Any

from sensorgym._base import checks
from sensorgym._base.extras import require
from sensorgym.mlagents.player.behaviors import AgentSlot, Names, Teams, agent_slots
from sensorgym.mlagents.player.communicator import Communicator, TrainingEndedError
from sensorgym.mlagents.player.player import OnParameters, Player
from sensorgym.mlagents.player.spec_checks import MIN_IMAGE_SIDE, check_specs

_OWNER = "serve"
_MAX_TIMEOUT = 10**8  # seconds; gRPC overflows on much more


def serve(
    env: Any,
    behavior: Names = None,
    *,
    port: int = 5004,
    teams: Teams = None,
    on_parameters: OnParameters | None = None,
    stats: Sequence[str] = (),
    encoder: str = "simple",
    png: bool = True,
    timeout: float = 60,
    step_timeout: float = 600,
) -> None:
    """Play the part of Unity for ``mlagents-learn`` on this machine, until its training ends.

    Continuous actions are rescaled from −1..1 to their bounds. The trainer obeys the mask in
    ``info["action_mask"]``, or else in a sensor of that name. The env is reset once before
    connecting, to check it. It is closed in every case.

    Args:
        env: A single, vector or PettingZoo parallel env, wrapped in its `SensorObservation`.
        behavior: The name in the trainer's configuration, or a dict with one for each agent. By
            default the env's name. Agents that differ in sensors or actions get a name for each
            kind, with the name of its first agent added.
        port: Where the trainer listens. It is 5004 when the trainer is run without ``--env``.
        teams: A dict with the team of each agent; by default ``env.unwrapped.teams``, if any.
            ``info["team_reward"]`` is the part of an agent's reward that its whole team got.
        on_parameters: Called with the env and a dict of the trainer's environment parameters,
            when they arrive. If any is sampled, it is also called between episodes. Without it,
            a trainer that sends any is an error.
        stats: Keys of ``info``. The trainer averages their values at the ends of episodes.
        encoder: The trainer's ``vis_encode_type``, to check the sizes of images against.
        png: Whether to compress uint8 images and one-hot grids as PNG, which loses nothing.
        timeout: The seconds to wait for the trainer to come.
        step_timeout: The seconds to wait for each later answer, which may follow an update.

    Raises:
        ValueError: The trainer would refuse the env. The message says what to change.
        TimeoutError: The trainer did not come, or did not answer.
        ConnectionError: The trainer vanished.
    """
    with contextlib.ExitStack() as stack:
        if callable(getattr(env, "close", None)):
            stack.callback(env.close)
        require("grpc", "trainer")
        checks.number(_OWNER, "port", checks.count(_OWNER, "port", port), 1, 65535)
        timeout = checks.positive(_OWNER, "timeout", timeout, _MAX_TIMEOUT)
        step_timeout = checks.positive(_OWNER, "step_timeout", step_timeout, _MAX_TIMEOUT)
        slots = agent_slots(env, behavior, teams, checks.flag(_OWNER, "png", png))
        player = checked_player(env, slots, on_parameters, stats, encoder)
        communicator = Communicator(port, timeout, step_timeout)
        stack.callback(communicator.close)
        with contextlib.suppress(TrainingEndedError):
            player.play(communicator)


def checked_player(
    env: Any,
    slots: Sequence[AgentSlot],
    on_parameters: OnParameters | None,
    stats: Sequence[str],
    encoder: str,
) -> Player:
    """Make a `Player`, after running every check that needs no trainer."""
    if on_parameters is not None and not callable(on_parameters):
        raise TypeError(
            f"{_OWNER}: on_parameters must be a function of the env and the parameters, "
            f"found {checks.show(on_parameters)}"
        )
    keys = checks.items(_OWNER, "stats", stats, "keys of info")
    for key in keys:
        if not (isinstance(key, str) and key.isascii() and key.isprintable()):
            raise ValueError(
                f"{_OWNER}: the trainer takes only ASCII names for stats, found {checks.show(key)}"
            )
    checks.choice(_OWNER, "encoder", encoder, tuple(MIN_IMAGE_SIDE))
    for behavior in dict.fromkeys(slot.behavior for slot in slots):
        check_specs(behavior.specs, encoder)
    player = Player(env, slots, on_parameters, keys)
    player.check_messages()
    return player
