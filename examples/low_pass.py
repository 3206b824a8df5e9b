"""A modifier of your own: a low-pass filter that takes some of the noise out of a reading."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from sensorgym.sensors import Modifier, VectorSensor, check_sensor
from sensorgym.wrappers import vector


@dataclass(frozen=True)
class LowPass(Modifier):
    """Moves each continuous element toward its new reading by ``rate`` of the way."""

    rate: float = 0.5

    def transform(self, batch, values, out):
        xp, last = batch.xp, batch.state("last", values.shape[1:])
        was_present = batch.state("present", values.shape[1:], dtype=xp.bool)  # False at reset
        is_smoothed = was_present[...] & batch.present & xp.asarray(batch.spec.continuous)
        last[...] = xp.where(is_smoothed, last[...] + self.rate * (values - last[...]), values)
        was_present[...] = batch.present
        out[...] = last[...]


def main():
    true = VectorSensor(indices=[0], name="true")  # where the cart is
    noisy = VectorSensor(indices=[0], name="noisy").noise(0.1)
    filtered = LowPass(noisy, rate=0.3, name="filtered")
    check_sensor(filtered, gym.make("CartPole-v1"))

    envs = vector.SensorObservation(gym.make_vec("CartPole-v1", 64), [true, noisy, filtered])
    envs.reset(seed=0)
    envs.action_space.seed(0)
    readings = [envs.step(envs.action_space.sample())[0] for _ in range(100)]
    for name in ("noisy", "filtered"):
        error = np.mean([abs(obs[name] - obs["true"]) for obs in readings])
        print(f"mean error, {name}: {error:.3f}")


if __name__ == "__main__":
    main()
