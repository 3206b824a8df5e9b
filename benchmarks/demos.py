"""Reading and recording .demo files.

To compare, set SENSORGYM_MLAGENTS_PYTHON to a Python that has Unity's ``mlagents``.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym

from benchmarks.harness import Row, duration, faster, memory, race
from sensorgym.mlagents import DemoReader, RecordDemonstration, read_demo
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation

SMALL, LARGE = 10_000, 100_000

# demo_to_buffer gives arrays, as read_demo does. load_demonstration is its first step.
UNITY = """
import sys, time
from mlagents.trainers import demo_loader
for load in (demo_loader.load_demonstration, lambda path: demo_loader.demo_to_buffer(path, 1)):
    start = time.process_time()
    result = load(sys.argv[1])
    print(time.process_time() - start)
    del result
"""


def record(path: Path, records: int) -> None:
    """Record CartPole with four stacked frames, which is 16 floats a record."""
    env = SensorObservation(gym.make("CartPole-v1"), [VectorSensor().stack(4)])
    with RecordDemonstration(env, path, overwrite=True) as recorder:
        done = True
        for t in range(records - 1):
            if done:
                recorder.reset(seed=t)
                done = False
            else:
                done = any(recorder.step(t % 2)[2:4])
        if not done:
            recorder.step(0)


def stream(path: Path) -> None:
    for _ in DemoReader(path).episodes(max_steps=1000):
        pass


def megabytes(count: int) -> str:
    return f"{count / 1e6:.3g} MB"


def memory_growth(work: str, small: int, large: int) -> Row:
    result = f"{(large - small) / 1e3:+.0f} kB"
    peer = f"{SMALL:,} records: {megabytes(small)}"
    return Row(work, megabytes(large), peer, result)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.demo"), Path(folder, "large.demo")
        record(small, 100)  # Compile, and fill caches.
        recording = memory(record, small, SMALL).peak, memory(record, large, LARGE).peak
        short, long = race(lambda: read_demo(small), lambda: read_demo(large), rounds=5)
        work = f"Read a .demo of {LARGE:,} vector records"
        if python := os.environ.get("SENSORGYM_MLAGENTS_PYTHON"):
            times = subprocess.check_output([python, "-I", "-c", UNITY, large], text=True)
            parsing, loading = map(float, times.split()[-2:])
            yield faster(work, long, "mlagents' demo_to_buffer", loading)
            yield faster(work, long, "its load_demonstration, which makes no arrays", parsing)
        else:
            yield Row(work, duration(long), "mlagents is not installed", "not compared")
        ratio, peer = long / short, f"{SMALL:,} records: {duration(short)}"
        yield Row(work, duration(long), peer, f"{ratio:.1f}× the time")
        demo = read_demo(large)
        arrays = [*demo.observations, demo.actions, demo.rewards, demo.dones]
        arrays += [demo.action_masks, demo.group_rewards, demo.truncations]
        held, most = sum(array.nbytes for array in arrays), memory(read_demo, large).peak
        peer, result = f"the arrays: {megabytes(held)}", f"{most / held:.2f}× the arrays"
        yield Row("Peak memory to read it", megabytes(most), peer, result)
        yield memory_growth(
            "Peak memory to stream it", memory(stream, small).peak, memory(stream, large).peak
        )
        yield memory_growth("Peak memory to record it", *recording)
