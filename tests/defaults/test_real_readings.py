"""A supplied reading reaches the policy as it was measured."""

import numpy as np
import pytest

from sensorgym import ClippingWarning, SensorWarning
from sensorgym.sensors import (
    BufferSensor,
    ConcatSensor,
    LidarSensor,
    Modifier,
    RayPerceptionSensor,
    SensorSuite,
    VectorSensor,
)

LIDAR = LidarSensor(4, length=20)
NAN, INF = np.nan, np.inf


class Jitter(Modifier):
    def transform(self, batch, values, out):
        out[:] = values * (batch.uniform(values.shape[1:]) if batch.corruption else 1)


def supplied(sensor, **options):
    return SensorSuite(sensor, supplied=["lidar"], **options)


def run(suite, scans):
    """The observation for each scan. A number stands for a scan of that number."""
    first, *others = ({"lidar": np.broadcast_to(scan, 4)} for scan in scans)
    return np.array(
        [suite.reset(readings=first, seed=0)] + [suite.step(readings=it) for it in others]
    )


@pytest.mark.parametrize(
    "sensor",
    [
        LIDAR.dropout(0.2, fill=1),
        LIDAR.noise(0.1),
        LIDAR.bias(0.1),
        LIDAR.delay(0, at_most=50),
        Jitter(LIDAR),
        ConcatSensor([LIDAR]).noise(0.1),
    ],
    ids=repr,
)
def test_a_supplied_sensor_gets_no_corruption_unless_asked(sensor):
    scans = np.linspace(0.1, 0.9, 30, dtype=np.float32)
    assert (run(supplied(sensor), scans) == scans[:, None]).all()
    assert (run(supplied(sensor, corruption=True), scans) != scans[:, None]).any()


def test_the_other_sensors_of_the_suite_keep_their_corruption():
    suite = supplied([LIDAR.noise(0.1), VectorSensor(size=1).noise(0.1)])
    obs = suite.reset([0], readings={"lidar": [0.5] * 4}, seed=0)
    assert obs["lidar"].tolist() == [0.5] * 4
    assert obs["state"] != 0
    suite.corruption = False
    assert suite.step([0], readings={"lidar": [0.5] * 4})["state"] == 0


@pytest.mark.parametrize(
    "sensor", [LIDAR.delay(2, at_most=4), LIDAR.delay(2), ConcatSensor([LIDAR]).delay(2)], ids=repr
)
def test_a_delay_on_a_supplied_sensor_needs_a_choice(sensor):
    for options in {}, {"corruption": False}:
        with pytest.raises(ValueError, match="is supplied.*keep_delays=False.*keep_delays=True"):
            supplied(sensor, **options)
    scans = [0, 0.25, 0.5, 0.75]
    assert run(supplied(sensor, keep_delays=False), scans)[:, 0].tolist() == scans
    for keep in True, ["lidar"]:
        assert run(supplied(sensor, keep_delays=keep), scans)[:, 0].tolist() == [0, 0, 0, 0.25]


def test_a_list_says_which_sensors_keep_their_delays():
    sensors = [VectorSensor(size=1, name=name).delay(1) for name in ("late", "slow", "own")]
    suite = SensorSuite(sensors, supplied=["late", "slow"], keep_delays=["slow"])
    suite.reset([1], readings={"late": 1, "slow": 1})
    obs = suite.step([2], readings={"late": 2, "slow": 2})
    assert obs == {"late": 2, "slow": 1, "own": 1}
    with pytest.raises(ValueError, match="keep_delays must name supplied.*closest is 'slow'"):
        SensorSuite(sensors, supplied=["late", "slow"], keep_delays=["slw"])


@pytest.mark.parametrize(
    "scan", [[2, 5, 1.5, 10], [2, INF, 1.5, INF], np.uint16([200, 500, 150, 9])]
)
def test_a_scan_in_the_wrong_units_is_refused(scan):
    with pytest.raises(ValueError, match="'lidar'.*out of range.*fraction of length"):
        supplied(LIDAR).reset(readings={"lidar": scan})


def test_wrong_units_are_found_among_one_hots():
    suite = SensorSuite(RayPerceptionSensor(["wall"], 20, angles_degrees=[0, 9]), supplied=["rays"])
    with pytest.raises(ValueError, match="out of range"):
        suite.reset(readings={"rays": [1, 0, 2.5, 1, 0, 7]})


def test_a_longer_lidar_saturates():
    with pytest.warns(ClippingWarning):
        seen = run(supplied(LIDAR), [[0.5, 1.5, INF, 1.2], 1.5])
    assert seen.tolist() == [[0.5, 1, 1, 1], [1] * 4]
    assert run(supplied(LIDAR), [INF]).tolist() == [[1] * 4]


def test_nan_at_reset_is_refused():
    with pytest.raises(ValueError, match=r"'ahead' is NaN.*missing=\{'lidar'"):
        run(supplied(LIDAR), [NAN])
    gravity = SensorSuite(
        VectorSensor(size=3, low=-1, high=1, name="gravity"), supplied=["gravity"]
    )
    with pytest.raises(ValueError, match="'gravity'.*NaN"):
        gravity.reset(readings={"gravity": [NAN] * 3})


def test_nan_keeps_the_last_value_for_five_steps():
    suite, gap = supplied(LIDAR), [0.5, NAN, 0.5, 0.5]
    with pytest.warns(SensorWarning, match="NaN"):
        seen = run(suite, [0.25, *[gap] * 5, 0.75, *[gap] * 5])
    assert seen[:, 1].tolist() == [0.25] * 6 + [0.75] * 6
    for _ in range(2):
        with pytest.raises(ValueError, match="'left90' is NaN, 6 steps in a row"):
            suite.step(readings={"lidar": gap})
    assert suite.step(readings={"lidar": [1, 1, 1, 1]}).tolist() == [1] * 4


@pytest.mark.parametrize("value", [1.0, INF])
def test_missing_says_what_nan_stands_for(value):
    suite = supplied(LIDAR, missing={"lidar": value})
    assert run(suite, [NAN, 0.25, *[NAN] * 9])[:, 0].tolist() == [1, 0.25] + [1] * 9
    with pytest.raises(ValueError, match="missing must name supplied.*closest is 'lidar'"):
        supplied(LIDAR, missing={"lida": value})


def test_an_entity_that_has_just_come_has_no_last_value():
    suite = SensorSuite(BufferSensor("obs", 2, 1), supplied=["entities"])
    suite.reset(readings={"entities": [[1, 3], [0, NAN]]})
    with pytest.raises(ValueError, match="no last value"):
        suite.step(readings={"entities": [[1, 3], [1, NAN]]})
