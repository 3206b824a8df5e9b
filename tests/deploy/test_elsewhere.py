"""The file far from its training: in JavaScript, in a lean install, and without numba."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from examples.low_pass import LowPass
from sensorgym import sensors as s
from sensorgym.deploy import export
from sensorgym.wrappers import SensorObservation
from tests import catalog
from tests.deploy.javascript import MANUAL, check_in_node
from tests.deploy.support import food, learnt, linear, run_without

ROOT = Path(__file__).parents[2]


def test_the_manuals_javascript_plays_it(tmp_path, tmp_path_factory):
    lidar, near = s.LidarSensor(5, 20), s.NearestSensor(["food", "poison"], 3, 6)
    camera = s.CameraSensor(10, width=4, height=4)
    sensors = [
        LowPass(lidar.noise(0.1).delay(2).normalize().every(2)).stack(3),
        near.normalize().clip(-2, 2).stack(2, padding="repeat"),
        s.ConcatSensor([camera.select("red").stack(2), s.VectorSensor("action")]).scale(0.5),
    ]
    env = learnt(SensorObservation(food(30), sensors, flatten=True))
    weights = linear(tmp_path / "policy.onnx", env.observation_space.shape[0], 4)
    export(env, tmp_path / "policy.onnx", tmp_path / "agent.onnx", keep_delays=True)
    measuring = SensorObservation(food(30), [lidar, near, camera])
    check_in_node(
        tmp_path_factory,
        tmp_path / "agent.onnx",
        env,
        measuring,
        lambda obs, _: (obs @ weights).argmax(),
    )


def test_the_manuals_lean_install_is_enough_to_measure_and_act(tmp_path):
    shutil.copytree(
        ROOT / "sensorgym", tmp_path / "clone/sensorgym", ignore=lambda *_: ["__pycache__"]
    )
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, tmp_path / "clone")
    command = re.search(r"Install only the agent.*?```sh\n(.*?)\n", MANUAL, re.DOTALL)[1]
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    variables = os.environ | {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
    run = {"shell": True, "check": True, "env": variables, "stdout": subprocess.PIPE, "text": True}
    subprocess.run(command, cwd=tmp_path / "clone", **run)

    suite = s.SensorSuite(s.LidarSensor(2, 10).scale(10).stack(2), supplied=["lidar"])
    export(suite, None, tmp_path / "agent.onnx")
    (tmp_path / "game.py").write_text(
        "from importlib.util import find_spec\n"
        "from sensorgym.deploy import Agent\n"
        "from sensorgym.scene import Scene\n"
        "scene = Scene()\n"
        "scene.add_circle((5, 0), 1)\n"
        "scene.add_observer(scene.add_circle((0, 0), 0.5))\n"
        "print(Agent('agent.onnx', scene=scene).reset())\n"
        "print([name for name in ('numba', 'pygame', 'onnx', 'PIL') if find_spec(name)])\n"
    )
    assert subprocess.run("python game.py", cwd=tmp_path, **run).stdout == "[ 0.  0.  4. 10.]\n[]\n"


def readings_of_every_sensor():
    """Every sensor and modifier, with corruption and learning statistics, in 2-D and in MuJoCo."""
    from sensorgym.scene import MujocoScene

    def named(sensors):
        return [replace(sensor, name=f"n{i}") for i, sensor in enumerate(sensors)]

    pictures = [
        s.ImageSensor("render", width=7, height=5, **options)
        for options in ({}, {"grayscale": "luma"}, {"dtype": "float32", "channels_first": True})
    ]
    modified = catalog.combinations([s.VectorSensor(), catalog.SPATIAL[7]])
    flat = gym.make("sensorgym/FoodCollector-v0", render_mode="rgb_array")
    envs = [
        SensorObservation(
            flat, named(catalog.SENSORS + pictures + modified), learn_statistics=True
        ),
        SensorObservation(
            gym.make("Ant-v5"), named(catalog.SOLID), scene=MujocoScene("torso", {"floor": "floor"})
        ),
    ]
    readings = []
    for env in envs:
        env.action_space.seed(0)
        readings += [
            env.reset(seed=0)[0],
            *(env.step(env.action_space.sample())[0] for _ in range(6)),
        ]
    return readings


@catalog.allow_idle_noise
def test_every_sensor_reads_the_same_without_numba(tmp_path):
    pytest.importorskip("mujoco")
    code = f"""
        import pickle, warnings
        warnings.filterwarnings("ignore", ".*no element is continuous")
        from tests.deploy.test_elsewhere import readings_of_every_sensor
        pickle.dump(readings_of_every_sensor(), open({str(tmp_path / "readings")!r}, "wb"))
    """
    run_without(["numba", "llvmlite"], code, ROOT)
    without = pickle.loads((tmp_path / "readings").read_bytes())
    for found, expected in zip(without, readings_of_every_sensor(), strict=True):
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-5, rtol=1e-5, err_msg=name)


def test_a_numba_that_is_broken_gives_a_warning(tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs NumPy 1.0 or less')")
    code = """
        import pytest
        from sensorgym.sensors import SensorSuite, VectorSensor
        with pytest.warns(UserWarning, match="as plain Python, slowly: Numba needs NumPy"):
            print(SensorSuite(VectorSensor(size=1).stack(2)).reset([3]))
    """
    assert run_without([], code, tmp_path) == "[0. 3.]\n"
