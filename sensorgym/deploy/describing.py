"""What an agent's file takes and gives, in words."""

from collections.abc import Iterator

from sensorgym._base.text import printable
from sensorgym.core.describe import describe
from sensorgym.deploy.agent_file import ACTION, IS_FIRST, MEMORY_IN, MEMORY_OUT, Manifest


def describe_agent(manifest: Manifest, labels: bool = False) -> str:
    """The graph's inputs and outputs, and what else an `Agent` knows of it."""
    specs = {name: it.spec for name, it in manifest.inputs.items()}
    takes = [*describe(specs, labels).splitlines(), *_own_inputs(manifest)]
    gives = [f"{manifest.output}: shape ({manifest.output_size},), float32"]
    if manifest.output == ACTION:
        gives = [f"{ACTION}: {manifest.action_space}"]
    gives.append(f"{MEMORY_OUT}: the next step's {MEMORY_IN}")
    rows = "1 row" if manifest.rows else "any number of rows"
    sections = {
        f"It takes, with a first axis for {rows}:": takes,
        "It gives:": gives,
        "It was trained with these sensors:": [
            f"{name}: {text}" for name, text in manifest.sensors.items()
        ],
    }
    lines = [
        line for title, own in sections.items() for line in (title, *(f"  {it}" for it in own))
    ]
    return "\n".join(map(printable, [*lines, *_notes(manifest)]))


def _own_inputs(manifest: Manifest) -> Iterator[str]:
    yield f"{IS_FIRST}: bool, true at an episode's first step"
    memory = f"{MEMORY_IN}: shape ({manifest.memory_size},), float32, zeros at first"
    yield f"{memory}. It begins with the last action." if manifest.action_size else memory


def _notes(manifest: Manifest) -> Iterator[str]:
    if manifest.dt is not None:
        yield f"Time step: {manifest.dt:g} s"
    if manifest.tags:
        yield f"Tags: {', '.join(manifest.tags)}"
    if manifest.agent is not None:
        yield f"Agent: {manifest.agent}"
    if manifest.lacks_scene:
        yield "The adapter is not held. Give an Agent readings= or scene=."
    if lacking := manifest.without_sensor:
        yield f"No sensor is held for: {', '.join(lacking)}. Give an Agent readings= or sensors=."
