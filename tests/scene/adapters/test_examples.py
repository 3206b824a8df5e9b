"""The examples that add sensors to other people's envs, each run outside the checkout."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name):
        runpy.run_path(shutil.copy(EXAMPLES / f"{name}.py", tmp_path), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_lunar_lander_lidar(run):
    distances = np.float64(re.findall(r"ground is (\S+) away", run("lunar_lander_lidar")))
    assert distances[0] > 8 > 2 > distances[-1] > 0
    with Image.open("lunar_lander_lidar.gif") as gif:
        assert gif.width > 600 + 256


def test_ant_height_rays(run):
    rows = np.float64(re.findall(r"(?m)^ +\d +(\S+) +(\S+) +\S+, ", run("ant_height_rays")))
    assert len(rows) == 8
    np.testing.assert_allclose(rows[:, 0], rows[:, 1], atol=0.02)


def test_cartpole_pixels(run):
    run("cartpole_pixels")
    with Image.open("cartpole_pixels.png") as picture:
        frames = np.hsplit(np.asarray(picture), 4)
    assert frames[0].shape == (64, 96)
    assert frames[0].mean() > 200 and (frames[0] != frames[3]).any()


def test_pygame_game(run):
    assert int(re.search(r"Picked up (\d+)", run("pygame_game"))[1]) >= 5
    assert Path("pygame_game.gif").exists()
