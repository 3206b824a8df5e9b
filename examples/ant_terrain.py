"""Train Gymnasium's Ant on rough ground: python ant_terrain.py --updates 10

The policy gets noisy, biased and late readings, as from a real robot, and the critic clean ones.
A few updates only show that it trains. A gait takes millions of steps. With --export, the actor
is written as one file, which runs without MuJoCo, numba and torch.

Needs the extras: pip install ".[mujoco,sb3,export]"
"""

import argparse
import tempfile
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import MultiInputActorCriticPolicy

from sensorgym.deploy import export
from sensorgym.encoders.sb3 import SpecExtractor
from sensorgym.scene import MujocoScene
from sensorgym.sensors import BodySensor, HeightScanSensor, JointSensor
from sensorgym.wrappers import SensorObservation


def sensors(who):
    """The clean sensors, under names that begin with ``who``."""
    body = BodySensor(["velocity", "angular_velocity", "gravity"], name=f"{who}_body")
    joints = JointSensor(name=f"{who}_joints")
    heights = HeightScanSensor(17, 11, 0.2, length=1.5, offset=(0.4, 0), name=f"{who}_heights")
    return body, joints, heights


def corrupted(body, joints, heights):
    return (
        body.noise({"velocity*": 0.1, "angular*": 0.2, "gravity*": 0.03}).delay(0, at_most=1),
        joints.bias({"*.position": 0.01}).noise({"*.position": 0.01, "*.velocity": 0.5}),
        heights.noise(0.03).dropout(0.02, fill=-1.5),
    )


def rough_ant(seed=0, **options):
    """The Ant of Gymnasium's own file, with bumps of up to 0.2 in place of its flat floor."""
    root = ElementTree.fromstring((files("gymnasium") / "envs/mujoco/assets/ant.xml").read_text())
    bumps = {"name": "bumps", "nrow": "160", "ncol": "160", "size": "40 40 0.2 0.1"}
    ElementTree.SubElement(root.find("asset"), "hfield", bumps)
    root.find(".//geom[@name='floor']").attrib.update(type="hfield", hfield="bumps", pos="0 0 -0.2")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rough_ant.xml")).write_bytes(ElementTree.tostring(root))
        env = gym.make("Ant-v5", xml_file=str(path), healthy_z_range=(0.1, 1.0), **options)
    heights = env.unwrapped.model.hfield_data
    heights[:] = np.random.default_rng(seed).random(len(heights))
    return env


def make_env(seed=0):
    both = [*corrupted(*sensors("policy")), *sensors("critic")]
    return SensorObservation(rough_ant(seed), both, scene=MujocoScene("torso"))


class AsymmetricPolicy(MultiInputActorCriticPolicy):
    """An actor and a critic that each read their own sensors."""

    def __init__(self, *args, specs, **options):
        self.waiting = [
            {name: spec for name, spec in specs.items() if name.startswith(who)}
            for who in ("policy", "critic")
        ]
        super().__init__(*args, share_features_extractor=False, **options)

    def make_features_extractor(self):
        """Stable-Baselines3 asks for the actor's, then for the critic's. They must be as wide."""
        return SpecExtractor(self.observation_space, self.waiting.pop(0))


def train(env, updates, steps=1024, seed=0):
    options = {"specs": env.specs, "log_std_init": -1}
    model = PPO(
        AsymmetricPolicy, env, n_steps=steps, batch_size=min(steps, 256), n_epochs=4, seed=seed,
        policy_kwargs=options,
    )  # fmt: skip
    for update in range(updates):
        model.learn(steps, reset_num_timesteps=not update)
        reward = model.rollout_buffer.rewards.mean()
        print(
            f"update {update + 1:3}   {model.num_timesteps:8,} steps   reward {reward:.3f} a step",
            flush=True,
        )
    return model


def export_actor(env, model, path):
    export(env, model, path, sensors=[name for name in env.specs if name.startswith("policy")])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=10)
    parser.add_argument("--steps", type=int, default=1024, help="between two updates")
    parser.add_argument("--export", metavar="FILE", help="where to write the actor, as .onnx")
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.
    env = make_env()
    print(env.describe())
    model = train(env, args.updates, args.steps)
    if args.export:
        export_actor(env, model, args.export)


if __name__ == "__main__":
    main()
