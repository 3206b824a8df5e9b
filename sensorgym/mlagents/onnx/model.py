"""Loads an ONNX model exported by ML-Agents, and matches sensors to its inputs."""

import math
import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.onnx_sessions import open_session
from sensorgym._base.safe_writes import FilePath
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.messages import parse

Shape = tuple[int, ...]
MASKS, MEMORY_IN, MEMORY_OUT = "action_masks", "recurrent_in", "recurrent_out"
_OBSERVATION = re.compile(r"vector_observation|(?:obs|visual_observation)_[0-9]{1,4}")


class Model:
    """An ONNX Runtime session, and the shapes of the model's inputs and actions.

    Attributes:
        inputs: Each input's shape, without the batch axis.
        observations: The same, for the inputs that sensors feed.
        outputs: The names of the outputs.
        version: 2 or 3. Version 2 gives log-probabilities in place of discrete actions.
        continuous: How many continuous actions there are.
        options: How many discrete options there are, over all branches.
        branches: The size of each branch, or None where the model has several and does not say.
        continuous_output: The name of the output of continuous actions, or None.
        discrete_output: The name of the output of discrete actions, or None.
        lacks_tanh: Whether the drawn continuous actions end in a tanh and the deterministic ones
            do not, as in the models that SAC exports.
    """

    def __init__(self, path: FilePath, seed: int | None) -> None:
        limits.check("a model", Path(path).stat().st_size, limits.MODEL_BYTES, "bytes")
        self._data = Path(path).read_bytes()
        self._session = _session(self._data, seed)
        nodes = parse("OnnxModel", self._data).graph.nodes
        by_tanh = {name for node in nodes if node.operator == "Tanh" for name in node.outputs}
        self.lacks_tanh = (
            "continuous_actions" in by_tanh and "deterministic_continuous_actions" not in by_tanh
        )
        self.outputs = [node.name for node in self._session.get_outputs()]
        self.inputs = {node.name: tuple(node.shape[1:]) for node in self._session.get_inputs()}
        self.observations = {n: s for n, s in self.inputs.items() if _OBSERVATION.fullmatch(n)}
        self._check_tensors()
        results = self._run_on_zeros()
        self.version = int(results["version_number"].flat[0])
        if self.version not in (2, 3):
            raise ValueError(f"expected a model of version 2 or 3, found {self.version}")
        self.continuous_output: str | None
        self.discrete_output: str | None
        self.continuous_output, self.discrete_output = (
            name if name in results else None for name in ("continuous_actions", "discrete_actions")
        )
        if not (self.continuous_output or self.discrete_output):
            if not {"action", "is_continuous_control"} <= results.keys():
                raise ValueError(f"expected an output of actions, found {self.outputs}")
            is_continuous = results["is_continuous_control"].flat[0]
            self.continuous_output = "action" if is_continuous else None
            self.discrete_output = None if is_continuous else "action"
        self.continuous = results[self.continuous_output].size if self.continuous_output else 0
        self.branches: Shape | None = ()
        self.options = 0
        if self.discrete_output and self.version == 2:
            self.options = results[self.discrete_output].size
            several = np.exp(results[self.discrete_output]).sum() > 1.5  # Each branch sums to 1.
            self.branches = None if several else (self.options,)
        elif self.discrete_output:
            if "discrete_action_output_shape" not in results:
                raise ValueError(f"expected the sizes of the branches, found {self.outputs}")
            self.branches = tuple(int(n) for n in results["discrete_action_output_shape"].flat)
            self.options = sum(self.branches)

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Array]) -> list[Array]:
        """Compute these outputs for a batch."""
        try:
            return list(self._session.run(outputs, inputs))
        except Exception as error:  # onnxruntime's errors have no narrower base.
            raise ValueError(f"the model failed to run: {error}") from None

    def reseed(self, seed: int) -> None:
        """Restart the random draws. That needs a new session, which is seeded when it is made."""
        self._session = _session(self._data, seed)
        self._run_on_zeros()

    def match_inputs(self, shapes: Sequence[Shape]) -> dict[str, list[int]] | None:
        """For each input, the indices of the sensors that are joined for it. None on a mismatch.

        ``shapes`` are the sensors' shapes in Unity's order, with the channels of images first.
        """
        sensors_of: dict[str, list[int]] = {}
        images = 0
        for i, shape in enumerate(shapes):
            name = f"obs_{i}"
            if self.version == 2 and len(shape) == 1:
                name = "vector_observation"
            elif self.version == 2 and len(shape) == 3:
                name, images = f"visual_observation_{images}", images + 1
            if math.prod(shape):
                sensors_of.setdefault(name, []).append(i)
        given = {
            name: (sum(shapes[i][0] for i in indices), *shapes[indices[0]][1:])
            for name, indices in sensors_of.items()
        }
        expected = {name: shape for name, shape in self.observations.items() if math.prod(shape)}
        # The export drops an input that the network does not use, which leaves a gap in obs_i.
        unused = [i for name in given.keys() - expected.keys() for i in sensors_of[name]]
        used = [i for name in given.keys() & expected.keys() for i in sensors_of[name]]
        if unused and (self.version == 2 or max(unused) > max(used, default=-1)):
            return None
        if any(given.get(name) != shape for name, shape in expected.items()):
            return None
        return {name: sensors_of.get(name, []) for name in self.observations}

    def _run_on_zeros(self) -> dict[str, Array]:
        """Compute every output for one agent that observes zeros and has no forbidden option."""
        zeros = {n: np.full((1, *s), n == MASKS, np.float32) for n, s in self.inputs.items()}
        return dict(zip(self.outputs, self.run(self.outputs, zeros), strict=True))

    def _check_tensors(self) -> None:
        if "version_number" not in self.outputs or not self.observations:
            raise ValueError(
                "expected a model exported by ML-Agents' PyTorch trainer, with the output "
                f"version_number and an input such as obs_0, found the inputs {list(self.inputs)} "
                f"and the outputs {self.outputs}"
            )
        known = {*self.observations, MASKS, *([MEMORY_IN] if MEMORY_OUT in self.outputs else [])}
        for name, shape in self.inputs.items():
            if name not in known:
                raise ValueError(f"nothing can feed the model's input {name!r}")
            if not shape or not all(isinstance(size, int) for size in shape):
                raise ValueError(f"the input {name!r} must have a fixed shape, found {shape}")
        total = sum(map(math.prod, self.inputs.values()))
        limits.check("the inputs", 4 * total, limits.RECORD_BYTES, "bytes")


def _session(data: bytes, seed: int | None) -> Any:
    return open_session(data, secrets.randbits(31) if seed is None else seed)
