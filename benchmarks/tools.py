"""The inspector's frame rate, the time that ``describe`` takes, and the memory of a long GIF."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import gymnasium as gym

from benchmarks.harness import Row, duration
from sensorgym.inspector.session import Session

SCENES = [key for key in gym.registry if key.startswith("sensorgym/")]
COMMAND = [sys.executable, "-m", "sensorgym"]
# A child's peak counts the memory of the process that forked it, so a small process does that.
PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def rows() -> Iterator[Row]:
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    yield from map(inspector, SCENES)
    yield describe()
    yield gif()


def inspector(scene: str) -> Row:
    """Whole frames without the wait between them: as played, and with a step in every one."""
    from sensorgym.inspector.window.live import LiveWindow

    window = LiveWindow(Session(gym.make(scene), "expert", 0))
    rates = []
    for seconds, frames in ((1, 20), (1 / 60, 300), (1, 120)):  # The first round warms up.
        start = time.perf_counter()
        for _ in range(frames):
            window.frame(seconds)
        rates.append(frames / (time.perf_counter() - start))
    window.close()
    _, played, stepping = rates
    name = gym.spec(scene).name
    result = f"{stepping:.0f} with a step in each"
    return Row(f"Inspector, {name}", f"{played:.0f} frames/s", "", result)


def describe() -> Row:
    times = {}
    for scene in SCENES:
        own = []
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([*COMMAND, "describe", scene], check=True, capture_output=True)
            own.append(time.perf_counter() - start)
        times[gym.spec(scene).name] = statistics.median(own)
    name = max(times, key=times.__getitem__)
    work = "`sensorgym describe`, the slowest scene"
    return Row(work, duration(times[name]), "", name)


def gif() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "out.gif")
        render = [*COMMAND, "render", SCENES[0], "--steps", "1000", "-o", path]
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *render]))
        result = f"a file of {os.path.getsize(path) / 1e6:.0f} MB"
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    work = "`sensorgym render`, 1,000 steps, peak memory"
    return Row(work, f"{megabytes:.0f} MB", "", result)
