"""The learning proof still runs, and its page gives what it measured."""

import dataclasses
import json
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
    for run in (run for seeds in measured["Soccer"].values() for run in seeds.values()):
        cells = (f"{run[it]['won']:.1%}, {run[it]['lost']:.1%}" for it in ("random", "scripted"))
        assert f"| {' | '.join(cells)} |" in page
    for name in measured.keys() - {"SB3", "Soccer"}:
        form = ".1%" if name in ("Hallway", "GridWorld", "Maze") else ".2f"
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


def test_self_play_trains_and_counts_each_game_for_the_right_team(monkeypatch):
    pytest.importorskip("torch")
    from learning import self_play

    saved = results.load()["Soccer"]["self-play"]["0"]
    assert saved["steps"] == self_play.STEPS
    for name, value in ("STEPS", 256), ("WORLDS", 2), ("GAMES", 4):
        monkeypatch.setattr(self_play, name, value)
    assert self_play.run(0).keys() == saved.keys()
    result = self_play.match(self_play.scripted, self_play.random_player())
    assert result["won"] >= 0.75 and result["lost"] == 0


def test_the_page_on_importance_gives_every_seed():
    root = Path(__file__).parents[2]
    page = (root / "docs" / "learning.md").read_text("utf-8")
    runs = json.loads((root / "learning" / "importance.json").read_text("utf-8")).values()
    assert runs and all(run.pop("repeatable") and run.pop("mean_return") > 0.98 for run in runs)
    for pattern in next(iter(runs)):
        cells = ("{:.2f} ± {:.2f}".format(*run[pattern]) for run in runs)
        assert f"| `{pattern}` | {' | '.join(cells)} |" in page
