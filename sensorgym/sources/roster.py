"""Which agent of which world each row is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array


class Roster:
    """The rows of some worlds that have the same agents. Row ``world * len(names) + i`` is agent i.

    Attributes:
        world_count: How many worlds there are.
        names: The agents of one world. An env's only agent has the name None.
        worlds: The world of each row.
        agents: The agent of each row.
    """

    def __init__(self, world_count: int = 1, names: Sequence[Any] = (None,)) -> None:
        self.world_count, self.names = world_count, tuple(names)
        self.worlds = np.repeat(np.arange(world_count), len(names))
        self.agents = self.names * world_count

    @property
    def has_names(self) -> bool:
        """Whether the agents have names, as in PettingZoo."""
        return self.names != (None,)

    def rows_of(self, world: int) -> range:
        """The rows of one world. A world that the roster lacks has none."""
        return range(len(self.agents))[world * len(self.names) : (world + 1) * len(self.names)]

    def world_seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        """The seed of each world of a vector env: ``seed + world``, or its own from a list.

        A list has an entry for each world, or for each row if the rows of a world agree.
        """
        size = len(self.names)
        if size > 1 and seed is not None and not isinstance(seed, int | np.integer):
            seed = list(seed)
            if len(seed) == len(self.agents):
                for row, world in enumerate(self.worlds.tolist()):
                    if seed[row] != seed[world * size]:
                        raise ValueError(
                            f"seed must be the same for the {size} agents of a world, found "
                            f"{seed[world * size]} and {seed[row]} in world {world}. Pass one "
                            f"number, or a list of {self.world_count}, one for each world."
                        )
                seed = seed[::size]
        return _row_seeds(seed, self.world_count)

    def whole_worlds(self, mask: Array, what: str) -> Array:
        """Which worlds a mask of rows marks. It raises if only some rows of a world are marked."""
        table = mask.reshape(self.world_count, len(self.names))
        if (differs := table != table[:, :1]).any():
            world = int(differs.any(axis=1).argmax())
            rows = self.rows_of(world)
            raise ValueError(
                f"{what} must be the same for the {len(rows)} agents of a world, found "
                f"{table[world].tolist()} in world {world}, which has the rows {rows[0]} to "
                f"{rows[-1]}"
            )
        return table[:, 0]


def _row_seeds(seed: int | Sequence[int | None] | None, rows: int) -> list[int | None]:
    """Gymnasium's rule for the seed of a vector env: row i gets ``seed + i``, or its own."""
    if seed is None:
        return [None] * rows
    if isinstance(seed, int | np.integer):
        return list(range(int(seed), int(seed) + rows))
    if len(seed) != rows:
        raise ValueError(f"seed must be one number or a list of {rows}, found {len(seed)} seeds")
    return list(seed)
