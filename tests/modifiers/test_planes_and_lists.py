"""``.one_hot``, ``.drop``, and amounts that are lists."""

from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.files import load_sensors, save_sensors
from sensorgym.sensors import (
    BufferSensor,
    ConcatSensor,
    GridSensor,
    ObservationSpec,
    RawSensor,
    Sensor,
    SensorSuite,
    VectorSensor,
)
from tests.support import scene_with_observer, sense

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
XYZ = VectorSensor(size=3, labels=["x", "y", "z"])
THINGS = BufferSensor("obs", 2, fields=[".0", ".1"])


@pytest.mark.parametrize("shape", [(1,), (5,), (3, 4), (2, 3, 2)])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_one_hot_adds_a_last_axis(shape, dtype):
    board = np.random.default_rng(0).integers(4, size=shape).astype(dtype)
    suite = SensorSuite(RawSensor().one_hot(4), spaces.Box(0, 9, shape, dtype))
    np.testing.assert_array_equal(suite.reset(board), np.eye(4)[board.astype(int)])
    assert suite.observation_space == spaces.Box(0, 1, (*shape, 4))
    spec = suite.specs["state"]
    assert (spec.labels, any(spec.continuous)) == (("0", "1", "2", "3"), False)
    is_picture = spec.dimension_properties == ObservationSpec.visual(1, 1, 1).dimension_properties
    assert is_picture == (len(shape) == 2)


@pytest.mark.parametrize("channels_first", [False, True])
def test_the_one_channel_of_a_picture_becomes_its_planes(channels_first):
    scene, _ = scene_with_observer()
    scene.add_circle((1, 1), 0.2, tag="a")
    scene.add_circle((-1, 0), 0.2, tag="b")
    options = {"tags": ["a", "b"], "rows": 3, "columns": 3, "cell_size": 1}
    options["channels_first"] = channels_first
    planes = GridSensor(**options, encoding="index").one_hot(3).drop("0")
    np.testing.assert_array_equal(sense(scene, planes), sense(scene, GridSensor(**options)))


@pytest.mark.parametrize("number", [-1, 4, 1.5])
def test_one_hot_refuses_another_number(number):
    problem = f"one_hot.. of 'state': expected whole numbers from 0 to 3, found {number} at "
    with pytest.raises(ValueError, match=f"{problem}'y'"):
        SensorSuite(XYZ.one_hot(4)).reset([0, number, 3])
    with pytest.raises(ValueError, match=rf"{problem}\[1, 0\]"):
        SensorSuite(RawSensor().one_hot(4), spaces.Box(-9, 9, (2, 1))).reset([[0], [number]])


def test_a_board_of_planes_gets_a_cnn_from_the_encoders():
    torch = pytest.importorskip("torch")
    from sensorgym.encoders import SpecEncoder

    suite = SensorSuite([RawSensor().one_hot(16).stack(2)], spaces.Box(0, 15, (4, 4), int))
    encoder = SpecEncoder(suite.specs)
    assert any(isinstance(layer, torch.nn.Conv2d) for layer in encoder.modules())
    assert encoder(suite.reset(np.eye(4, dtype=int))).shape == (64,)


def test_drop_keeps_the_rest_in_order():
    suite = SensorSuite(XYZ.stack(2).drop("y*", "x[t]"))
    suite.reset([1, 2, 3])
    found = suite.explain(suite.step([4, 5, 6]))
    assert found == {"state.x[t-1]": 1, "state.z[t-1]": 3, "state.z[t]": 6}


def test_drop_keeps_the_flag_of_each_entity_that_is_left():
    assert SensorSuite(THINGS.drop("0")).reset([(5, 6)]).tolist() == [[1, 6], [0, 0]]
    joined = ConcatSensor([THINGS, VectorSensor("reward")])
    assert SensorSuite(joined.drop("*.0[*")).reset([(5, 6)]).tolist() == [1, 6, 0, 0, 0]
    assert SensorSuite(joined.drop("entities.*")).reset([(5, 6)]).tolist() == [0]


def test_a_list_has_a_number_for_each_label():
    chain = XYZ.scale(np.array([1, 2, 3]), [0, 0, 1]).clip(high=[np.inf, 3, np.inf])
    assert SensorSuite(chain).reset([1, 2, 3]).tolist() == [1, 3, 10]
    assert chain == XYZ.scale([1, 2, 3], (0, 0, 1)).clip(high=(np.inf, 3, np.inf))
    assert SensorSuite(THINGS.scale([1, 2, 3])).reset([(5, 6)]).tolist() == [[1, 10, 18], [0] * 3]
    assert SensorSuite(XYZ.dropout([0, 1, 1], [7, 8, 9])).reset([1, 2, 3]).tolist() == [1, 8, 9]


@pytest.mark.parametrize("method", ["noise", "bias"])
def test_a_list_of_errors_equals_the_dict(method):
    amounts = [0, 0.5, 2], {"y": 0.5, "z": 2}
    found = [SensorSuite(getattr(XYZ, method)(it)).reset([1, 2, 3], seed=0) for it in amounts]
    np.testing.assert_array_equal(*found)
    assert (found[0] != [1, 2, 3]).tolist() == [False, True, True]


def test_a_sensor_file_holds_them(tmp_path):
    sensors = [XYZ.clip([-np.inf, 0, 0]).drop("x").one_hot(3)]
    save_sensors(tmp_path / "sensors.toml", sensors)
    assert load_sensors(tmp_path / "sensors.toml")[0] == sensors


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: XYZ.drop("*"), "must leave a label"),
        (lambda: XYZ.drop("w"), "'w' matches no label"),
        (lambda: XYZ.drop(), "number of patterns"),
        (lambda: THINGS.drop("present"), "those must stay"),
        (lambda: THINGS.one_hot(3), "no list of entities"),
        (lambda: XYZ.one_hot(0), "n must be"),
        (lambda: XYZ.one_hot(10**9), "n must be"),
        (lambda: THINGS.scale([2, 2, 2]), "must be 1 for .* 'present', found 2"),
        (lambda: XYZ.stack(2).scale([1, 2, 3]), "each of the 6 labels"),
        (lambda: XYZ.noise([1, -1, 1]), r"std\[1\] must be"),
        (lambda: XYZ.scale([[1, 2, 3]]), r"factor\[0\] must be"),
    ],
)
def test_what_does_not_fit_is_named(make, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        SensorSuite(make())


def test_a_users_field_may_be_called_drop_or_one_hot():
    @dataclass(frozen=True)
    class Mine(Sensor):
        drop: float
        one_hot: bool = False

    assert (Mine(2).drop, Mine(2).one_hot) == (2, False)
