"""Statistics files, and statistics that would mislead."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.core import statistics_file
from sensorgym.sensors import SensorSuite, VectorSensor

pytestmark = pytest.mark.filterwarnings("error::sensorgym._base.warnings.SensorWarning")


def suite(*readings, size=2):
    sensors = [VectorSensor().normalize(), VectorSensor(name='"{é}}').normalize()]
    made = SensorSuite(sensors, spaces.Box(-np.inf, np.inf, (size,)), learn_statistics=True)
    for reading in readings:
        made.reset(reading)
    return made


def test_the_size_limit_follows_the_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(statistics_file, "_SPARE_BYTES", 200)
    monkeypatch.setattr(statistics_file, "_CHUNK", 64)
    readings = np.random.default_rng(0).normal(size=(3, 1000)).astype(np.float32) * 1e-9
    first, second, path = suite(*readings, size=1000), suite(size=1000), tmp_path / "s.json"
    first.statistics.save(path)
    saved = json.loads(path.read_text())["sensors"]['"{é}}']
    np.testing.assert_allclose(saved["mean"], readings.mean(axis=0, dtype=float), atol=1e-20)
    second.statistics.load(path)
    np.testing.assert_equal(second.reset(readings[0]), first.reset(readings[0]))
    with pytest.raises(ValueError, match=r"s\.json: statistics of this layout may have at most"):
        suite().statistics.load(path)


def test_what_would_not_load_is_not_saved(tmp_path):
    made, path = suite([1, 2]), tmp_path / "s.json"
    made.statistics.save(path)
    text = path.read_text().replace('"mean": [1.0', '"mean": [1e300')
    path.write_text(text)
    with np.errstate(over="ignore"):
        made.statistics.merge(path)
    with pytest.raises(ValueError, match=r"s\.json: the numbers of 'state' are not finite"):
        made.statistics.save(path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("key", "value"),
    [("count", [10**400, 1]), ("mean", ["1", "2"]), ("labels", []), ("labels", ["0", "1", "2"])],
)
def test_a_damaged_file_is_named(tmp_path, key, value):
    made, path = suite([1, 2]), tmp_path / "s.json"
    made.statistics.save(path)
    document = json.loads(path.read_text())
    document["sensors"]["state"][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"s\.json.*'state'"):
        made.statistics.load(path)


def test_a_pickle_of_the_first_release_has_the_newer_members():
    folder = Path(__file__).parents[1] / "compatibility" / "v0_1_0"
    old = pickle.loads((folder / "statistics.pickle").read_bytes())
    saved = json.loads((folder / "statistics.json").read_text())
    assert old.state_dict() == saved | {"version": 2}
    old.merge(copy.deepcopy(old), only_new=True)
    for name, entry in saved["sensors"].items():
        assert old[name].mean.tolist() == entry["mean"]
        assert old[name].count.tolist() == [2 * count for count in entry["count"]]
