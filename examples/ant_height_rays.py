"""Give Gymnasium's Ant rays that measure the ground around it, without editing it.

Needs the extra: pip install ".[mujoco]"
"""

import gymnasium as gym

from sensorgym.scene import MujocoScene
from sensorgym.sensors import LidarSensor, VectorSensor
from sensorgym.wrappers import SensorObservation

# With rotate=False the rays keep to the world's axes while the torso tilts. They miss the legs.
height = LidarSensor(rays=1, length=3, pitch_degrees=-90, rotate=False, name="height")
terrain = LidarSensor(rays=8, length=3, pitch_degrees=[-50, -25], name="terrain")
env = SensorObservation(
    gym.make("Ant-v5"),
    [VectorSensor(), height, terrain],
    scene=MujocoScene(observer="torso", tags={"floor": "floor"}),
)
print(env.describe())

env.reset(seed=0)
env.action_space.seed(0)
print("\nstep  height by ray  torso's z  nearest ground on the two rings")
for step in range(8):
    obs, *_ = env.step(env.action_space.sample())
    by_ray, z = height.length * obs["height"][0], obs["state"][0]
    steep, shallow = terrain.length * obs["terrain"].reshape(2, 8).min(axis=1)
    print(f"{step:4}  {by_ray:13.2f}  {z:9.2f}  {steep:.2f}, {shallow:.2f}")
