"""Plays a file from Node.js, with the JavaScript of the manual."""

import functools
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "guides" / "shipping.md").read_text("utf-8")
DRIVER = """
import { readFileSync } from "node:fs";
import { loadAgent } from "./agent.mjs";
const act = await loadAgent(process.argv[2]), actions = [];
for (const [measurements, isFirst] of JSON.parse(readFileSync(0))) {
  actions.push(await act(measurements, isFirst));
}
console.log(JSON.stringify(actions));
"""


@functools.cache
def _project(folder):
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("there is no node")
    folder.mkdir()
    (folder / "package.json").write_text("{}")
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "onnxruntime-web"]
    subprocess.run(install, cwd=folder, check=True, capture_output=True)
    (folder / "agent.mjs").write_text(re.search(r"```js\n(.*?)```", MANUAL, re.DOTALL)[1])
    (folder / "driver.mjs").write_text(DRIVER)
    return folder


def check_in_node(tmp_path_factory, path, env, measuring, policy):
    """Expect a policy's actions on a wrapped env, from the readings of a twin with no modifiers."""
    folder = _project(tmp_path_factory.getbasetemp() / "node")
    steps, expected = [], []
    for seed in range(3):
        obs, raw = env.reset(seed=seed)[0], measuring.reset(seed=seed)[0]
        began, done = True, False
        while not done:
            steps.append([{name: it.ravel().tolist() for name, it in raw.items()}, began])
            expected.append(action := policy(obs, began))
            (obs, _, *ends, _), raw = env.step(action), measuring.step(action)[0]
            began, done = False, any(ends)
    result = subprocess.run(
        ["node", "driver.mjs", path],
        cwd=folder,
        input=json.dumps(steps),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr[-2000:]
    expected = np.reshape(expected, (len(steps), -1))
    np.testing.assert_allclose(json.loads(result.stdout), expected, atol=1e-4)
    assert len(np.unique(expected, axis=0)) > 1
