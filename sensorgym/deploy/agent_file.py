"""The file of an exported agent: an ONNX graph, and the `Manifest` in its metadata."""

import dataclasses
import hashlib
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text_files import check_version
from sensorgym.core.json_form import json_form, spec_from_record, spec_record
from sensorgym.core.spec import ObservationSpec
from sensorgym.deploy.spaces import ActionSpace, space_from_record, space_record

FORMAT, VERSION = "sensorgym agent", 1
PRODUCER = "sensorgym"  # the graph's producer, and the key of the manifest in its metadata
MAX_BYTES = 2**31 - 1  # what ONNX holds in one file

# The names of the graph's own inputs and outputs.
IS_FIRST, MEMORY_IN, MEMORY_OUT, MASK = "is_first", "memory_in", "memory_out", "action_mask"
ACTION, OBSERVATION = "action", "observation"

_START = json.dumps({"format": FORMAT})[:-1].encode()  # how every manifest begins
_BLANK = "0" * 64  # stands for the checksum while that is worked out


@dataclass(frozen=True)
class Input:
    """A measurement that the graph takes.

    Attributes:
        saturates: For the lower and the upper bounds of the spec, whether values stop there.
        sensor: A sensor file of the sensor that measures it, or None if no such file can hold it.
    """

    spec: ObservationSpec
    saturates: tuple[bool, bool]
    sensor: str | None


@dataclass(frozen=True)
class Manifest:
    """All that an `Agent` knows of its graph.

    Attributes:
        inputs: The measurements by name, and the action mask of a policy that takes one.
        sensors: Each sensor that the policy reads, with its modifiers, as text for people.
        without_input: The names of the sensors that stayed behind, or that read the last action.
        output: ``"action"``, or ``"observation"`` if there is no policy.
        output_size: How many numbers a row of the output has.
        is_masked: Whether the input ``action_mask`` is the policy's mask.
        needs_mask: Whether it is an error to have no mask. If not, every option is then allowed.
        reads_action: Whether a sensor depends on the last action.
        memory_size: The width of the memory. With an action space, it begins with the last action.
        rows: How many rows the graph takes, or None for any number.
        source_spaces: The env's spaces of ``"obs"`` and ``"action"``, where a sensor reads them.
        dt: The seconds from one step to the next, if the env said.
        scene: A sensor file of the adapter alone, or None.
        lacks_scene: Whether the training had an adapter that no such file can hold.
        tags: The tags of the training's world, if they are known.
        agent: The agent of a team that was exported.
        team: All the agents with the same sensors and spaces.
        agents: All the agents of the env, in order.
    """

    inputs: dict[str, Input]
    sensors: dict[str, str]
    without_input: list[str]
    output: str
    output_size: int
    is_masked: bool
    needs_mask: bool
    reads_action: bool
    memory_size: int
    rows: int | None
    action_space: ActionSpace | None
    source_spaces: dict[str, Any]
    dt: float | None
    scene: str | None
    lacks_scene: bool
    tags: list[str] | None
    agent: Any
    team: list[Any]
    agents: list[Any]

    @property
    def action_size(self) -> int:
        """How many numbers at the start of the memory are the last action."""
        return 0 if self.action_space is None else math.prod(self.action_space.shape or ())

    @property
    def measurements(self) -> list[str]:
        """The names of the inputs, but for that of the policy's mask."""
        return [name for name in self.inputs if not (self.is_masked and name == MASK)]

    @property
    def without_sensor(self) -> list[str]:
        """The measurements whose sensors the file does not hold."""
        return [name for name in self.measurements if self.inputs[name].sensor is None]

    def to_json(self) -> str:
        """The text for the graph's metadata. `sealed` fills in its checksum."""
        record = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        record["inputs"] = {
            name: vars(it) | {"spec": spec_record(it.spec)} for name, it in self.inputs.items()
        }
        record["action_space"] = space_record(self.action_space)
        record["source_spaces"] = {key: space_record(it) for key, it in self.source_spaces.items()}
        head = {"format": FORMAT, "version": VERSION, "checksum": _BLANK}
        return json.dumps(head | json_form(record))


def sealed(data: bytes) -> bytes:
    """A graph's bytes, with their SHA-256 in place of the blank in the manifest."""
    start = data.rindex(_START)
    checksum = hashlib.sha256(data).hexdigest()
    return data[:start] + data[start:].replace(_BLANK.encode(), checksum.encode(), 1)


def is_agent_file(path: FilePath) -> bool:
    """Whether a file begins as those of `export` do. It may still be damaged."""
    with open(path, "rb") as file:
        return _is_ours(file.read(32))


def read(path: FilePath) -> tuple[Manifest, bytes]:
    """The manifest and the bytes of a file. Nothing is run, and no graph is loaded."""
    if (size := os.stat(path).st_size) > MAX_BYTES:
        raise ValueError(f"an agent's file may have at most 2 GiB, found {size:,} bytes")
    data = Path(path).read_bytes()
    start = data.rfind(_START)
    if start < 0 and not _is_ours(data):
        found = f"one that begins with {data[:24]!r}" if data else "an empty one"
        raise ValueError(
            f"expected a file from sensorgym.deploy.export, found {found}. If it is a policy as "
            "ONNX, give it to export(env, policy, path)."
        )
    try:
        record, _ = json.JSONDecoder().raw_decode(data[max(start, 0) :].decode("latin-1"))
    except ValueError:
        raise _damaged("its description is cut short or unreadable") from None
    check_version(record.get("version"), VERSION)
    checksum = str(record.get("checksum")).encode()
    blank = data[:start] + data[start:].replace(checksum, _BLANK.encode(), 1)
    if hashlib.sha256(blank).hexdigest().encode() != checksum:
        raise _damaged("it has changed since it was exported")
    try:
        return _manifest(record), data
    except (AssertionError, AttributeError, LookupError, TypeError) as error:
        raise _damaged(f"its description is not whole ({error!r})") from error


def _manifest(record: dict[str, Any]) -> Manifest:
    fields = {field.name: record[field.name] for field in dataclasses.fields(Manifest)}
    fields["inputs"] = {
        name: Input(spec_from_record(it["spec"]), tuple(it["saturates"]), it["sensor"])
        for name, it in record["inputs"].items()
    }
    fields["action_space"] = space_from_record(record["action_space"])
    fields["source_spaces"] = {
        key: space_from_record(it) for key, it in record["source_spaces"].items()
    }
    return Manifest(**fields)


def _is_ours(data: bytes) -> bool:
    return PRODUCER.encode() in data[:16]  # An ONNX file begins with its version and its producer.


def _damaged(cause: str) -> ValueError:
    return ValueError(f"the agent's file is damaged: {cause}. Copy or export it again.")
