"""From training to a robot: python deploy.py train, and then python deploy.py drive.

Training needs the extras sb3 and export. Driving needs the extra onnx, and no torch.
"""

import argparse
from collections import deque
from importlib.util import find_spec

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from sensorgym.deploy import Agent, export
from sensorgym.sensors import LidarSensor, VectorSensor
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


def readings(car):
    """The car's measurements, in the units of their specs. A lidar's runs from 0 to 1."""
    return {"lidar": car.scan() / RANGE, "speed": car.speed}


def drive(car, agent):
    """The robot's loop. It uses nothing but the agent's file, and no simulated world."""
    action = agent.reset(readings=readings(car))
    while car.running:
        car.act(action)
        action = agent.step(readings=readings(car))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["train", "drive"])
    parser.add_argument("--file", default="racer.onnx", help="of the agent")
    parser.add_argument("--steps", type=int, default=400_000, help="of training")
    parser.add_argument("--cars", type=int, default=5, help="how many to drive, one by one")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    try:
        if args.half == "train":
            if not find_spec("ndonnx"):  # The export needs it, so fail before training.
                raise ModuleNotFoundError("No module named 'ndonnx'")
            env = make_batch(128)
            export(env, train(env, args.steps, args.seed), args.file)
            print(f"saved the sensors, their statistics and the policy as {args.file}")
            return
        agent = Agent(args.file)
        for number in range(args.cars):
            drive(car := Car(1_000_000 + args.seed + number), agent)
            print(f"car {number}: {car.laps:.2f} laps{', crashed' if car.crashed else ''}")
    except ModuleNotFoundError as error:
        extras = "sb3,export" if args.half == "train" else "onnx"
        raise SystemExit(
            f'{error}. In a clone of sensorgym, run pip install ".[{extras}]"'
        ) from None
    except FileNotFoundError as error:
        raise SystemExit(f"{error}. Run python deploy.py train first.") from None


if __name__ == "__main__":
    main()
