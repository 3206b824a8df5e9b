"""Give Gymnasium's LunarLander a lidar, without editing it, and save a GIF of a landing.

Needs the extra: pip install ".[box2d]"
"""

import gymnasium as gym
from gymnasium.envs.box2d.lunar_lander import heuristic

from sensorgym.scene import Box2DScene
from sensorgym.sensors import LidarSensor, VectorSensor
from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation

# The exhaust is made of bodies that exist only when the env renders: leave them out.
scene = Box2DScene(
    "env.world",
    observer="env.lander",
    tags={"moon": "env.moon"},
    exclude="env.particles",
)
lidar = LidarSensor(rays=15, length=10, fov_degrees=140, direction_degrees=-90)
env = SensorObservation(
    gym.make("LunarLander-v3", render_mode="rgb_array"), [VectorSensor(), lidar], scene=scene
)
print(env.describe())


def land():
    """Fly Gymnasium's own controller down, and yield every eighth frame."""
    obs, _ = env.reset(seed=1)
    for step in range(200):
        obs, _, terminated, truncated, _ = env.step(heuristic(env, obs["state"]))
        if step % 40 == 0:
            print(f"step {step:3}: the ground is {lidar.length * obs['lidar'].min():.2f} away")
        if step % 8 == 0:
            yield env.render()
        if terminated or truncated:
            break


save_gif("lunar_lander_lidar.gif", land(), fps=8)
print("Wrote lunar_lander_lidar.gif")
