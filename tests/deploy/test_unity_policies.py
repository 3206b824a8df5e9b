"""Models that Unity's trainer exported, against `OnnxPolicy` over whole episodes."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from sensorgym import sensors as s
from sensorgym.deploy import export
from sensorgym.mlagents import OnnxPolicy
from sensorgym.wrappers import SensorObservation
from tests.deploy.support import Drift, onnx, play_beside, shapes

pytestmark = pytest.mark.filterwarnings("error:the file takes one row")
CAPTURED = Path(__file__).parents[1] / "mlagents" / "captured"
STATE = s.VectorSensor(indices=[0, 1, 2], name="Goal").scale(8)


class Pictured(Drift):
    def _next(self, push):
        self.picture = self.np_random.integers(0, 256, (20, 22, 3), np.uint8)
        return super()._next(push)


class Unmasked(Pictured):
    action_masks = None


def only(kind, name, folder):
    """A captured model without its other kind of action."""
    model, other = onnx.load(CAPTURED / f"{name}.onnx"), {"continuous", "discrete"} - {kind}
    kept = [it for it in model.graph.output if other.isdisjoint(it.name.split("_"))]
    del model.graph.output[:]
    model.graph.output.extend(kept)
    onnx.save(model, folder / "policy.onnx")
    return folder / "policy.onnx"


@pytest.mark.parametrize(
    ("name", "make", "space"),
    [
        ("sac", Unmasked, gym.spaces.Box(np.float32([0, -2]), np.float32([10, 2]))),
        ("memory", Pictured, gym.spaces.MultiDiscrete([3, 2], start=[1, 0])),
        ("pictures", Unmasked, gym.spaces.Discrete(4)),
    ],
)
def test_a_model_of_unitys_trainer(name, make, space, tmp_path):
    path = only("continuous" if name == "sac" else "discrete", name, tmp_path)
    camera = s.ImageSensor("env.picture", width=22, height=20, name="camera")
    env = SensorObservation(make(space), [STATE, camera] if name == "pictures" else STATE)
    export(env, path, tmp_path / "agent.onnx")
    policy = OnnxPolicy(path, env.specs, space, deterministic=True)

    def expect(obs, began):
        if began:
            policy.reset()
        return policy(obs, None if make is Unmasked else env.unwrapped.mask)

    play_beside(env, make(space), tmp_path / "agent.onnx", expect)
    assert shapes(tmp_path / "agent.onnx")["Goal"] == ["rows", 3]


def test_other_sensors_are_refused(tmp_path):
    env = SensorObservation(Drift(gym.spaces.Box(-1, 1, (2,))), s.VectorSensor())
    with pytest.raises(ValueError, match="does not fit the sensors"):
        export(env, CAPTURED / "sac.onnx", tmp_path / "agent.onnx")
