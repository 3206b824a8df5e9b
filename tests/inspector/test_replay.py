import pygame
import pytest

from sensorgym.cli import main
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.inspector.support import slide, tap
from tests.mlagents.test_image_order import PIXELS, write
from tests.support import Counter

pytest.importorskip("pygame_gui")
pytest.importorskip("google.protobuf")
from sensorgym.inspector.window.replay import ReplayWindow
from sensorgym.mlagents import RecordDemonstration


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "count.demo"
    with RecordDemonstration(SensorObservation(Counter(5), [VectorSensor()]), path) as env:
        for _ in range(2):
            env.reset()
            for _ in range(4):
                env.step(1)
    return path


def test_it_plays_steps_and_seeks(path):
    window = ReplayWindow(path)
    pygame.event.clear()
    window.frame(0.1)
    assert window.arrays()["state"] == [2]
    tap(window, pygame.K_LEFT)
    assert window.arrays()["state"] == [1]
    slide(window, window.slider, 9)
    window.frame(1)
    assert window.arrays()["state"] == [5]
    assert window.status().split("     ")[1:] == ["episode 2", "action 1", "reward +0.50", "done"]
    window.close()


def test_a_cut_file_shows_its_whole_records(path):
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.warns(UserWarning, match="record 9"):
        window = ReplayWindow(path)
    assert window.status().startswith("record 0 / 8")
    window.close()


def test_the_command_passes_the_image_order(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(ReplayWindow, "run", lambda window: shown.append(window.arrays()["eye"]))
    write(tmp_path / "new.demo", "chw")
    assert main(["inspect", str(tmp_path / "new.demo"), "--image-order", "chw"]) == 0
    assert shown[0].tolist() == PIXELS.tolist()
