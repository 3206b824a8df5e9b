"""The example that closes the loop on a stand-in for a robot."""

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

from examples import sim_to_real as example


def test_it_finds_the_robots_errors_and_its_file_drives_the_robot(tmp_path):
    report, robot = example.record_and_compare(), example.Robot()
    np.testing.assert_allclose([row.bias for row in report.rows], robot.offsets, atol=0.005)
    np.testing.assert_allclose([row.noise for row in report.rows], robot.noise, rtol=0.1)
    assert {row.lag for row in report.rows} == {robot.lag}
    example.train(report.apply(example.JOINTS), tmp_path / "agent.onnx", 1, seed=0)
    assert 5 < example.balance(tmp_path / "agent.onnx", robot, 3) < 100  # It has hardly learnt.
