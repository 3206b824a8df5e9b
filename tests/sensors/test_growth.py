"""Large sensors need memory in proportion to their arrays."""

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import NoMatchWarning
from sensorgym import sensors as s
from sensorgym.files import load_sensors
from tests.support import scene_with_observer, sense, traced_memory

N = 400_000


def peak_over_reading(make, obs=None):
    """The most memory that making a suite and a reading takes, in readings."""
    make().reset(obs)  # compiles
    with traced_memory() as memory:
        reading = make().reset(obs)
        return memory()[1] / reading.nbytes


@pytest.mark.parametrize(
    ("sensor", "space", "obs"),
    [
        (s.VectorSensor(size=N), None, np.zeros(N)),
        (s.VectorSensor(), spaces.Discrete(N), 1),
        (s.VectorSensor(), spaces.MultiDiscrete([N, 2]), [1, 1]),
        (s.VectorSensor(), spaces.Tuple([spaces.Box(0, 1, (N,))] * 2), np.zeros((2, N))),
        (s.BufferSensor("obs", N // 4, 3), None, []),
        (s.VectorSensor(size=1).stack(N), None, 0),
    ],
)
def test_large_vectors(sensor, space, obs):
    # The stage's array, the reading, and the space's bounds and flags are 4.5 readings.
    assert peak_over_reading(lambda: s.SensorSuite(sensor, space), obs) < 12


def test_a_large_camera_flattened():
    scene, camera = scene_with_observer()[0], s.CameraSensor(5, width=128, height=128).stack(4)
    assert peak_over_reading(lambda: s.SensorSuite([camera], scene=scene, flatten=True)) < 12


def test_a_large_raw_sensor_in_a_file(tmp_path):
    path = tmp_path / "sensors.toml"
    path.write_text(f'[[sensors]]\ntype = "RawSensor"\nspace = {{ shape = [{N}] }}\n')
    assert peak_over_reading(lambda: s.SensorSuite(load_sensors(path)[0][0]), np.zeros(N)) < 12


def test_counted_labels_still_may_not_repeat_another():
    space = spaces.Dict({"a": spaces.Box(0, 1, (3,)), "a[1]": spaces.Box(0, 1, (1,))})
    with pytest.raises(ValueError, match=r"labels must be unique, found 'a\[1\]' 2 times"):
        s.SensorSuite(s.VectorSensor(), space)


def test_too_many_rays_are_refused():
    with pytest.raises(
        ValueError, match="'lidar' may have at most 1,048,576 rays, found 1,048,578"
    ):
        s.LidarSensor(2**19 + 1, 5, pitch_degrees=[0, 10])


def test_many_unknown_tags_give_few_warnings():
    sensor = s.NearestSensor([f"tag {i}" for i in range(10_000)], 1, max_distance=1)
    with pytest.warns(NoMatchWarning) as caught:
        sense(scene_with_observer()[0], sensor)
    assert len(caught) == 11
    assert "lacks 9,990 more tags" in str(caught[-1].message)
