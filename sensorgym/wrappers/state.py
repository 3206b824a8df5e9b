"""The suite behind the ``state=`` of the PettingZoo wrappers."""

from typing import Any, NoReturn, cast

from sensorgym.core.suite import SensorSource, Suite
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


class _StateInputs(StepInputs):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.refusals |= dict.fromkeys((*_OF_AGENTS, "scene"), _ADVICE)

    def step(self, row: int) -> Step:
        return cast(Step, _EnvOnly(self.unwrapped))


def state_suite(env: Any, sensors: SensorSource) -> Suite:
    """One flat reading of the whole env. It refuses any sensor that needs an agent."""
    return Suite(_StateInputs(env), sensors, flatten=True)
