"""The protobuf messages of ML-Agents. Their classes are built on first use, without protoc."""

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
        (1000, "floats_follow_shape", "bool"),  # Added by sensorgym. Unity ignores it.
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
        (1000, "unscaled_actions", "bytes"),  # Added by sensorgym: see demo/framing.py.
    ],
    # One record of a .demo file. Unity calls it AgentInfoActionPairProto.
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
        (1000, "layout_version", "int32"),  # These two are added by sensorgym: see demo/framing.py.
        (1001, "action_range", "bytes"),
    ],
    "Meta": [  # Unity's DemonstrationMetaProto
        (1, "api_version", "int32"),
        (2, "demonstration_name", "string"),
        (3, "number_steps", "int32"),
        (4, "number_episodes", "int32"),
        (5, "mean_reward", "float"),
    ],
    # The communicator's messages: outputs go to the trainer, and inputs come from it.
    # A protobuf map is declared as the list of its entries.
    "Message": [(1, "header", "Header"), (2, "output", "UnityOutput"), (3, "input", "UnityInput")],
    "Header": [(1, "status", "int32"), (2, "text", "string")],
    "UnityOutput": [(1, "step", "UnityRLOutput"), (2, "start", "InitializationOutput")],
    "UnityInput": [(1, "step", "UnityRLInput"), (2, "start", "InitializationInput")],
    "InitializationOutput": [
        (1, "name", "string"),
        (2, "protocol_version", "string"),
        (5, "brains", "BrainParameters[]"),
        (7, "package_version", "string"),
        (8, "capabilities", "Capabilities"),
    ],
    "InitializationInput": [(1, "seed", "int32"), (2, "protocol_version", "string")],
    "Capabilities": [
        (1, "base", "bool"),
        (2, "concatenated_pngs", "bool"),
        (3, "channel_mapping", "bool"),
        (4, "hybrid_actions", "bool"),
        (6, "variable_length", "bool"),
        (7, "multi_agent_groups", "bool"),
    ],
    "UnityRLOutput": [(2, "behaviors", "InfosEntry[]"), (3, "side_channels", "bytes")],
    "InfosEntry": [(1, "name", "string"), (2, "infos", "Infos")],
    "Infos": [(1, "rows", "AgentInfo[]")],
    "UnityRLInput": [
        (1, "behaviors", "ActionsEntry[]"),
        (4, "command", "int32"),
        (5, "side_channels", "bytes"),
    ],
    "ActionsEntry": [(1, "name", "string"), (2, "actions", "Actions")],
    "Actions": [(1, "rows", "AgentAction[]")],
    # Only the part of an ONNX file that says which operator makes each output.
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
    for message_name, fields in _SCHEMA.items():
        declared = file.message_type.add(name=message_name)
        for number, name, kind in fields:
            label = "LABEL_REPEATED" if kind.endswith("[]") else "LABEL_OPTIONAL"
            item = kind.removesuffix("[]")
            field_type = {"type": f"TYPE_{item.upper()}"}
            if item in _SCHEMA:
                field_type = {"type": "TYPE_MESSAGE", "type_name": f".{item}"}
            declared.field.add(name=name, number=number, label=label, **field_type)
    pool = pools.DescriptorPool()  # A private one, so that Unity's own classes can load too.
    pool.Add(file)
    classes = {name: factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _SCHEMA}
    return SimpleNamespace(DecodeError=message.DecodeError, **classes)


def parse(name: str, data: bytes) -> Any:
    """Parse the message of this name. Raises ValueError if the bytes are not one."""
    classes = messages()
    try:
        return getattr(classes, name).FromString(data)
    except classes.DecodeError:
        raise ValueError(f"expected a protobuf {name} message, found {data[:24]!r}") from None
