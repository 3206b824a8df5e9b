"""The first examples, copied out of the checkout."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from examples import arm

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, folder):
    script = shutil.copy(EXAMPLES / name, folder)
    result = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", script],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_quickstart_beats_random_and_writes_a_gif(tmp_path):
    output = run("quickstart.py", tmp_path)
    steered, random = (
        float(re.search(rf"{name} +(\S+)", output)[1]) for name in ("by rays", "random")
    )
    assert "rays: shape (105,)" in output
    assert steered > random + 5
    with Image.open(tmp_path / "food_collector.gif") as gif:
        assert gif.n_frames == 300


def test_the_custom_sensor(tmp_path):
    output = run("custom_sensor.py", tmp_path)
    assert "tilt: shape (8,)" in output
    assert output.endswith("(8, 8)\n")


def test_the_sector_lidar_runs_on_a_batch_and_in_pygame(tmp_path):
    output = run("sector_lidar.py", tmp_path)
    assert "(256, 16, 2)" in output
    assert "gives (16, 2)" in output


def test_the_low_pass_takes_out_noise(tmp_path):
    noisy, filtered = map(float, re.findall(r": (\S+)", run("low_pass.py", tmp_path)))
    assert noisy == pytest.approx(0.1 * (2 / 3.1416) ** 0.5, rel=0.05)
    assert filtered < 0.7 * noisy


@pytest.mark.parametrize("name", ["sector_lidar.py", "low_pass.py"])
def test_the_manual_shows_the_class_of_the_example(name):
    source = re.search(r"@dataclass.*?\n\n\n", (EXAMPLES / name).read_text("utf-8"), re.DOTALL)[0]
    assert source in (EXAMPLES.parent / "docs/reference/extending.md").read_text("utf-8")


def test_the_arm_pushes_the_cube_home_and_its_camera_sees_its_fingers(tmp_path):
    assert run("arm.py", tmp_path).count(": at the goal") == 10
    env = arm.make_env()
    red, green, blue = np.moveaxis(env.reset(seed=0)[0]["camera"].astype(int), -1, 0)
    is_yellow = (red > 2 * blue) & (green > 2 * blue)
    assert min(is_yellow[:, :48].mean(), is_yellow[:, 48:].mean()) > 0.05


def test_the_torch_env_needs_its_stack(tmp_path):
    pytest.importorskip("torch")
    output = run("torch_env.py", tmp_path)
    alone, stacked = map(float, re.findall(r"(\S+) goals a puck", output))
    assert stacked > 10 > 1 > alone
    assert "a Tensor of shape (1024, 4) on cpu" in output


def test_jax_learns_gymnaxs_cartpole_from_positions(tmp_path):
    if not importlib.util.find_spec("gymnax"):
        pytest.skip("gymnax is not installed")
    assert float(re.search(r"up for (\d+)", run("gymnax_cartpole.py", tmp_path))[1]) > 300
