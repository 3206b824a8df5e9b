"""The suite behind the ``state=`` of the PettingZoo wrappers."""

from collections.abc import Collection
from typing import Any, NoReturn, cast

from sensorgym.core.binding import Context, SceneSource
from sensorgym.core.sensor_suite import SingleSuite
from sensorgym.core.suite import SensorSource
from sensorgym.sources.agent_inputs import STEP_FIELDS
from sensorgym.sources.paths import AGENT, Step
from sensorgym.sources.step_inputs import StepInputs

_ADVICE = (
    "state= belongs to no agent, so it has no observer. Its sensors read 'render' or a path into "
    "the env, such as 'env.ball.position', or call a function of step.env."
)
_OF_AGENTS = (*STEP_FIELDS, AGENT)


class _EnvOnly:
    """The `Step` that a function or a custom sensor gets. Only the env can be read from it."""

    row = 0

    def __init__(self, env: Any) -> None:
        self.env = env

    def __getattr__(self, name: str) -> NoReturn:
        if name in _OF_AGENTS:
            raise ValueError(f"a sensor reads step.{name}, but {_ADVICE}")
        raise AttributeError(f"a Step has no attribute {name!r}")


class _NoObserver(Context):
    def __init__(self, inputs: StepInputs, scene: SceneSource) -> None:
        super().__init__(inputs, None)
        inputs.refusals |= dict.fromkeys(_OF_AGENTS, _ADVICE)
        inputs.steps[0] = cast(Step, _EnvOnly(inputs.unwrapped))

    def use_scene(self, owner: str, tags: Collection[str] = ()) -> NoReturn:
        raise ValueError(f"{owner} looks from an observer, but {_ADVICE}")


def state_suite(env: Any, sensors: SensorSource) -> SingleSuite:
    """One flat reading of the whole env. It refuses any sensor that needs an agent."""
    suite = SingleSuite(sensors, env, flatten=True, context=_NoObserver)
    suite.last_step = Step()  # The suite writes to this one, which no sensor reads.
    return suite
