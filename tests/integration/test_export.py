"""Exported policies of Stable-Baselines3 and torch, beside the originals over whole episodes."""

import gymnasium as gym
import pytest

from sensorgym import sensors as s
from sensorgym.cli import main
from sensorgym.deploy import Agent, export
from sensorgym.files import save_sensors
from sensorgym.wrappers import SensorObservation, vector
from tests.deploy.javascript import check_in_node
from tests.deploy.support import SPACES, Drift, food, learnt, play_beside, shapes
from tests.integration.kinds import KINDS, MIXED, example, native

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

import torch  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize  # noqa: E402

from sensorgym.encoders.sb3 import SpecExtractor  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:the file takes one row")
SENSORS = [s.VectorSensor().noise(0.1).normalize().stack(2), s.VectorSensor("action")]
ON_POLICY = {"n_steps": 16, "batch_size": 16}
OFF_POLICY = {"buffer_size": 100, "learning_starts": 20, "batch_size": 8}
ALGORITHMS = {
    "PPO": (sb3.PPO, ON_POLICY),
    "A2C": (sb3.A2C, {}),
    "SAC": (sb3.SAC, OFF_POLICY),
    "TD3": (sb3.TD3, OFF_POLICY),
    "DQN": (sb3.DQN, OFF_POLICY),
    "masked": (contrib.MaskablePPO, ON_POLICY),
    "recurrent": (contrib.RecurrentPPO, ON_POLICY),
}


def trained(name, env, use_sde=False, **policy_kwargs):
    """A model after a few updates. Its weights are then shaken, so that its actions vary."""
    algorithm, settings = ALGORITHMS[name]
    kind = "MultiInput" if isinstance(env.observation_space, gym.spaces.Dict) else "Mlp"
    kind = "Cnn" if len(env.observation_space.shape or ()) == 3 else kind
    policy = f"{kind}{'Lstm' * (name == 'recurrent')}Policy"
    settings = settings | ({"use_sde": True} if use_sde else {})
    policy_kwargs |= {"net_arch": [16]}
    model = algorithm(policy, env, policy_kwargs=policy_kwargs, seed=0, device="cpu", **settings)
    model.learn(32)
    with torch.no_grad():
        for weights in model.policy.parameters():
            if weights.ndim > 1:
                weights += torch.randn_like(weights) * 2 / weights[0].numel() ** 0.5
    return model


def acts_as(model, env, bare, path, **options):
    env.statistics.frozen, env.corruption, states = True, False, [None]

    def predict(obs, began):
        masks = {"action_masks": env.unwrapped.mask} if "Mask" in type(model).__name__ else {}
        state = None if began else states[0]
        action, states[0] = model.predict(obs, state, deterministic=True, **masks)
        return action

    play_beside(env, bare, path, predict, **options)
    assert shapes(path)["is_first"] == ["rows"]


@pytest.mark.parametrize(
    ("name", "space", "flatten", "options"),
    [
        ("PPO", "box", True, {}),
        ("PPO", "multi_discrete", False, {}),
        ("PPO", "box", True, {"use_sde": True, "squash_output": True}),
        ("A2C", "multi_binary", True, {}),
        ("A2C", "discrete", False, {}),
        ("SAC", "box", False, {}),
        ("TD3", "box", True, {}),
        ("DQN", "discrete", True, {}),
        ("masked", "discrete", False, {}),
        ("masked", "multi_discrete", True, {}),
        ("masked", "multi_binary", True, {}),
        ("recurrent", "box", False, {"n_lstm_layers": 2, "lstm_hidden_size": 8}),
        ("recurrent", "discrete", True, {"lstm_hidden_size": 8}),
    ],
)
def test_each_algorithm_and_kind_of_action(name, space, flatten, options, tmp_path):
    space = SPACES[space]
    env = SensorObservation(Drift(space), SENSORS, flatten=flatten, learn_statistics=True)
    model = trained(name, env, **options)
    if flatten:  # A saved model goes by its path, whatever its algorithm.
        model.save(tmp_path / "model.zip")
    export(env, tmp_path / "model.zip" if flatten else model, tmp_path / "agent.onnx")
    acts_as(model, env, Drift(space), tmp_path / "agent.onnx")


@pytest.mark.parametrize(
    ("name", "sensors", "has_extractor"),
    [("PPO", KINDS["image"], False), ("DQN", MIXED, False), ("PPO", MIXED, True)],
)
def test_pictures_and_entity_lists(name, sensors, has_extractor, tmp_path):
    env = SensorObservation(food(), sensors)
    extractor = {
        "features_extractor_class": SpecExtractor,
        "features_extractor_kwargs": {"specs": env.specs},
    }
    model = trained(name, env, **(extractor if has_extractor else {}))
    export(model.get_env(), model, tmp_path / "agent.onnx")
    acts_as(model, env, food(), tmp_path / "agent.onnx")
    data = (tmp_path / "agent.onnx").read_bytes()
    assert b"site-packages" not in data and b".py" not in data


@pytest.mark.parametrize("name", ["A2C", "SAC", "TD3", "DQN", "masked", "recurrent"])
def test_spec_extractor_with_the_other_policies(name, tmp_path):
    space = SPACES["box" if name in ("SAC", "TD3") else "discrete"]
    entities = s.BufferSensor(lambda step: [[x] for x in step.obs if x > 0], 5, 1)
    env = SensorObservation(Drift(space), [s.VectorSensor(), entities])
    extractor = {"specs": env.specs, "features": 8}
    model = trained(
        name, env, features_extractor_class=SpecExtractor, features_extractor_kwargs=extractor
    )
    export(env, model, tmp_path / "agent.onnx")
    acts_as(model, env, Drift(space), tmp_path / "agent.onnx", sensors=env.sensors)


def test_the_module_of_the_torch_example(tmp_path):
    batch = vector.SensorObservation(native(8), MIXED[:1] + MIXED[2:])
    policy = example("ppo_torch").train(batch, steps=512, learning_rate=0.02)
    export(batch, policy, tmp_path / "agent.onnx")
    assert policy.training
    env = SensorObservation(food(), batch.sensors)
    play_beside(env, food(), tmp_path / "agent.onnx", lambda obs, _: policy.act(obs, greedy=True))


class Careful(torch.nn.Module):
    """A masked policy that drops inputs in training, and divides by what is often 0."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(5, 4))

    def forward(self, obs, action_mask):
        return self.layers(obs.relu() / (obs.relu() + 1e-8)).masked_fill(~action_mask, -1e9)


def test_a_masked_module_of_an_actor_alone(tmp_path):
    env = SensorObservation(Drift(), [s.RawSensor(), s.VectorSensor("env.left", size=1)])
    export(env, module := Careful(), tmp_path / "agent.onnx", sensors=["state"])
    module.eval()

    def expect(obs, _):
        return module(torch.tensor(obs["state"]), torch.tensor(env.unwrapped.mask)).argmax()

    play_beside(env, Drift(), tmp_path / "agent.onnx", expect)


def test_a_module_that_does_not_fit(tmp_path):
    env = SensorObservation(Drift(), [s.VectorSensor(), s.VectorSensor("reward")])
    with pytest.raises(ValueError, match=r"as the wrapper gives it.*Found that it fails.*flatten"):
        export(env, torch.nn.Linear(6, 4), tmp_path / "agent.onnx")


def test_a_model_of_other_sensors_or_wrappers_is_refused(tmp_path):
    path, env = tmp_path / "agent.onnx", SensorObservation(Drift(), s.VectorSensor())
    with pytest.raises(ValueError, match=r"Found a model for Box\(-5.0"):
        export(
            SensorObservation(Drift(), s.VectorSensor().scale(2)), trained("A2C", env).policy, path
        )
    with pytest.raises(ValueError, match="VecFrameStack is outside"):
        export(env, trained("A2C", VecFrameStack(DummyVecEnv([lambda: env]), 2)), path)
    model = trained("A2C", VecNormalize(DummyVecEnv([lambda: env])))
    with pytest.raises(ValueError, match="VecNormalize is outside"):
        export(env, model, path)
    model.save(tmp_path / "model.zip")
    for saved in tmp_path / "model", *(sb3.A2C.load(tmp_path / "model", it) for it in (None, env)):
        with pytest.raises(ValueError, match="trained inside a VecNormalize"):
            export(env, saved, path)
    assert not path.exists()
    model = trained("A2C", VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False))
    export(model.get_env(), model, path)
    acts_as(model, env, Drift(), path)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sensors = [s.LidarSensor(5, 20).delay(1).normalize(), s.VectorSensor()]
    env = learnt(SensorObservation(food(), sensors, flatten=True))
    (model := trained("PPO", env)).save("model")
    save_sensors("sensors.toml", sensors)
    env.statistics.save("statistics.json")
    command = "export sensorgym/FoodCollector-v0 model.zip -o agent.onnx --sensors sensors.toml"
    for option in "--statistics statistics.json", "--keep-delays", "--flatten":
        assert main(command.split()) == 1
        assert option.split()[0] in capsys.readouterr().err
        command += f" {option}"
    assert main(command.split()) == 0
    acts_as(model, env, food(), "agent.onnx")
    assert list(Agent("agent.onnx").inputs) == ["lidar", "state"]


def test_a_recurrent_policy_with_attention_runs_in_javascript(tmp_path, tmp_path_factory):
    near, camera = KINDS["entities"], s.CameraSensor(12, width=8, height=8)
    env = SensorObservation(food(), [near, camera.stack(2)])
    options = {"features_extractor_kwargs": {"specs": env.specs}, "lstm_hidden_size": 8}
    model, states = trained("recurrent", env, features_extractor_class=SpecExtractor, **options), {}
    export(env, model, tmp_path / "agent.onnx")

    def predict(obs, began):
        action, states[0] = model.predict(obs, None if began else states[0], deterministic=True)
        return action

    measuring = SensorObservation(food(), [near, camera])
    check_in_node(tmp_path_factory, tmp_path / "agent.onnx", env, measuring, predict)


class Remembers(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        torch.manual_seed(0)
        self.rnn, self.head = kind(5, 8), torch.nn.Linear(8, 2)

    def forward(self, obs, past=None):
        if isinstance(self.rnn, torch.nn.GRUCell):
            return self.head(past := self.rnn(obs, past)), past
        features, past = self.rnn(obs[None], past)
        return self.head(features[0]), features.sum(), past


@pytest.mark.parametrize("kind", [torch.nn.GRUCell, torch.nn.LSTM])
def test_a_recurrent_module(kind, tmp_path):
    space, module, states = gym.spaces.Box(-9, 9, (2,)), Remembers(kind), {}
    env = SensorObservation(Drift(space), s.VectorSensor())
    export(env, module, tmp_path / "agent.onnx")

    def expect(obs, began):
        action, *_, states[0] = module(torch.tensor(obs[None]), None if began else states[0])
        return action[0].detach()

    play_beside(env, Drift(space), tmp_path / "agent.onnx", expect)


def normalised():
    return SensorObservation(Drift(), s.VectorSensor().normalize(), learn_statistics=True)


def test_a_model_whose_envs_are_elsewhere_needs_their_statistics(tmp_path):
    workers, env = SubprocVecEnv([normalised]), normalised()
    model = trained("A2C", workers)
    env.reset()
    env.step(0)
    with pytest.raises(ValueError, match="still learning, and have seen only 2 readings"):
        export(env, model, tmp_path / "agent.onnx")
    env.load_statistics(workers.get_attr("statistics")[0])
    export(env, model, tmp_path / "agent.onnx")
    workers.close()
    acts_as(model, env, Drift(), tmp_path / "agent.onnx")


def test_other_settings_of_the_same_shape_are_refused(tmp_path):
    model = trained("A2C", SensorObservation(food(), s.LidarSensor(4, 10)))
    with pytest.raises(ValueError, match=r"sensors of the model's own.*length=10.*length=3"):
        export(SensorObservation(food(), s.LidarSensor(4, 3)), model, tmp_path / "agent.onnx")
