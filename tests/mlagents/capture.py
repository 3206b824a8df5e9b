"""Makes the files in captured/: the messages of a real training run, and its exported models.

SENSORGYM_MLAGENTS_PYTHON=... python -m tests.mlagents.capture
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

from grpc._channel import _UnaryUnaryMultiCallable as Call

from sensorgym.mlagents import serve
from tests.mlagents.real_trainer import ISOLATED, LEARN
from tests.mlagents.zoo import MODELS, OPTIONS, zoo

CAPTURED = Path(__file__).with_name("captured")


def capture(folder):
    said, method = [], Call.__call__

    def noting(call, message, *args, **kwargs):
        said.append((message, method(call, message, *args, **kwargs)))
        return said[-1][1]

    command = [*LEARN, CAPTURED / "config.yaml", "--deterministic", "--seed", "7"]
    with (
        subprocess.Popen(command, cwd=folder) as trainer,
        mock.patch.object(Call, "__call__", noting),
    ):
        serve(zoo(), **OPTIONS, on_parameters=lambda env, values: None, timeout=300)
    assert trainer.returncode == 0
    with zipfile.ZipFile(CAPTURED / "messages.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for i, (ours, theirs) in enumerate(said):
            file.writestr(f"{i}-player", ours)
            file.writestr(f"{i}-trainer", theirs)
    for name in MODELS:
        shutil.copy(Path(folder, "results", "ppo", f"{name}.onnx"), CAPTURED)


if __name__ == "__main__":
    if sys.argv[1:] == ["--isolated"]:
        with tempfile.TemporaryDirectory() as folder:
            capture(folder)
    else:
        subprocess.run([*ISOLATED, sys.executable, "-m", __spec__.name, "--isolated"], check=True)
