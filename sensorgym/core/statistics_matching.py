"""Decides whether statistics were gathered for the sensors that they are given to."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import to_record
from sensorgym.core.json_form import class_name, json_form
from sensorgym.core.modifier import IMITATIONS
from sensorgym.core.stage import Stage
from sensorgym.core.statistics_file import Layouts

OF_STATE = "state()/"  # comes before the name of a sensor of state=


def layout_of(stage: Stage) -> dict[str, Any]:
    """What a ``normalize`` gets: the shape, the labels, and the modifiers that came before it."""
    *earlier, _ = _modifiers(json_form(to_record(stage.sensor)))
    spec = stage.inner[0].spec
    return {"shape": list(spec.shape), "labels": list(spec.labels), "modifiers": earlier}


def _modifiers(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The modifiers in a sensor's record. Those of a ConcatSensor's parts name their part."""
    for place, part in enumerate(record["sensors"] if record["type"] == "ConcatSensor" else ()):
        yield from ({**own, "part": [place, *own.get("part", ())]} for own in _modifiers(part))
    for own in record.get("modifiers", ()):
        if own["type"] not in IMITATIONS:
            settings = {key: it for key, it in own.items() if key not in ("name", "goal")}
            yield settings | {"type": class_name(own["type"])}


def matching_keys(
    ours: Layouts, sensors: Collection[str], theirs: Layouts, agent: Any
) -> dict[str, str]:
    """For each of our normalised sensors, its key in other statistics, which may have more.

    Args:
        sensors: The names of all our sensors, normalised or not.
        agent: Whose statistics to take, if theirs are those of several teams.

    Raises:
        ValueError: They are for other sensors, or it is not clear whose to take.
    """
    teams = [team for team in dict.fromkeys(map(_team_of, theirs)) if team not in ("", OF_STATE)]
    agents = [team.removesuffix("/") for team in teams]
    if agent is not None:
        if f"{agent}/" not in teams:
            raise ValueError(f"agent must be one of the teams {agents} there, found {agent!r}")
        teams = [f"{agent}/"]
    elif not teams or any(_team_of(name) not in ("", OF_STATE) for name in sensors):
        teams = [""]
    problems = {team: next(_differences(ours, sensors, theirs, team), None) for team in teams}
    fitting = [team for team, problem in problems.items() if problem is None]
    if not ours and not all(key.startswith(OF_STATE) for key in theirs):
        raise ValueError(f"expected the normalised sensors [], found {list(theirs)}")
    if not fitting:
        raise ValueError("; ".join(dict.fromkeys(filter(None, problems.values()))))
    if len(fitting) > 1:
        raise ValueError(
            f"the statistics of each of {[team.removesuffix('/') for team in fitting]} fit. Say "
            f"whose to take, as in load_statistics(source, agent={fitting[0][:-1]!r})."
        )
    return {key: _in_team(fitting[0], key) for key in ours}


def _differences(
    ours: Layouts, sensors: Collection[str], theirs: Layouts, team: str
) -> Iterator[str]:
    named = {_in_team(team, name) for name in sensors}
    expected = [_in_team(team, key) for key in ours]
    if set(expected) != {key for key in theirs if key in expected or _sensor_of(key) in named}:
        yield f"expected the normalised sensors {list(ours)}, found {list(theirs)}"
        return
    for key, own in zip(expected, ours.values(), strict=True):
        other = theirs[key]
        pairs = itertools.chain(
            [("shape", own["shape"], other["shape"])],
            [("a number of labels of", len(own["labels"]), len(other["labels"]))],
            zip(itertools.repeat("the label"), own["labels"], other["labels"]),
        )
        yield from (f"{key!r} has {what} {a!r}, found {b!r}" for what, a, b in pairs if a != b)
        # Version 1 kept no modifiers.
        if "modifiers" in own and own["modifiers"] != other.get("modifiers", own["modifiers"]):
            yield (
                f"before .normalize(), {key!r} has the modifiers {own['modifiers']}, found "
                f"{checks.show(other['modifiers'])}. Gather new statistics for these sensors."
            )


def _sensor_of(key: str) -> str:
    """A key without the number that tells a sensor's second ``normalize`` from its first."""
    return re.sub(r"/\d+$", "", key)


def _team_of(key: str) -> str:
    """The agent and the slash with which a key begins, if it has them."""
    agent, slash, _ = _sensor_of(key).rpartition("/")
    return agent + slash


def _in_team(team: str, key: str) -> str:
    return key if key.startswith(OF_STATE) else team + key
