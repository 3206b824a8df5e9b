"""What 0.2.0 was asked to store: its new sensors, modifiers, declarations and files.

``python -m tests.compatibility.samples_0_2 FOLDER`` wrote them, with that release installed.
This program has since taken the changelog's upgrade steps.
"""

import json
import pickle
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from sensorgym import scene as sc
from sensorgym import sensors as s
from sensorgym.envs.food_collector import Meal
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.files import save_layout, save_sensors
from sensorgym.inspector import ImportanceReport, ImportanceRow
from sensorgym.mlagents import RecordDemonstration, read_demo
from sensorgym.wrappers import SensorObservation, parallel
from tests.compatibility import samples
from tests.compatibility.samples import FOOD, TAGS, play

PUBLIC_MODULES = [
    *samples.PUBLIC_MODULES,
    "sensorgym.wrappers.aec",
    *(f"sensorgym.envs.{name}" for name in ("palette", "task_parallel", "soccer_parallel")),
]
LIDAR = s.LidarSensor(length=12, angles_degrees=[-20, 5, 90])
SENSORS = [
    s.VectorSensor(name="normal").scale(0.05).normalize().clip(-5, 5),
    s.VectorSensor(name="picked").select("0", "4").scale({"0": 2}, shift=1),
    s.EnumSensor("env.last_meal", Meal),
    LIDAR.bias(0.02).dropout(0.1, fill=1).delay(0, at_most=3).normalize().stack(2),
    s.RayPerceptionSensor(TAGS, 12, angles_degrees=[0, 40], features=["heading"]),
    s.GridSensor(TAGS, 3, 4, (2, 3), offset=(2, 0), occlusion=True, unseen=True),
    s.NearestSensor(TAGS[:2], 4, 20, fov_degrees=200).normalize(),
    s.FirstPersonSensor(12, width=5, height=3, output="tags", tags=TAGS),
    s.BodySensor(["position", "orientation"]),
    s.ConcatSensor([s.VectorSensor().normalize(), s.VectorSensor("action")], name="critic"),
]
OF_OTHER_WORLDS = [
    s.HeightScanSensor(3, 4, (0.5, 0.4), 2, offset=(0.3, 0)),
    s.JointSensor(),
    s.ImageSensor("obs.picture", crop=(1, None, 0, -1), source_range=(0, 9), source_axes="chw"),
    s.BufferSensor("env.enemies", 2, fields=[".pos.0", ".hp"]),
]
MOVING = {"position": ".pos", "velocity": ".vel"}
ADAPTERS = [
    sc.PygameScene(
        sc.Circles("env.ship", 5, angle=".angle", **MOVING),
        {
            "rock": sc.Circles("env.things", ".radius", where={".kind": "rock"}, **MOVING),
            "enemy": sc.Sprites("env.enemies", mask=True, features={"hp": ".hp"}),
            "island": sc.Polygons("env.islands", position=".corners"),
            "wall": [sc.Tiles("env.map", "#X", 32), sc.Pixels("env.track", "white")],
        },
        bounds=((0, 0), ("env.w", "env.h")),
        wrap=True,
    ),
    *samples.ADAPTERS[1:],
    sc.MujocoScene("torso", {"floor": "floor"}, groups=[0, 1]),
]
REPORT = ImportanceReport(2, 1.5, True, (ImportanceRow("rays", 0.5, 0.25),))


def food(**options):
    return SensorObservation(gym.make(FOOD), SENSORS, corruption=False, **options)


def team(**options):
    sensors = {"agent_0": [LIDAR.normalize()], "agent_1": [s.VectorSensor().normalize()]}
    state = s.VectorSensor("env.foragers.agent_0.speed", size=1).normalize()
    return parallel.SensorObservation(parallel_env(agents=2), sensors, state=state, **options)


def readings(env):
    """Each sensor's readings over some steps, in one array."""
    seen = play(env)
    return {name: np.array([obs[name] for obs in seen]) for name in seen[0]}


def team_readings(env):
    seen = [{**env.reset(seed=7)[0], "state": env.state()}]
    for i in range(6):
        seen.append({**env.step({"agent_0": 1, "agent_1": 1 + i % 2})[0], "state": env.state()})
    return {
        "lidar": np.array([obs["agent_0"]["lidar"] for obs in seen]),
        "own": np.array([obs["agent_1"]["state"] for obs in seen]),
        "state": np.array([obs["state"] for obs in seen]),
    }


def pendulum():
    return SensorObservation(gym.make("Pendulum-v1", 4), [s.VectorSensor().stack(2)])


def _write_model(folder):
    from stable_baselines3 import PPO

    from sensorgym.encoders.sb3 import SpecExtractor

    env = food(statistics=folder / "statistics.json")
    options = {"features_extractor_class": SpecExtractor, "net_arch": []}
    options["features_extractor_kwargs"] = {"specs": env.specs, "features": 4}
    model = PPO("MultiInputPolicy", env, policy_kwargs=options, seed=0, device="cpu")
    model.save(folder / "model.zip")
    np.save(folder / "model_values.npy", model_values(model, env))


def model_values(model, env):
    tensors = (model.policy.obs_to_tensor(obs)[0] for obs in play(env, 4))
    return [model.policy.predict_values(obs).item() for obs in tensors]


def main(folder):
    env, both = food(learn_statistics=True), team(learn_statistics=True)
    (folder / "learning_env_spec.json").write_text(env.spec.to_json())
    np.savez_compressed(folder / "learning_readings", **readings(env))
    play(env, 200)
    team_readings(both)
    save_sensors(folder / "sensors.toml", SENSORS + OF_OTHER_WORLDS, ADAPTERS[0])
    save_layout(folder / "layout.json", env)
    save_layout(folder / "team_layout.json", both)
    env.statistics.save(folder / "statistics.json")
    both.statistics.save(folder / "team_statistics.json")
    frozen = food(statistics=env.statistics)
    (folder / "env_spec.json").write_text(frozen.spec.to_json())
    np.savez_compressed(folder / "readings", **readings(frozen))
    np.savez_compressed(folder / "team_readings", **team_readings(team(statistics=both.statistics)))
    for name, rescale in (("recording", False), ("rescaled", True)):
        with RecordDemonstration(pendulum(), folder / f"{name}.demo", rescale=rescale) as recorder:
            play(recorder, 8)
    pickled = {
        "sensors": SENSORS + OF_OTHER_WORLDS,
        "adapters": ADAPTERS,
        "specs": env.specs,
        "statistics": env.statistics,
        "report": REPORT,
        "demonstration": read_demo(folder / "recording.demo"),
    }
    for name, value in pickled.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, 4))
    found = {module: samples.signatures(module) for module in PUBLIC_MODULES}
    (folder / "signatures.json").write_text(json.dumps(found, indent=0) + "\n")
    _write_model(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
