"""A deployed suite that is fed a real scan, with all checks on."""

from collections import deque

import numpy as np

from benchmarks.harness import faster, race
from sensorgym.sensors import LidarSensor, SensorSuite


def rows():
    scan = np.random.default_rng(0).uniform(size=360)
    scan[::7] = np.inf
    sensor = LidarSensor(360, 10).normalize().stack(3)
    suite = SensorSuite(sensor, supplied=["lidar"], learn_statistics=True)
    suite.reset(readings={"lidar": scan})
    suite.statistics.frozen = True
    found = suite.statistics["lidar"]
    spread, frames, last = np.sqrt(found.variance + 1e-8), deque(maxlen=3), np.ones(360)

    def by_hand():
        last[:] = np.where(np.isnan(scan), last, np.clip(scan, 0, 1))
        frames.append(((last - found.mean) / spread).astype(np.float32))
        return np.concatenate(frames)

    ours, peer = race(lambda: suite.step(readings={"lidar": scan}), by_hand)
    yield faster("A real scan of 360 rays, normalised and stacked", ours, "NumPy", peer)
