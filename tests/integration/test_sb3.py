import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from PIL import Image

from sensorgym.sensors import CameraSensor, RawSensor, VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.integration import kinds
from tests.integration.kinds import ENV_ID, KINDS, LAYOUTS, MIXED, all_moved, run_main, weights

pytest.importorskip("stable_baselines3")

import torch
from stable_baselines3 import DQN, PPO, HerReplayBuffer
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.vec_env import VecTransposeImage

from sensorgym.encoders.sb3 import SpecExtractor
from sensorgym.wrappers.sb3 import SB3VecEnv

DISABLED = AutoresetMode.DISABLED
native = functools.partial(kinds.native, autoreset_mode=DISABLED)


def adapt(env, sensors, **options):
    mode = AutoresetMode.SAME_STEP
    return SB3VecEnv(vector.SensorObservation(env, sensors, autoreset_mode=mode, **options))


def ppo(env, policy=None, algorithm=PPO, **policy_kwargs):
    named = isinstance(env.observation_space, spaces.Dict)
    policy = policy or ("MultiInputPolicy" if named else "MlpPolicy")
    options = {"n_steps": 8, "batch_size": 32, "n_epochs": 2, "seed": 0, "device": "cpu"}
    return algorithm(policy, env, policy_kwargs=policy_kwargs, **options)


def spec_ppo(env, **policy_kwargs):
    specs = {"specs": env.get_attr("specs")[0]}
    return ppo(
        env,
        features_extractor_class=SpecExtractor,
        features_extractor_kwargs=specs,
        **policy_kwargs,
    )


def features(model, obs):
    return model.policy.extract_features(model.policy.obs_to_tensor(obs)[0])


@pytest.mark.parametrize("make", [ppo, spec_ppo])
@pytest.mark.parametrize("kind", LAYOUTS)
def test_ppo_updates_on_each_kind(kind, make):
    model = make(adapt(native(), LAYOUTS[kind]))
    before = weights(model.policy)
    assert all_moved(before, weights(model.learn(64).policy))


def test_a_stacked_image_gets_the_cnn():
    env = adapt(native(), [KINDS["image"]])
    assert env.observation_space["camera"] == spaces.Box(0, 255, (40, 48, 6), np.uint8)
    assert isinstance(ppo(env).policy.features_extractor.extractors["camera"], NatureCNN)
    assert ppo(adapt(native(), KINDS["image"]), "CnnPolicy").learn(32).num_timesteps == 32


def test_a_one_hot_grid_is_not_taken_for_a_picture():
    env = adapt(native(), [KINDS["grid"]])
    assert features(ppo(env), env.reset()).unique().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("sensors", "flatten"),
    [
        (MIXED, False),
        (MIXED, True),
        (KINDS["image"], False),
        (KINDS["image"], True),
        (CameraSensor(12, width=9, height=7, channels_first=True), False),
        (CameraSensor(12, width=9, height=9, dtype="float32"), False),
        (CameraSensor(12, width=6, height=6).stack(2), False),  # All axes are alike.
        (CameraSensor(12, width=9, height=8).stack(4), False),  # SB3 sees channels first.
        (CameraSensor(12, width=9, height=10, channels_first=True).stack(4), False),  # And last.
    ],
)
@pytest.mark.filterwarnings("ignore:Treating image space")
def test_the_extractor_undoes_what_sb3_does_to_images(sensors, flatten):
    env = adapt(native(), sensors, flatten=flatten)
    model, obs = spec_ppo(env), env.reset()
    torch.testing.assert_close(features(model, obs), model.policy.features_extractor.encoder(obs))


def test_skipping_the_transpose_lets_images_of_both_layouts_mix():
    sensors = [KINDS["image"], CameraSensor(12, width=9, height=8, name="small").stack(4)]
    env = adapt(native(), sensors)
    model, obs = spec_ppo(VecTransposeImage(env, skip=True)).learn(32), env.reset()
    torch.testing.assert_close(features(model, obs), model.policy.features_extractor.encoder(obs))


def test_the_extractor_refuses_unscaled_images():
    with pytest.raises(ValueError, match=r"'camera'.*Leave the policy's normalize_images on"):
        spec_ppo(adapt(native(), KINDS["image"]), normalize_images=False).learn(32)


def test_a_model_with_the_extractor_saves_and_loads(tmp_path):
    env = SensorObservation(gym.make(ENV_ID), MIXED)
    model, obs = spec_ppo(adapt(native(), MIXED)), env.reset(seed=0)[0]
    model.save(tmp_path / "model")
    torch.testing.assert_close(features(PPO.load(tmp_path / "model"), obs), features(model, obs))


class Doors(gym.Env):
    """Two of four doors are open, and it is an error to take another."""

    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(4), luck=spaces.Box(0, 1))
    action_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._deal(), {}

    def step(self, action):
        assert self.open[action]
        return self._deal(), float(action), bool(self.np_random.random() < 0.2), False, {}

    def action_masks(self):
        return self.open

    def _deal(self):
        self.open = self.np_random.permutation(np.int8([0, 0, 1, 1]))
        return {"action_mask": self.open, "luck": self.np_random.random(1, np.float32)}


class NativeDoors(gym.vector.VectorWrapper):
    """What a native batch shows: no sub-envs, and one call for all the masks."""

    unwrapped = property(lambda self: self)

    def action_masks(self):
        return np.stack(self.env.call("action_masks"))


@pytest.mark.parametrize("kind", ["sync", "async", "native"])
def test_masked_ppo_takes_only_open_doors(kind):
    contrib = pytest.importorskip("sb3_contrib")
    vectorize = gym.vector.AsyncVectorEnv if kind == "async" else SyncVectorEnv
    inner = vectorize([Doors] * 4, autoreset_mode=DISABLED)
    sensors = [VectorSensor("obs.luck").stack(2), RawSensor("obs.action_mask")]
    env = adapt(NativeDoors(inner) if kind == "native" else inner, sensors)
    buffer = ppo(env, algorithm=contrib.MaskablePPO).learn(64).rollout_buffer
    env.close()
    masks = buffer.observations["action_mask"].reshape(32, 4)
    assert np.array_equal(masks, buffer.action_masks.reshape(32, 4))
    assert masks[range(32), buffer.actions.astype(int).ravel()].all()


@pytest.mark.parametrize("kind", ["single", "sync", "async"])
def test_her_relabels_passed_through_goals(kind):
    def make():
        return BitFlippingEnv(4, max_steps=4)

    sensors = [
        VectorSensor("obs.observation").stack(2),
        RawSensor("obs.achieved_goal"),
        RawSensor("obs.desired_goal", goal=True),
    ]
    if kind == "single":
        env = SensorObservation(make(), sensors)
    else:
        vectorize = SyncVectorEnv if kind == "sync" else gym.vector.AsyncVectorEnv
        env = adapt(vectorize([make] * 2, autoreset_mode=DISABLED), sensors)
    options = {"buffer_size": 500, "learning_starts": 40, "seed": 0, "device": "cpu"}
    model = DQN("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, **options)
    before = weights(model.q_net)
    batch = model.learn(100).replay_buffer.sample(256)
    env.close()
    assert all_moved(before, weights(model.q_net))
    reached = (batch.next_observations["achieved_goal"] == batch.observations["desired_goal"]).all(
        1
    )
    assert 0.2 < reached.float().mean() < 1
    assert torch.equal(batch.rewards[:, 0], reached.float() - 1)


def test_the_example_learns_and_films(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random, trained = run_main("train_sb3", monkeypatch, capsys, "--steps", 50_000)
    assert trained["food"] > 5 * random["food"]
    assert trained["poison"] < random["poison"]
    assert Image.open("food_collector_ppo.gif").n_frames == 300
