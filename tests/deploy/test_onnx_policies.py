"""Policies that another trainer exported as ONNX, against the same arithmetic in NumPy."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym import sensors as s
from sensorgym.deploy import Agent, export
from sensorgym.wrappers import SensorObservation, vector
from tests.deploy.support import SPACES, Drift, learnt, linear, onnx, play_beside, shapes

pytestmark = pytest.mark.filterwarnings("error:the file takes one row")
STATE = s.VectorSensor().normalize().stack(2)


def model(path, signature, body, **weights):
    text = f'<ir_version: 8, opset_import: ["" : 17]> policy {signature} {{ {body} }}'
    made = onnx.parser.parse_model(text)
    made.graph.initializer.extend(onnx.numpy_helper.from_array(w, k) for k, w in weights.items())
    onnx.save(made, path)
    return path


def matrix(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


DECODED = {
    "box": (2, lambda y: np.clip(y, [-2, 0], [0.1, 3])),
    "discrete": (4, np.argmax),
    "multi_discrete": (9, lambda y: [y[:3].argmax(), y[3:5].argmax(), y[5:].argmax()]),
    "multi_binary": (3, lambda y: y > 0),
}


@pytest.mark.parametrize("kind", SPACES)
def test_each_kind_of_action_is_as_the_env_takes_it(kind, tmp_path):
    (size, decode), space = DECODED[kind], SPACES[kind]
    env = learnt(SensorObservation(Drift(space), [STATE, s.VectorSensor("action")], flatten=True))
    weights = linear(tmp_path / "policy.onnx", env.observation_space.shape[0], size)
    export(env, tmp_path / "policy.onnx", tmp_path / "a.onnx")
    play_beside(env, Drift(space), tmp_path / "a.onnx", lambda obs, _: decode(obs @ weights))
    assert shapes(tmp_path / "a.onnx")["state"] == ["rows", 5]


@pytest.mark.parametrize(
    ("space", "size", "options", "decode"),
    [
        (gym.spaces.Discrete(3, start=-1), 3, {}, lambda y: y.argmax() - 1),
        (SPACES["multi_binary"], 3, {"then": "Sigmoid"}, lambda y: y > 0),
        (gym.spaces.Box(-3, 3, (2, 2), np.int32), 4, {}, lambda y: y.clip(-3, 3).round()),
        (SPACES["discrete"], 4, {"opset": 9}, np.argmax),
        (SPACES["discrete"], 4, {"opset": 23}, np.argmax),
        (SPACES["discrete"], 4, {"rows": "1"}, np.argmax),
        (SPACES["discrete"], 4, {"rows": ""}, np.argmax),
    ],
    ids=["start", "probabilities", "whole box", "old", "new", "one row", "no rows"],
)
def test_other_forms_of_a_policy(space, size, options, decode, tmp_path):
    env = learnt(SensorObservation(Drift(space), STATE))
    weights = linear(tmp_path / "policy.onnx", 10, size, **options)
    export(env, str(tmp_path / "policy.onnx"), tmp_path / "a.onnx")

    def expect(obs, _):
        return np.reshape(decode(obs @ weights), space.shape)

    play_beside(env, Drift(space), tmp_path / "a.onnx", expect)
    assert shapes(tmp_path / "a.onnx")["state"][0] == (1 if "rows" in options else "rows")


def test_a_dict_a_mask_a_recurrent_state_and_a_critic(tmp_path):
    sensors = [STATE, s.VectorSensor("reward"), s.VectorSensor("env.left", size=1)]
    env, a, b = learnt(SensorObservation(Drift(), sensors)), matrix(10, 4), matrix(1, 4)
    policy = model(
        tmp_path / "policy.onnx",
        """(float[N, 1] last_reward, float[N, 10] state, float[N, 4] action_masks,
            float[1, N, 4] h_in) => (float[N, 4] y, float[N, 999] value, float[1, N, 4] h_out)""",
        """p = MatMul(state, a) q = MatMul(last_reward, b) r = Add(p, q) t = Add(r, h_in)
        h_out = Tanh(t) y = ReduceMax<axes = [0], keepdims = 0>(t) value = MatMul(state, critic)""",
        a=a,
        b=b,
        critic=matrix(10, 999),
    )
    export(env, policy, tmp_path / "a.onnx", sensors=["state", "last_reward"])
    hidden = np.zeros(4)

    def expect(obs, began):
        scores = obs["state"] @ a + obs["last_reward"] @ b + hidden * (not began)
        hidden[:] = np.tanh(scores)
        return np.where(env.unwrapped.mask, scores, -np.inf).argmax()

    play_beside(env, Drift(), tmp_path / "a.onnx", expect)
    assert list(Agent(tmp_path / "a.onnx").inputs) == ["state", "last_reward", "action_mask"]
    assert (tmp_path / "a.onnx").stat().st_size < 10 * 999 * 4


def test_an_output_that_is_the_discrete_action_itself(tmp_path):
    env, w = learnt(SensorObservation(Drift(), STATE)), matrix(10, 4)
    body = "z = MatMul(x, w) y = ArgMin<axis = 1, keepdims = 0>(z)"
    policy = model(tmp_path / "policy.onnx", "(float[N, 10] x) => (int64[N] y)", body, w=w)
    export(env, policy, tmp_path / "a.onnx")
    play_beside(env, Drift(), tmp_path / "a.onnx", lambda obs, _: (obs @ w).argmin())


@pytest.mark.parametrize("flatten", [False, True])
def test_an_actor_may_take_only_its_own_sensors(flatten, tmp_path):
    sensors = [s.VectorSensor("env.left", size=1), STATE]
    env = learnt(SensorObservation(Drift(), sensors, flatten=flatten))
    weights = linear(tmp_path / "policy.onnx", 10, 4)
    export(env, tmp_path / "policy.onnx", tmp_path / "a.onnx", sensors=["state"])

    def expect(obs, _):
        return ((obs[1:] if flatten else obs["state"]) @ weights).argmax()

    play_beside(env, Drift(), tmp_path / "a.onnx", expect)
    assert list(Agent(tmp_path / "a.onnx").inputs) == ["state"]


@pytest.mark.parametrize(
    ("inputs", "outputs", "options", "message"),
    [
        (7, 4, {}, r"as the wrapper gives it, an array of shape \(6,\).*\(-1, 7\)"),
        (6, 3, {}, r"an action of Discrete\(4\).*or its 4 scores. Found 3"),
        (6, 1, {}, r"an action of Discrete\(4\), or a score for each option"),
        (6, 4, {"sensors": ["state"]}, "sensors leaves out 'left', but the policy reads it"),
        (6, 4, {"sensors": ["stat"]}, "sensors must name.*The closest is 'state'"),
        (6, 4, {"agent": "red"}, "agent is for an env with several"),
    ],
)
def test_a_policy_that_does_not_fit(inputs, outputs, options, message, tmp_path):
    sensors = [s.VectorSensor(), s.VectorSensor("env.left", size=1)]
    env = SensorObservation(Drift(), sensors, flatten=True)
    linear(tmp_path / "policy.onnx", inputs, outputs)
    with pytest.raises(ValueError, match=message):
        export(env, tmp_path / "policy.onnx", tmp_path / "a.onnx", **options)
    assert not (tmp_path / "a.onnx").exists()


def test_what_is_no_deterministic_policy(tmp_path):
    env, path = SensorObservation(Drift(), s.VectorSensor()), tmp_path / "a.onnx"
    linear(tmp_path / "policy.onnx", 5, 4, then="RandomNormalLike")
    with pytest.raises(ValueError, match="must be deterministic"):
        export(env, tmp_path / "policy.onnx", path)
    (tmp_path / "policy.onnx").write_text("no model")
    with pytest.raises(ValueError, match="policy.onnx must be an ONNX model"):
        export(env, tmp_path / "policy.onnx", path)
    with pytest.raises(TypeError, match="policy must be a Stable-Baselines3 model"):
        export(env, np.argmax, path)
    export(env, None, path)
    with pytest.raises(ValueError, match="is an exported agent"):
        export(env, path, tmp_path / "b.onnx")


class Doubles(gym.Wrapper):
    def step(self, action):
        obs, *rest = self.env.step(action)
        return obs * 2, *rest


class Repeats(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Mirrors(gym.Wrapper):
    def step(self, action):
        return self.env.step(3 - action)


class Shapes(gym.Wrapper):
    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return obs, reward - 0.1, *rest


@pytest.mark.parametrize(
    "wrapper",
    [
        gym.wrappers.NormalizeObservation,
        lambda env: gym.wrappers.FrameStackObservation(env, 2),
        lambda env: gym.wrappers.TransformObservation(env, np.negative, None),
        Doubles,
        Repeats,
    ],
)
def test_a_wrapper_outside_that_changes_observations_is_refused(wrapper, tmp_path):
    env = wrapper(SensorObservation(Drift(), s.VectorSensor()))
    with pytest.raises(ValueError, match=f"{type(env).__name__} is outside.* changes the obs"):
        export(gym.wrappers.RecordEpisodeStatistics(env), None, tmp_path / "a.onnx")


def test_other_wrappers_outside_are_accepted_and_never_stepped(tmp_path):
    def outside(env):
        return Shapes(gym.wrappers.RescaleAction(gym.wrappers.ClipReward(env, -1, 1), 5, 6))

    space = gym.spaces.Box(0, 2, (2,))
    env = outside(SensorObservation(Drift(space), s.VectorSensor()))
    weights = linear(tmp_path / "policy.onnx", 5, 2)
    export(env, tmp_path / "policy.onnx", tmp_path / "a.onnx")
    assert not hasattr(env.unwrapped, "left")
    bare = outside(Drift(space))
    play_beside(env, bare, tmp_path / "a.onnx", lambda obs, _: np.clip(obs @ weights, 5, 6))
    env = outside(SensorObservation(Drift(space), s.VectorSensor("action")))
    with pytest.raises(ValueError, match="reads the action after RescaleAction"):
        export(env, None, tmp_path / "a.onnx")


def test_wrappers_that_would_give_a_sensor_other_values(tmp_path):
    env = Mirrors(SensorObservation(Drift(), s.VectorSensor("action")))
    with pytest.raises(ValueError, match="reads the action after Mirrors"):
        export(env, None, tmp_path / "a.onnx")
    env = SensorObservation(gym.wrappers.NormalizeObservation(Drift()), s.VectorSensor())
    with pytest.raises(ValueError, match="reads what NormalizeObservation gives"):
        export(env, None, tmp_path / "a.onnx")


def test_the_time_step_is_the_envs_own(tmp_path):
    def time_step(env):
        export(env, None, tmp_path / "a.onnx")
        return Agent(tmp_path / "a.onnx").dt

    assert (
        time_step(gym.vector.SyncVectorEnv([lambda: SensorObservation(Drift(), s.RawSensor())]))
        == 0.05
    )
    assert (
        time_step(vector.SensorObservation(gym.vector.SyncVectorEnv([Drift]), s.RawSensor()))
        == 0.05
    )
    skipping = gym.wrappers.MaxAndSkipObservation(Drift())
    assert time_step(SensorObservation(skipping, s.RawSensor())) is None


def test_probabilities_are_told_from_logits_by_their_range(tmp_path):
    space, w = SPACES["multi_binary"], matrix(10, 3)
    env, signature = (
        learnt(SensorObservation(Drift(space), STATE)),
        "(float[N, 10] x) => (float[N, 3] y)",
    )
    policy = model(
        tmp_path / "p.onnx", signature, "z = MatMul(x, w) p = Sigmoid(z) y = Flatten(p)", w=w
    )
    export(env, policy, tmp_path / "a.onnx")
    play_beside(env, Drift(space), tmp_path / "a.onnx", lambda obs, _: obs @ w > 0)
    policy = model(tmp_path / "p.onnx", signature, "z = MatMul(x, w) y = HardSigmoid(z)", w=w)
    with pytest.raises(ValueError, match="could be logits or probabilities"):
        export(env, policy, tmp_path / "a.onnx")
