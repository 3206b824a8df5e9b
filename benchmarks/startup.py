"""Compile time, start-up time, and memory over a long run."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import Row, duration

FIRST = """
import gymnasium as gym
from sensorgym.wrappers import SensorObservation
env = SensorObservation(gym.make("sensorgym/FoodCollector-v0"))
env.reset(seed=0)
"""
LONG = """
import resource
for steps in (10_000, 1_000_000):
    for step in range(steps):
        if env.step(step % 3 + 1)[3]:
            env.reset()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def run(code, cache):
    start, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    output = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    return time.perf_counter() - start, output


def rows():
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = run(FIRST + "env.step(1)", cache)[0], run(FIRST, cache)[0]
        yield Row("The quickstart's first step, compiling", duration(cold), "", "")
        yield Row("Its first observation from then on", duration(warm), "", "")
        before, after = map(int, run(FIRST + LONG, cache)[1].split())
        growth = (after - before) / 1000  # Linux counts kilobytes.
        yield Row("Memory gained over a million steps", f"{growth:.1f} MB", "", "")
