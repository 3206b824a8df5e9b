"""The learning proof still runs, and its page gives what it measured."""

import dataclasses
from pathlib import Path

import pytest

from learning import results


def test_the_page_gives_every_seed():
    page = (Path(__file__).parents[2] / "docs" / "learning.md").read_text("utf-8")
    measured = results.load()
    for seed, native in measured["SB3"]["native batch"].items():
        single = measured["SB3"]["DummyVecEnv"][seed]
        assert (native["score"], native["steps"]) == (single["score"], single["steps"])
        assert f"| {native['cpu_seconds']} s | {single['cpu_seconds']} s |" in page
    for name in measured.keys() - {"SB3"}:
        form = ".1%" if name in ("Hallway", "GridWorld") else ".2f"
        for seeds in measured[name].values():
            assert f"| {', '.join(format(run['score'], form) for run in seeds.values())} |" in page


def test_recording_a_run_keeps_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "PATH", tmp_path / "results.json")
    for seed, score in (0, 1.0), (1, 2.0), (0, 3.0):
        results.record("task", "arm", seed, {"score": score, "curve": [None, score]})
    runs = {"0": {"score": 3, "curve": [None, 3]}, "1": {"score": 2, "curve": [None, 2]}}
    assert results.load() == {"task": {"arm": runs}}


def test_every_arm_trains(monkeypatch):
    pytest.importorskip("torch")
    from learning import proof

    monkeypatch.setattr(proof, "EPISODES", 4)
    for name, trial in proof.TRIALS.items():
        for label, arm in trial.arms.items():
            saved = results.load()[name][label]["0"]
            assert saved["steps"] == trial.steps
            assert proof.run(dataclasses.replace(trial, steps=4096), arm, 0).keys() == saved.keys()
