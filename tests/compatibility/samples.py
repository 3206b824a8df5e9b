"""What 0.1.0 was asked to store. It uses only names that were public then.

``python -m tests.compatibility.samples FOLDER`` wrote those files, with that release installed.
They are never written again. This program has since taken the changelog's upgrade steps.
"""

import dataclasses
import enum
import importlib
import inspect
import json
import pickle
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np

from sensorgym import scene as sc
from sensorgym import sensors as s
from sensorgym.envs.food_collector import Meal
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.files import save_layout, save_sensors
from sensorgym.inspector import Finding, Report
from sensorgym.mlagents import RecordDemonstration, read_demo
from sensorgym.wrappers import SensorObservation, parallel, vector

FOOD, TAGS = "sensorgym/FoodCollector-v0", ["food", "poison", "wall"]
SCENES = ["FoodCollector", "Hallway", "PushBlock", "GridWorld", "Sorter", "Racer"]
PUBLIC_MODULES = [
    f"sensorgym.{name}"
    for name in (
        *("sensors", "sources", "scene", "viewer", "files", "inspector", "mlagents"),
        *("wrappers", "wrappers.vector", "wrappers.parallel", "wrappers.sb3"),
        *("encoders", "encoders.sb3", "envs.task", "envs.food_collector_parallel"),
    )
]
SENSORS = [
    s.VectorSensor(indices=[4, 0], labels=["speed", "x"]).stack(3),
    s.VectorSensor("action").delay(2),
    s.VectorSensor(name="noisy").noise(0.1).noise(0.05).every(2),
    s.VectorSensor(name="normal").normalize(),
    s.RawSensor("info.food", space=gym.spaces.Discrete(99)),
    s.EnumSensor("env.last_meal", Meal, goal=True),
    s.ObservableSensor().stack(2, padding="repeat", stride=2),
    s.RayPerceptionSensor(TAGS, 12, radius=0.2, offset=(0.3, 0.1)),
    s.LidarSensor(9, 12, fov_degrees=200, direction_degrees=10, ignore=["poison"]),
    s.CameraSensor(14, width=12, height=9),
    s.GridSensor(TAGS, 4, 5, 2.0, occlusion=True),
    s.GridSensor(TAGS, 3, 3, 5.0, rotate=False, encoding="count", name="counts"),
    s.GridSensor(TAGS, 3, 3, 3.0, encoding="index", name="codes"),
    s.NearestSensor(TAGS, 3, 6).normalize().stack(2),
    s.ConcatSensor([s.NearestSensor(TAGS, 2, 5), s.CameraSensor(9, width=2, height=2)]),
]
FROM_ARRAYS = [
    s.ImageSensor("obs.picture", width=5, height=4, grayscale="luma", dtype="float32"),
    s.ImageSensor("obs.picture", channels_first=True, name="planes").stack(2),
    s.BufferSensor("obs.things", 4, 2),
]
ADAPTERS = [
    sc.PygameScene(
        sc.Circles("env.me", 1),
        {
            "wall": [sc.Tiles("env.map", "#", 2), sc.Segments("env.fence", closed=True)],
            "food": sc.Circles("env.food", 0.5),
            "poison": [sc.Boxes("env.crates", (1, 2)), sc.Pixels("env.track", (255, 0, 0))],
        },
        "env.heading",
    ),
    sc.PymunkScene("env.space", "env.bodies.0", {"food": "env.bodies.1"}, y_down=True),
    sc.Box2DScene("env.world", "env.bodies.0", {"food": "env.bodies.1"}),
    sc.MujocoScene("me", {"food": "ball", "wall": ["floor", "box"]}),
]
FLAT_SENSORS = [
    s.RayPerceptionSensor(TAGS, 9, rays_per_direction=5, max_degrees=150),
    s.LidarSensor(8, 9, radius=0.3),
    s.GridSensor(TAGS, 5, 5, 2.0),
    s.NearestSensor(TAGS, 4, 9),
    s.CameraSensor(14, width=10, height=10),
]
REPORT = Report(1, 2, (Finding("rays", "food", "unseen", "in no reading"),), {"rays": 0.5}, 0.25)


def food(sensors=SENSORS, **options):
    return SensorObservation(gym.make(FOOD), sensors, learn_statistics=True, **options)


def wraps_itself():
    """An entry point that applies the wrapper, which Gymnasium then compares with a stored spec."""
    return SensorObservation(gym.make("CartPole-v1").unwrapped, s.VectorSensor().stack(2))


def actions(space, steps):
    rng = np.random.default_rng(0)
    if isinstance(space, gym.spaces.Box):
        return rng.uniform(-1, 1, (steps, *space.shape)).astype(np.float32)
    return (rng.random((steps, *space.shape)) * (space.nvec if space.shape else space.n)).astype(
        int
    )


def play(env, steps=12):
    seen = [env.reset(seed=7)[0]]
    for action in actions(env.action_space, steps):
        obs, _, terminated, truncated, _ = env.step(action)
        seen.append(obs)
        if np.ndim(terminated) == 0 and (terminated or truncated):
            seen.append(env.reset()[0])
    return seen


def _team():
    env = parallel.SensorObservation(parallel_env(agents=2), [SENSORS[2], *FLAT_SENSORS[:2]])
    seen = [env.reset(seed=7)[0]]
    seen += [env.step({"agent_0": 1, "agent_1": 1 + i % 2})[0] for i in range(4)]
    return [{f"{a}.{name}": obs[a][name] for a in obs for name in obs[a]} for obs in seen]


def _arrays():
    rng = np.random.default_rng(0)
    picture, things = gym.spaces.Box(0, 255, (9, 7, 3), np.uint8), gym.spaces.Box(0, 1, (3, 2))
    suite = s.SensorSuite(FROM_ARRAYS, gym.spaces.Dict(picture=picture, things=things))
    given = [
        {"picture": (256 * rng.random((9, 7, 3))).astype(np.uint8), "things": rng.random((3, 2))}
        for _ in range(2)
    ]
    return [suite.reset(given[0]), suite.step(given[1])]


class _Game:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def _adapted(adapter, sensors=FLAT_SENSORS, **attributes):
    with warnings.catch_warnings(action="ignore"):  # Some of these scenes lack a tag.
        return [s.SensorSuite(sensors, env=_Game(**attributes), scene=adapter).reset()]


def _pygame():
    import pygame

    track = pygame.Surface((12, 12))
    track.fill((255, 0, 0), (9, 2, 2, 3))
    things = {"food": [(7, 6.5), (3, 8)], "crates": [(4.5, 2.5)], "map": ["#...", "#..."]}
    fence = [(1, 9), (9, 11), (3, 12)]
    return _adapted(ADAPTERS[0], me=(5.2, 5.1), heading=20, track=track, fence=fence, **things)


def _pymunk():
    import pymunk

    space, bodies = pymunk.Space(), [pymunk.Body(1, 1) for _ in range(3)]
    for i, body in enumerate(bodies):
        body.position, body.angle = (2.1 * i, 1.3 * i * i), 0.4 + i
        space.add(body, pymunk.Poly.create_box(body, (1, 2)) if i else pymunk.Circle(body, 0.5))
    return _adapted(ADAPTERS[1], space=space, bodies=bodies)


def _box2d():
    import Box2D

    world = Box2D.b2World()
    bodies = [world.CreateDynamicBody(position=(2.1 * i, i * i), angle=0.4 + i) for i in range(3)]
    for body in bodies:
        body.CreatePolygonFixture(box=(0.5, 1))
    return _adapted(ADAPTERS[2], world=world, bodies=bodies)


def _mujoco():
    import mujoco

    model = mujoco.MjModel.from_xml_string(
        """<mujoco><worldbody>
        <geom name="floor" type="plane" size="0 0 1"/>
        <geom name="box" type="box" size="1 3 3" pos="5 0 0"/>
        <geom name="ball" size="2" pos="0 4 1"/>
        <body name="me" pos="0 0 1" euler="5 10 20"><freejoint/><geom size="0.5"/></body>
        </worldbody></mujoco>"""
    )
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    rays = dataclasses.replace(FLAT_SENSORS[0], pitch_degrees=[-30, 0], offset=(0.1, 0, 0.2))
    return _adapted(ADAPTERS[3], [rays, s.LidarSensor(8, 9)], data=data)


def _scene(name, batch):
    env_id = f"sensorgym/{name}-v0"
    if batch:
        return play(vector.SensorObservation(gym.make_vec(env_id, 2, max_episode_steps=5)), 8)
    return play(SensorObservation(gym.make(env_id)), 35)


RUNS = {
    "sensors": lambda: play(food()),
    "flat": lambda: [{"all": obs} for obs in play(food(flatten=True), 2)],
    "batch": lambda: play(
        vector.SensorObservation(
            gym.make_vec(FOOD, 2, max_episode_steps=3), SENSORS, learn_statistics=True
        ),
        6,
    ),
    "team": _team,
    "arrays": _arrays,
    "pygame": _pygame,
    "pymunk": _pymunk,
    "box2d": _box2d,
    "mujoco": _mujoco,
    **{name: lambda name=name: _scene(name, False) for name in SCENES},
    **{f"{name} batch": lambda name=name: _scene(name, True) for name in SCENES},
}


def readings(run):
    """Each sensor's readings over one of `RUNS`, in one array."""
    seen = RUNS[run]()
    return {f"{run}/{name}": np.array([obs[name] for obs in seen]) for name in seen[0]}


def recorded(path):
    sensors = [SENSORS[0], SENSORS[7], SENSORS[9], s.CameraSensor(9, width=3, height=2, name="z")]
    sensors[-1] = dataclasses.replace(sensors[-1], dtype="float32")
    with RecordDemonstration(SensorObservation(gym.make(FOOD, 4), sensors), path) as env:
        return play(env, 8)


def _parameters(function):
    def default(value):
        plain = value is None or isinstance(value, float) or type(value) in (bool, int, str, tuple)
        return "required" if value is inspect.Parameter.empty else repr(value) if plain else "..."

    parameters = inspect.signature(function).parameters.values()
    return [f"{p.name} {p.kind.name} {default(p.default)}" for p in parameters]


def signatures(module):
    """The parameters of a module's public functions, and of its classes and their members."""
    found, module = {}, importlib.import_module(module)
    for name in module.__all__:
        value = getattr(module, name)
        found[name] = []
        if inspect.isfunction(value):
            found[name] = _parameters(value)
        elif inspect.isclass(value) and issubclass(value, enum.Enum):
            found |= {f"{name}.{key} = {it.value}": [] for key, it in value.__members__.items()}
        elif inspect.isclass(value):
            found[name] = _parameters(value)
            ours = (cls for cls in value.__mro__ if cls.__module__.startswith("sensorgym"))
            for member in {key for cls in ours for key in vars(cls) if not key.startswith("_")}:
                method = getattr(value, member, None)
                found[f"{name}.{member}"] = (
                    _parameters(method) if inspect.isroutine(method) and callable(method) else []
                )
    return dict(sorted(found.items()))


def _write_model(folder):
    from stable_baselines3 import PPO

    from sensorgym.encoders.sb3 import SpecExtractor

    env = model_env()
    options = {"features_extractor_class": SpecExtractor, "net_arch": []}
    options["features_extractor_kwargs"] = {"specs": env.specs, "features": 4}
    model = PPO("MultiInputPolicy", env, policy_kwargs=options, seed=0, device="cpu")
    model.save(folder / "model.zip")
    np.save(folder / "model_values.npy", model_values(model))


def model_env():
    return food([SENSORS[0], s.NearestSensor(TAGS, 3, 6), s.GridSensor(TAGS, 2, 2, 4.0)])


def model_values(model):
    tensors = (model.policy.obs_to_tensor(obs)[0] for obs in play(model_env(), 4))
    return [model.policy.predict_values(obs).item() for obs in tensors]


def main(folder):
    env = food()
    play(env)
    save_sensors(folder / "sensors.toml", SENSORS + FROM_ARRAYS, ADAPTERS[0])
    save_layout(folder / "layout.json", env)
    env.statistics.save(folder / "statistics.json")
    recorded(folder / "recording.demo")
    (folder / "env_spec.json").write_text(env.spec.to_json())
    gym.register("WrapsItself-v0", "tests.compatibility.samples:wraps_itself")
    (folder / "wraps_itself.json").write_text(gym.make("WrapsItself-v0").spec.to_json())
    pickled = {
        "sensors": SENSORS + FROM_ARRAYS,
        "adapters": ADAPTERS,
        "specs": env.specs,
        "statistics": env.statistics,
        "report": REPORT,
        "demonstration": read_demo(folder / "recording.demo"),
    }
    for name, value in pickled.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, 4))
    np.savez_compressed(folder / "readings", **{k: v for r in RUNS for k, v in readings(r).items()})
    found = {module: signatures(module) for module in PUBLIC_MODULES}
    (folder / "signatures.json").write_text(json.dumps(found, indent=0) + "\n")
    _write_model(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
