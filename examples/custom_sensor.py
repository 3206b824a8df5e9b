"""A sensor of your own: a spec, and a method that fills it for one observer."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from sensorgym.sensors import ObservationSpec, ObservationWriter, Sensor, Step, check_sensor
from sensorgym.wrappers import SensorObservation, vector


@dataclass(frozen=True)
class TiltSensor(Sensor):
    """Which way CartPole's pole leans, and for how long it has stayed that way."""

    upright_degrees: float = 2.0

    def spec(self) -> ObservationSpec:
        return ObservationSpec.vector(
            4,
            low=0,
            high=1,
            labels=["left", "upright", "right", "steadiness"],
            continuous=[False, False, False, True],
        )

    def write(self, step: Step, writer: ObservationWriter) -> None:
        side = int(
            np.digitize(np.degrees(step.obs[2]), [-self.upright_degrees, self.upright_degrees])
        )
        memory = writer.memory  # This observer's own, and emptied at each reset.
        memory["steps"] = memory["steps"] + 1 if memory.get("side") == side else 0
        memory["side"] = side
        writer.add_one_hot(side, 3)
        writer.add(min(memory["steps"] / 10, 1))


check_sensor(TiltSensor(), gym.make("CartPole-v1"))

sensors = [TiltSensor().stack(2)]  # Modifiers work on any sensor.
env = SensorObservation(gym.make("CartPole-v1"), sensors)
print(env.describe())
env.reset(seed=0)
print(env.explain(env.step(1)[0]))

batch = vector.SensorObservation(gym.make_vec("CartPole-v1", 8), sensors)  # So do vector envs.
print(batch.reset(seed=0)[0]["tilt"].shape)
