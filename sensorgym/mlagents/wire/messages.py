"""Unity's protobuf messages, built on first use and without protoc."""

import functools
from types import SimpleNamespace
from typing import Any

from sensorgym._base.extras import require

# Each field's number, name and type; "[]" marks a list. Enums are declared as int32, and packed
# floats and bools as bytes: the wire format is the same, and NumPy reads them without a loop.
_SCHEMA = {
    "FloatData": [(1, "data", "bytes")],
    "Observation": [
        (1, "shape", "int32[]"),
        (2, "compression_type", "int32"),
        (3, "compressed_data", "bytes"),
        (4, "float_data", "FloatData"),
        (5, "compressed_channel_mapping", "int32[]"),
        (6, "dimension_properties", "int32[]"),
        (7, "observation_type", "int32"),
        (8, "name", "string"),
        (1000, "floats_follow_shape", "bool"),  # Ours alone. Unity skips it.
    ],
    "AgentInfo": [
        (7, "reward", "float"),
        (8, "done", "bool"),
        (9, "max_step_reached", "bool"),
        (10, "id", "int32"),
        (11, "action_mask", "bytes"),
        (13, "observations", "bytes[]"),  # Each is an Observation.
        (14, "group_id", "int32"),
        (15, "group_reward", "float"),
    ],
    "AgentAction": [
        (1, "vector_actions_deprecated", "bytes"),
        (6, "continuous_actions", "bytes"),
        (7, "discrete_actions", "int32[]"),
        (1000, "unscaled_actions", "bytes"),  # Ours alone: see demo/framing.py.
    ],
    "Pair": [(1, "agent_info", "AgentInfo"), (2, "action_info", "AgentAction")],
    "ActionSpec": [
        (1, "num_continuous_actions", "int32"),
        (2, "num_discrete_actions", "int32"),
        (3, "discrete_branch_sizes", "int32[]"),
    ],
    "BrainParameters": [
        (1, "vector_observation_size_retired", "int32"),
        (2, "num_stacked_vector_observations_retired", "int32"),
        (3, "vector_action_size_deprecated", "int32[]"),
        (6, "vector_action_space_type_deprecated", "int32"),
        (7, "brain_name", "string"),
        (8, "is_training", "bool"),
        (9, "action_spec", "ActionSpec"),
        (1000, "layout_version", "int32"),  # These two are ours alone: see demo/framing.py.
        (1001, "action_range", "bytes"),
    ],
    "Meta": [
        (1, "api_version", "int32"),
        (2, "demonstration_name", "string"),
        (3, "number_steps", "int32"),
        (4, "number_episodes", "int32"),
        (5, "mean_reward", "float"),
    ],
    # What a player and the trainer exchange. A map is declared as the list of its entries.
    "Message": [(1, "header", "Header"), (2, "output", "Output"), (3, "input", "Input")],
    "Header": [(1, "status", "int32"), (2, "text", "string")],
    "Output": [(1, "step", "StepOutput"), (2, "start", "StartOutput")],
    "Input": [(1, "step", "StepInput"), (2, "start", "StartInput")],
    "StartOutput": [
        (1, "name", "string"),
        (2, "protocol_version", "string"),
        (5, "brains", "BrainParameters[]"),
        (7, "package_version", "string"),
        (8, "capabilities", "Capabilities"),
    ],
    "StartInput": [(1, "seed", "int32"), (2, "protocol_version", "string")],
    "Capabilities": [
        (1, "base", "bool"),
        (2, "joined_pngs", "bool"),
        (3, "channel_mapping", "bool"),
        (4, "mixed_actions", "bool"),
        (6, "variable_length", "bool"),
        (7, "groups", "bool"),
    ],
    "StepOutput": [(2, "behaviors", "InfosEntry[]"), (3, "side_channels", "bytes")],
    "InfosEntry": [(1, "name", "string"), (2, "infos", "Infos")],
    "Infos": [(1, "rows", "AgentInfo[]")],
    "StepInput": [
        (1, "behaviors", "ActionsEntry[]"),
        (4, "command", "int32"),
        (5, "side_channels", "bytes"),
    ],
    "ActionsEntry": [(1, "name", "string"), (2, "actions", "Actions")],
    "Actions": [(1, "rows", "AgentAction[]")],
    # As much of an ONNX file as tells which operator makes an output.
    "OnnxModel": [(7, "graph", "OnnxGraph")],
    "OnnxGraph": [(1, "nodes", "OnnxNode[]")],
    "OnnxNode": [(2, "outputs", "string[]"), (4, "operator", "string")],
}


@functools.cache
def messages() -> SimpleNamespace:
    """The message classes by name, and protobuf's ``DecodeError``."""
    descriptors, pools, factory, message = (
        require(f"google.protobuf.{module}", "mlagents")
        for module in ("descriptor_pb2", "descriptor_pool", "message_factory", "message")
    )
    file = descriptors.FileDescriptorProto(name="mlagents.proto", syntax="proto3")
    for owner, fields in _SCHEMA.items():
        declared = file.message_type.add(name=owner)
        for number, name, kind in fields:
            label = "LABEL_REPEATED" if kind.endswith("[]") else "LABEL_OPTIONAL"
            item = kind.removesuffix("[]")
            form = {"type": f"TYPE_{item.upper()}"}
            if item in _SCHEMA:
                form = {"type": "TYPE_MESSAGE", "type_name": f".{item}"}
            declared.field.add(name=name, number=number, label=label, **form)
    pool = pools.DescriptorPool()  # A private one, so that Unity's own classes can load too.
    pool.Add(file)
    classes = {name: factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _SCHEMA}
    return SimpleNamespace(DecodeError=message.DecodeError, **classes)


def parse(name: str, data: bytes) -> Any:
    """A message from its bytes, or a ValueError."""
    classes = messages()
    try:
        return getattr(classes, name).FromString(data)
    except classes.DecodeError:
        raise ValueError(f"expected a protobuf {name} message, found {data[:24]!r}") from None
