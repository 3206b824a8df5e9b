"""The names of a graph's inputs. A *chain* is a measuring sensor after all those around it."""

import itertools
from collections.abc import Collection, Sequence

from sensorgym.core.sensor import Sensor, name_of


def full_name(chain: Sequence[Sensor]) -> str:
    """The names along a chain, as in ``"actor.lidar"``."""
    return ".".join(name for name, _ in itertools.groupby(map(name_of, chain)))


def input_names(chains: Sequence[Sequence[Sensor]], reserved: Collection[str]) -> list[str]:
    """The input of each chain. Equal sensors share one, and none has a reserved name."""
    sensors, names = [chain[-1] for chain in chains], list[str]()
    for i, sensor in enumerate(sensors):
        if sensors.index(sensor) < i:
            names.append(names[sensors.index(sensor)])
            continue
        others = {name_of(other) for other in sensors if other != sensor}
        name = full_name(chains[i]) if name_of(sensor) in others else name_of(sensor)
        while name in reserved or name in names or (name != name_of(sensor) and name in others):
            name += "_in"
        names.append(name)
    return names
