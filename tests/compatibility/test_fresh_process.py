"""Each stored file opens in a process that has imported nothing but what reads it."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SUITE = """
import gymnasium as gym
from sensorgym.files import check_layout, load_sensors
from sensorgym.wrappers import SensorObservation
sensors = load_sensors(path.with_name("sensors.toml"))[0][:{count}]
env = SensorObservation(gym.make("sensorgym/FoodCollector-v0"), sensors)
"""
ENV_SPEC = """
import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
env = gym.make(EnvSpec.from_json(path.read_text()))
env.statistics.frozen = False
assert env.reset(seed=0)[0] in env.observation_space
"""
READERS = {
    "sensors.toml": "from sensorgym.files import load_sensors; assert load_sensors(path)[0]",
    "layout.json": SUITE + "check_layout(path, env)",
    "statistics.json": SUITE + "env.load_statistics(path); env.reset(seed=0)",
    "*env_spec.json": ENV_SPEC,
    "*.demo": "from sensorgym.mlagents import read_demo; assert read_demo(path).observations",
    "*.pickle": "import pickle; assert pickle.loads(path.read_bytes()) is not None",
}
COUNTS = {"v0_1_0": 15, "v0_2_0": 10}  # how many sensors of its file read FoodCollector


def run(code, path):
    start = f"from pathlib import Path; path = Path({str(path)!r})\n"
    code = code.replace("{count}", str(COUNTS[path.parent.name]))
    done = subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("path", "code"),
    [
        pytest.param(path, code, id=f"{path.parent.name}/{path.name}")
        for pattern, code in READERS.items()
        for path in sorted(HERE.glob(f"v*/{pattern}"))
    ],
)
def test_a_stored_file(path, code):
    run(code, path)


@pytest.mark.parametrize("release", COUNTS)
def test_a_saved_model(release):
    pytest.importorskip("stable_baselines3")
    code = "from stable_baselines3 import PPO; model = PPO.load(path, device='cpu')\n"
    run(code + "model.predict(model.observation_space.sample())", HERE / release / "model.zip")
