"""Runs Unity's own trainer. It listens on every interface, so it gets a network of its own."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

PYTHON = os.environ.get("SENSORGYM_MLAGENTS_PYTHON")
LEARN = [PYTHON, "-I", "-m", "mlagents.trainers.learn"]
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Run:
    """``mlagents-learn`` with the launcher in a folder. Leaving it ends all that it started.

    Attributes:
        seconds: The CPU time of each process that was seen, by its id.
        players: The ids of the players among them.
    """

    def __init__(self, folder, *options):
        self.folder, self.seconds, self.players = folder, {}, set()
        self.results = folder / "results" / "run"
        command = [*ISOLATED, *LEARN, "config.yaml", "--env", "./player", "--run-id", "run"]
        with (folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [*command, "--seed", "1", "--timeout-wait", "120", *options],
                cwd=folder,
                stdout=output,
                stderr=output,
                process_group=0,
                # A job in the background inherits that Ctrl-C is ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in filter(is_alive, self.seconds):
            os.kill(process, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def log(self):
        return "".join(path.read_text() for path in self.results.glob("run_logs/Player-*.log"))

    def wait_for(self, condition, seconds=3600):
        end = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < end, self.output
            self._watch()
            time.sleep(0.5)

    def wait_for_steps(self):
        self.wait_for(lambda: " Step: " in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output + self.log

    def finish(self):
        self.wait_for(lambda: self.process.poll() is not None)
        return self.process.returncode

    def _watch(self):
        found = {int(name): _status(name) for name in os.listdir("/proc") if name.isdigit()}
        for process, status in found.items():
            if status and (process == self.process.pid or int(status[1]) in self.seconds):
                self.seconds[process] = sum(map(int, status[11:13])) / os.sysconf("SC_CLK_TCK")
                with contextlib.suppress(OSError):
                    if b"--launched" in Path(f"/proc/{process}/cmdline").read_bytes():
                        self.players.add(process)


def is_alive(process):
    return _status(process)[:1] not in ([], ["Z"])


def _status(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []
