"""`VectorInputs`: the inputs of a vector env."""

from collections.abc import Mapping, Sequence
from typing import Any

from sensorgym._base.devices import to_host
from sensorgym.sources.info_casts import Keys, refusing
from sensorgym.sources.paths import Step
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import RESET, StepInputs
from sensorgym.sources.vector_rows import info_rows, row_of


class VectorInputs(StepInputs):
    """`batched_step` holds the values of all rows. The step of one row is cut from it on demand."""

    batched_step: Step

    def __init__(self, env: Any, roster: Roster) -> None:
        super().__init__(env, None, env.single_action_space, roster)
        self.spaces["obs"] = getattr(env, "single_observation_space", None)
        self.batched_step, self._row_step = Step(self.unwrapped), Step(self.unwrapped)
        self._infos: list[dict[str, Any]] = []
        self._casts: Mapping[Keys, str] = {}

    def take(
        self, obs: Any, info: Any, casts: Mapping[Keys, str], seeds: Sequence[int | None] | None
    ) -> None:
        """Take what the env gave. A sensor that reads an info entry in ``casts`` gets an error."""
        self.batched_step.obs, self.batched_step.info = obs, refusing(info, casts)
        self._casts, self._infos, self.seeds = casts, [], seeds

    def render(self) -> Any:
        frames = super().render()  # A path would take a tuple for the parts of one frame.
        frames = to_host(frames) if self.copies_tensors else frames
        return list(frames) if isinstance(frames, tuple) else frames

    def step(self, row: int) -> Step:
        step, batch, began = self._row_step, self.batched_step, self.mode[row] == RESET
        if batch.info is None:  # Nothing has been reset yet, so only the env can be read.
            return Step(self.unwrapped, info={}, agent=self.roster.agents[row], row=row)
        self._infos = self._infos or refusing(info_rows(batch.info, self.rows), self._casts)
        step.row, step.agent, step.info = row, self.roster.agents[row], self._infos[row]
        step.obs = row_of(self.spaces["obs"], batch.obs, row)
        step.action = self.no_action if began else row_of(self.spaces["action"], batch.action, row)
        step.reward = 0.0 if began else batch.reward[row]
        return step

    def where(self, row: int) -> str:
        return f"{super().where(row)} in row {row}" if self.names_rows else ""
