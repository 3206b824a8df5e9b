"""The first examples, copied out of the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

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
