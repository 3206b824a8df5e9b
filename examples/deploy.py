"""From training to a robot: python deploy.py train, and then python deploy.py drive.

Training needs Stable-Baselines3 and onnxscript. Driving needs onnxruntime, and no torch.
"""

import argparse
import os
from collections import deque
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from sensorgym.files import check_layout, save_layout, save_sensors
from sensorgym.sensors import LidarSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, vector

ENV_ID = "sensorgym/Racer-v0"
RANGE = 10  # of the lidar, in metres
LIDAR = LidarSensor(13, length=RANGE, fov_degrees=180)
SENSORS = [
    # Each ray is off by about 0.2 m, one echo in ten is lost, and scans are up to 3 steps late.
    LIDAR.bias(0.02).dropout(0.1, fill=1).delay(0, at_most=3).normalize().stack(3),
    VectorSensor("env.speed", size=1, low=0, high=1),
]


def make_batch(envs, **options):
    env = gym.make_vec(ENV_ID, envs, autoreset_mode=AutoresetMode.DISABLED)
    options |= {"autoreset_mode": AutoresetMode.SAME_STEP, "learn_statistics": True}
    return vector.SensorObservation(env, SENSORS, flatten=True, **options)


def train(env, steps, seed):
    import torch
    from stable_baselines3 import PPO

    from sensorgym.wrappers.sb3 import SB3VecEnv

    torch.set_num_threads(1)  # More threads only slow a network this small.
    settings = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "gamma": 0.97, "gae_lambda": 0.9}
    model = PPO(
        "MlpPolicy", SB3VecEnv(env), lambda left: 3e-3 * left, seed=seed, device="cpu", **settings
    )
    return model.learn(steps)


def export(model, env, folder):
    """Write all that the robot needs: the network, its sensors, their statistics and layout."""
    import torch

    policy = model.policy
    actor = torch.nn.Sequential(
        policy.mlp_extractor.policy_net, policy.action_net, torch.nn.Hardtanh()
    )  # the mean action, clipped to −1..1
    folder.mkdir(parents=True, exist_ok=True)
    obs = torch.zeros(env.single_observation_space.shape)
    options = {"input_names": ["obs"], "external_data": False, "verbose": False}
    torch.onnx.export(actor.eval(), (obs,), folder / "policy.onnx", **options)
    save_sensors(folder / "sensors.toml", SENSORS)
    save_layout(folder / "layout.json", env)
    env.statistics.save(folder / "statistics.json")


class Car:
    """Stands in for the hardware: put your own drivers here.

    It is a simulated car, whose scanner has faults of its own. Scans are in metres and two steps
    late, and a ray without an echo is infinite.
    """

    def __init__(self, seed):
        self._env = SensorObservation(gym.make(ENV_ID), LIDAR)
        self._random = np.random.default_rng(seed)
        self._offsets = self._random.normal(0, 0.2, 13)
        self._scans = deque([self._env.reset(seed=seed)[0]], maxlen=3)
        self.speed, self.laps, self.crashed, self.running = 0.0, 0.0, False, True

    def scan(self):
        has_echo = (self._scans[0] < 1) & (self._random.random(13) > 0.1)
        metres = np.clip(RANGE * self._scans[0] + self._offsets, 0, RANGE)
        return np.where(has_echo, metres, np.inf)

    def act(self, action):
        scan, _, self.crashed, timed_out, info = self._env.step(action)
        self._scans.append(scan)
        self.speed, self.laps = self._env.unwrapped.speed, info["laps"]
        self.running = not (self.crashed or timed_out)


def drive(car, folder):
    """The robot's loop. It uses nothing but the four files, and no simulated world."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Otherwise onnxruntime reports its use.
    import onnxruntime

    # A real scanner brings its own errors, so a supplied sensor gets none of the training's.
    suite = SensorSuite(
        folder / "sensors.toml",
        env=car,
        supplied=["lidar"],
        flatten=True,
        statistics=folder / "statistics.json",
    )
    check_layout(folder / "layout.json", suite)
    policy = onnxruntime.InferenceSession(folder / "policy.onnx")

    obs = suite.reset(readings={"lidar": car.scan() / RANGE})  # A lidar's spec runs from 0 to 1.
    while car.running:
        car.act(policy.run(None, {"obs": obs})[0])
        obs = suite.step(readings={"lidar": car.scan() / RANGE})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["train", "drive"])
    parser.add_argument("--folder", type=Path, default="racer", help="of the four files")
    parser.add_argument("--steps", type=int, default=400_000, help="of training")
    parser.add_argument("--cars", type=int, default=5, help="how many to drive, one by one")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    try:
        if args.half == "train":
            import onnxscript  # noqa: F401  The export needs it, so fail before training.

            env = make_batch(128)
            export(train(env, args.steps, args.seed), env, args.folder)
            print(f"saved the policy, sensors, statistics and layout in {args.folder}")
            return
        for number in range(args.cars):
            drive(car := Car(1_000_000 + args.seed + number), args.folder)
            print(f"car {number}: {car.laps:.2f} laps{', crashed' if car.crashed else ''}")
    except ModuleNotFoundError as error:
        needs = '".[sb3]" onnxscript' if args.half == "train" else '".[onnx]"'
        raise SystemExit(f"{error}. In a clone of sensorgym, run pip install {needs}") from None
    except FileNotFoundError as error:
        raise SystemExit(f"{error}. Run python deploy.py train first.") from None


if __name__ == "__main__":
    main()
