"""An arm reaches for a cube and pushes it to a goal: python arm.py --picture arm.png

Each sensor sits on the part where a real one would. The wrist camera sees the arm's own fingers,
the fingertips feel the cube, and the cube and the goal are measured from the grip. A script plays
from those readings alone. Nothing here needs OpenGL.

Needs the extra: pip install ".[mujoco]"
"""

import argparse

import gymnasium as gym
import mujoco
import numpy as np
from PIL import Image

from sensorgym.scene import MujocoScene
from sensorgym.sensors import BodySensor, ContactSensor, FirstPersonSensor, JointSensor
from sensorgym.wrappers import SensorObservation

MODEL = """
<mujoco>
  <option integrator="implicitfast"/>
  <default>
    <geom rgba=".75 .78 .85 1"/>
    <joint axis="0 0 1" armature=".02"/>
    <position kp="200" kv="12"/>
    <default class="finger"><geom type="capsule" size=".007" rgba=".95 .75 .25 1"/></default>
  </default>
  <worldbody>
    <geom name="table" type="plane" size="1 1 1" rgba=".35 .4 .45 1" friction=".5"/>
    <camera name="side" pos=".72 -.42 .36" xyaxes="1 1 0 -.3 .3 1"/>
    <geom type="cylinder" fromto="0 0 0 0 0 .22" size=".04"/>
    <body name="upper_arm" pos="0 0 .25">
      <joint name="shoulder"/>
      <geom type="capsule" fromto="0 0 0 .3 0 0" size=".025"/>
      <body name="forearm" pos=".3 0 0">
        <joint name="elbow"/>
        <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
        <body name="hand" pos=".3 0 -.13" gravcomp="1">
          <joint name="lift" type="slide"/>
          <joint name="wrist"/>
          <geom type="capsule" fromto="0 0 0 0 0 .1" size=".014" contype="0" conaffinity="0"/>
          <site name="grip" pos=".04 0 -.1"/>
          <camera name="wrist" pos="-.035 0 -.02" xyaxes="0 -1 0 1 0 1.2"/>
          <body name="left_finger" gravcomp="1">
            <geom class="finger" fromto="0 .016 -.01 .04 .016 -.1"/>
          </body>
          <body name="right_finger" gravcomp="1">
            <geom class="finger" fromto="0 -.016 -.01 .04 -.016 -.1"/>
          </body>
        </body>
      </body>
    </body>
    <body name="cube" pos="0 0 .025">
      <freejoint/>
      <geom type="box" size=".025 .025 .025" rgba=".9 .3 .3 1" friction=".5"/>
    </body>
    <body name="goal" mocap="true">
      <geom type="cylinder" size=".03 .001" rgba=".3 .85 .45 1" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder"/>
    <position joint="elbow"/>
    <position joint="lift"/>
    <position joint="wrist"/>
  </actuator>
</mujoco>
"""
SCENE = MujocoScene("upper_arm", {"cube": "cube", "goal": "goal"})
SENSORS = [
    JointSensor(["position", "velocity", "effort"]),
    FirstPersonSensor(0.3, width=96, height=72, on="wrist", see_self=True, name="camera"),
    ContactSensor(["*_finger"], ["touching", "force"], tags=["cube"]),
    BodySensor(["position"], on="cube", relative_to="grip", name="cube"),
    BodySensor(["position"], on="goal", relative_to="grip", name="goal"),
]


class PushEnv(gym.Env):
    """An action is the grip's velocity in its own axes: ahead, left, up, and a turn to the left."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}
    action_space = gym.spaces.Box(-1, 1, (4,))
    dt = 0.04

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        self.model = mujoco.MjModel.from_xml_string(MODEL)
        self.data = mujoco.MjData(self.model)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        data, random = self.data, self.np_random
        mujoco.mj_resetData(self.model, data)
        data.qpos[:4] = data.ctrl[:] = -1.5, 2.0, 0.07, 0.6
        data.qpos[4:6] = random.uniform((0.32, -0.08), (0.42, 0))
        data.mocap_pos[0, :2] = random.uniform((0.32, 0.14), (0.42, 0.2))
        mujoco.mj_forward(self.model, data)
        return None, {}

    def step(self, action):
        model, data, grip = self.model, self.data, self.data.site("grip")
        moves, turns = np.zeros((2, 3, model.nv))
        mujoco.mj_jacSite(model, data, moves, turns, grip.id)
        wanted = [*grip.xmat.reshape(3, 3) @ action[:3] * 0.2, action[3] * 2]  # m/s and rad/s
        data.ctrl += self.dt * np.linalg.lstsq(np.vstack([moves, turns[2]])[:, :4], wanted)[0]
        mujoco.mj_step(model, data, round(self.dt / model.opt.timestep))
        distance = np.linalg.norm(data.body("cube").xpos[:2] - data.mocap_pos[0, :2])
        return None, -distance, bool(distance < 0.015), False, {}

    def render(self):
        """The env draws nothing itself. The wrapper adds the view from above."""
        return np.zeros((560, 0, 3), np.uint8)


def push(obs):
    """Go behind the cube, come down, and push it, more gently once a finger feels it."""
    cube, goal = obs["cube"], obs["goal"]
    way = (goal - cube)[:2] / np.linalg.norm((goal - cube)[:2])
    turn = np.arctan2(way[1], way[0])
    if abs(cube[1]) < 0.015 and abs(turn) < 0.6 and cube[0] > 0.025 and cube[2] > -0.01:
        speed = 0.4 if obs["contacts"][:2].any() else 0.8
        move = [speed, 40 * cube[1] - turn, 20 * (cube[2] - 0.005)]
    else:
        behind = cube[:2] - 0.06 * way
        height = 0 if np.linalg.norm(behind) < 0.01 and abs(turn) < 0.1 else 0.06
        move = [*(30 * behind), 30 * (cube[2] + height)]
    return np.clip([*move, 2 * turn], -1, 1)


def make_env(**options):
    return SensorObservation(gym.wrappers.TimeLimit(PushEnv(**options), 250), SENSORS, scene=SCENE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--picture", metavar="FILE", help="where to save a moment of the last push")
    args = parser.parse_args()
    env = make_env(render_mode="rgb_array")
    print(env.describe())
    for seed in range(args.episodes):
        obs, steps, forces, arrived, is_late = env.reset(seed=seed)[0], 0, [0], False, False
        while not (arrived or is_late):
            obs, _, arrived, is_late, _ = env.step(push(obs))
            steps += 1
            if obs["contacts"][:2].any():
                forces.append(obs["contacts"][2:].sum())
                if args.picture and len(forces) == 6:
                    Image.fromarray(env.render()).save(args.picture)
        outcome = "at the goal" if arrived else "not at the goal"
        print(f"episode {seed}: {outcome} after {steps} steps, with up to {max(forces):.1f} N")


if __name__ == "__main__":
    main()
