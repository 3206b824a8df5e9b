"""examples/deploy.py, from training to driving."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.integration.kinds import EXAMPLES, example

pytest.importorskip("stable_baselines3")
pytest.importorskip("ndonnx")


from learning import corruption

script = example("deploy")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    env, path = script.make_batch(128), tmp_path_factory.mktemp("robot") / "racer.onnx"
    model = script.train(env, 60_000, seed=0)
    script.export(env, model, path)
    return model, env, path


def test_driving_goes_round_the_track_and_imports_no_torch(trained):
    home = trained[2].parent
    shutil.copy(EXAMPLES / "deploy.py", home)
    command = ["-X", "importtime", "-W", "error::UserWarning", "deploy.py", "drive", "--cars", "3"]
    result = subprocess.run([sys.executable, *command], cwd=home, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    imported = set(re.findall(r"^import time:.*\| +(\w+)", result.stderr, re.MULTILINE))
    assert imported & {"onnxruntime", "torch"} == {"onnxruntime"}
    laps = [float(number) for number in re.findall(r"(\S+) laps", result.stdout)]
    assert len(laps) == 3 and np.mean(laps) > 0.5


def test_the_car_gets_the_trained_policys_action_for_each_raw_scan(trained):
    model, env, path = trained
    scans, speeds, actions = [], [], []

    class Logged(script.Car):
        def scan(self):
            scans.append(super().scan())
            speeds.append(self.speed)
            return scans[-1]

        def act(self, action):
            actions.append(action)
            super().act(action)

    script.drive(Logged(0), script.Agent(path))
    assert np.isinf(scans).any()
    lidar = env.statistics["lidar"]
    scaled = (np.minimum(np.array(scans) / 10, 1) - lidar.mean) / np.sqrt(lidar.variance)
    frames = np.pad(scaled.clip(-5, 5), [(2, 0), (0, 0)])
    obs = np.column_stack([frames[:-2], frames[1:-1], frames[2:], speeds])[:-1]
    np.testing.assert_allclose(actions, model.predict(obs, deterministic=True)[0], atol=1e-3)


def test_the_corruption_trial_still_runs(monkeypatch):
    monkeypatch.setattr(corruption, "EPISODES", 16)
    saved = json.loads(corruption.PATH.read_text("utf-8"))["corrupted"][0]
    result = corruption.run(True, 0, steps=40_000)
    assert saved["steps"] == corruption.STEPS and result.keys() == saved.keys()
    assert result["clean"] != result["corrupted"]
