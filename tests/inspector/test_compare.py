"""compare, on logs whose errors are made by hand."""

import re

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from sensorgym.deploy import Agent, export
from sensorgym.inspector import compare
from sensorgym.inspector.reports.bars import BLUE, ORANGE
from sensorgym.sensors import LidarSensor, ObservationSpec, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation

pytestmark = pytest.mark.filterwarnings("error")
SPEC = ObservationSpec.vector(3, labels=["hip", "knee", "toe"])
TIME = np.arange(600)[:, None]
MOVES = np.sin(TIME * [0.11, 0.23, 0.05]) + 0.5 * np.sin(TIME * [0.37, 0.07, 0.29])


def logged(values, bias=0, noise=0, lag=0, seed=0):
    late = values[np.clip(np.arange(len(values)) - lag, 0, len(values) - 1)]
    return late + np.random.default_rng(seed).normal(bias, noise, values.shape)


@pytest.mark.parametrize("lag", [0, 1, 7, 30])
@pytest.mark.parametrize("seed", range(5))
def test_it_recovers_a_known_bias_noise_and_lag(lag, seed):
    bias, noise = [0.2, 0, -0.05], [0.01, 0.1, 0.03]
    report = compare(MOVES, logged(MOVES, bias, noise, lag, seed), SPEC)
    assert [(row.name, row.lag) for row in report.rows] == [(it, lag) for it in SPEC.labels]
    np.testing.assert_allclose([row.bias for row in report.rows], bias, atol=0.015)
    np.testing.assert_allclose([row.noise for row in report.rows], noise, rtol=0.12)
    assert list(dict(report.modifiers)["bias"]["mean"]) == ["hip", "toe"] and not report.notes
    assert dict(report.modifiers).get("delay") == ({"steps": lag} if lag else None)
    assert str(report).endswith(report.code)


def test_equal_logs_need_nothing():
    report = compare(MOVES, MOVES.astype(np.float32), SPEC)
    assert report.code == "" and not report.notes and {row.lag for row in report.rows} == {0}


@pytest.mark.parametrize("still", [0 * TIME, 0.01 * TIME, 0.003 * np.sin(TIME / 9)])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_label_that_moves_too_little_takes_the_lag_of_the_others(still, noise):
    values = np.hstack([MOVES[:, :2], still])
    report = compare(values, logged(values, 0.3, noise, 4), SPEC)
    can_tell = not noise and np.diff(still[:, 0], 2).max() > 1e-9
    assert [row.lag for row in report.rows] == [4, 4, 4 if can_tell else None]
    assert ("to tell the lag: toe." in str(report)) != can_tell
    assert report.rows[2].bias == pytest.approx(0.3, abs=0.007)


def test_a_lag_is_not_given_by_chance():
    """Over moves from far below the noise to above it, what is told is nearly always right."""
    sizes = np.geomspace(0.01, 3, 300)
    values = MOVES[:200, :1] * sizes
    lags = [
        row.lag for row in compare(logged(values, 0, 0.02, seed=1), logged(values, 0, 0.1, 3)).rows
    ]
    assert set(lags) == {None, 3} and lags[:50] == [None] * 50 and lags[-50:] == [3] * 50


def test_one_early_move_is_enough():
    values = 1.0 * (TIME > 12)
    assert compare(values, logged(values, 0, 0.01, 5)).rows[0].lag == 5


@pytest.mark.parametrize(
    ("real", "note"),
    [
        (logged(MOVES, 0, 0.01, -3), "Comes earlier in the real log.*: hip, knee, toe"),
        (np.hstack([MOVES[:, :2], logged(MOVES, lag=2)[:, 2:]]), "another lag than the 0 .*: toe"),
        (logged(MOVES * [1, 1.3, 1], 0, 0.01), "modifiers do not imitate: knee. Check its units"),
    ],
)
def test_it_says_what_the_modifiers_leave_out(real, note):
    report = compare(MOVES, real, SPEC)
    assert len(report.notes) == 1 and re.search(note, report.notes[0])
    assert "delay" not in dict(report.modifiers)


def test_a_lag_beyond_the_search_is_not_given():
    values = np.cumsum(np.random.default_rng(0).normal(size=(100, 1)), axis=0)
    assert compare(values, logged(values, lag=23)).rows[0].lag is None


@pytest.mark.parametrize("spec", [SPEC, None])
def test_the_modifiers_make_the_simulation_read_like_the_robot(spec):
    real = logged(MOVES, [0.2, 0, -0.05], [0.01, 0.1, 0.03], 3)
    real[np.random.default_rng(1).random(real.shape) < [0, 0, 0.1]] = np.nan
    report, plain = compare(MOVES, real, spec), VectorSensor(size=3, labels=SPEC.labels)
    assert eval(f"plain{report.code}") == report.apply(plain)
    assert report.rows[2].missing == pytest.approx(0.1, abs=0.03)
    suite = SensorSuite(report.apply(plain))
    imitated = np.array([suite.reset(MOVES[0], seed=0), *map(suite.step, MOVES[1:])])
    is_held = np.diff(imitated, axis=0, prepend=np.nan) == 0
    again = compare(MOVES, np.where(is_held, np.nan, imitated), spec)
    for ours, theirs in zip(again.rows, report.rows, strict=True):
        assert ours.lag == theirs.lag and ours.noise == pytest.approx(theirs.noise, rel=0.12)
        assert (ours.bias, ours.missing) == pytest.approx((theirs.bias, theirs.missing), abs=0.03)


def test_the_errors_are_not_added_again_to_the_robots_own_readings(tmp_path):
    values = np.tile(MOVES[:, :1], 4)
    sensor = compare(values, logged(values, 0.5, 0.1, 2)).apply(VectorSensor())
    env = SensorObservation(gym.make("CartPole-v1"), sensor)
    export(env, None, path := tmp_path / "agent.onnx", keep_delays=False)
    assert Agent(path).reset(readings={"state": [1, 2, 0.25, 4]}).tolist() == [1, 2, 0.25, 4]


def test_rays_that_hit_nothing_do_not_dilute_the_errors():
    spec = SensorSuite(LidarSensor(3, 10), supplied=["lidar"]).specs["lidar"]
    values = np.where(MOVES > 0, 1, 0.5 + 0.1 * MOVES)
    values[:, 2] = 1
    real = logged(np.where(values == 1, np.inf, values), 0.02, 0.01, 1)
    report = compare(values, real, spec)
    assert dict(report.modifiers)["bias"]["mean"]["ahead"] == pytest.approx(0.02, rel=0.1)
    assert [row.noise for row in report.rows] == pytest.approx([0.01, 0.01, 0], rel=0.15)
    assert "always at a bound or absent, so its bias and noise are unknown: right120" in str(report)


def test_flags_get_no_amount_and_a_picture_has_a_row_for_each_channel():
    flagged = SPEC.replace(continuous=[True, True, False])
    values = np.hstack([MOVES[:, :2], MOVES[:, 2:] > 0])
    report = compare(values, logged(values, 0.1, 0.02), flagged)
    assert dict(report.modifiers)["bias"]["mean"] == pytest.approx(0.1, abs=0.003)
    pictures = np.random.default_rng(0).uniform(0.2, 0.8, (40, 20, 20, 2))
    report = compare(
        pictures, logged(pictures, [0, 0.1], 0.02, 2), ObservationSpec.visual(20, 20, 2)
    )
    assert [(round(row.bias, 2), row.lag) for row in report.rows] == [(0, 2), (0.1, 2)]


def test_the_chart_has_both_logs(tmp_path):
    real = logged(MOVES, 5)
    real[:300, 1] = np.nan
    compare(MOVES, real, SPEC.replace(labels=["a\x1b", "é", "c"])).save_chart(tmp_path / "a.png")
    pixels = np.array(Image.open(tmp_path / "a.png"), int)[80:172]
    blue, orange = (np.argwhere((abs(pixels - it) < 25).all(axis=2)) for it in (BLUE, ORANGE))
    assert orange[:, 0].max() < blue[:, 0].min() and min(len(blue), len(orange)) > 300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MOVES, MOVES[1:]), r"the same shape, found \(600, 3\) and \(599, 3\)"),
        ((MOVES[:5], MOVES[:5]), "at least 10 steps"),
        ((MOVES.T, MOVES.T, SPEC), r"simulated must have the shape \(steps, 3\)"),
        (([{"a": 1}] * 20, MOVES), "simulated must be one sensor's readings"),
        ((MOVES, MOVES * [1, np.nan, 1], SPEC), "some values of 'knee', found only NaN"),
        ((MOVES * np.nan, MOVES), "simulated must hold no NaN"),
        ((MOVES, MOVES, {"joints": SPEC}), "spec must be an ObservationSpec"),
    ],
)
def test_bad_logs(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(*arguments)


def test_lost_echoes_become_a_dropout():
    spec = SensorSuite(LidarSensor(3, 10), supplied=["lidar"]).specs["lidar"]
    values = 0.5 + 0.2 * MOVES
    real = logged(values, 0, 0.01, 2)
    real[np.random.default_rng(1).random(real.shape) < 0.2] = np.inf
    report = compare(values, real, spec)
    assert not report.notes and report.modifiers == (
        ("noise", {"std": pytest.approx(0.01, rel=0.06)}),
        ("dropout", {"p": pytest.approx(0.2, abs=0.02), "fill": 1}),
        ("delay", {"steps": 2}),
    )


def test_several_episodes_as_a_list_or_joined():
    episodes = [0.3 * MOVES[60 * i :][:50] + (-1) ** i * 3 for i in range(10)]
    real = [logged(it, 0, 0.01, 2, seed) for seed, it in enumerate(episodes)]
    listed, joined = (
        compare(episodes, real, SPEC),
        compare(np.vstack(episodes), np.vstack(real), SPEC),
    )
    for report in listed, joined:
        noise = ("noise", {"std": pytest.approx(0.01, rel=0.06)})
        assert report.modifiers == (noise, ("delay", {"steps": 2})) and report.steps == 500
    assert not listed.notes and "Look for glitches, or for resets" in joined.notes[0]


def test_glitches_and_an_angle_that_wraps_around_are_left_out():
    def wrapped(angles):
        return (angles + np.pi) % (2 * np.pi) - np.pi

    real = wrapped(logged(3 * MOVES, 0.05, 0.01, 2))
    real[100, 0] = 50
    report = compare(wrapped(3 * MOVES), real, SPEC)
    for row in report.rows:
        assert (row.bias, row.noise, row.lag) == pytest.approx((0.05, 0.01, 2), rel=0.1)
    assert len(report.notes) == 1 and report.notes[0].startswith("Is far off in a few steps")


def test_a_lag_between_two_steps_is_rounded_up():
    report = compare(
        MOVES, logged((logged(MOVES, lag=1) + logged(MOVES, lag=2)) / 2, 0, 0.01), SPEC
    )
    assert report.notes == ("Is between 1 and 2 steps late: hip, knee, toe.",)
    assert report.modifiers == (
        ("noise", {"std": pytest.approx(0.01, rel=0.06)}),
        ("delay", {"steps": 2}),
    )


def test_a_wrong_gain_shows_even_if_the_values_jump_at_every_step():
    values = np.random.default_rng(5).normal(size=(300, 3))
    assert "do not imitate: knee." in str(compare(values, logged(values * [1, 2, 1], 0, 0.1), SPEC))


@pytest.mark.parametrize("share", [0.01, 0.2, 1])
def test_a_flag_that_differs_is_named(share):
    flags = (MOVES > 0) * 1.0
    real = np.where(np.random.default_rng(0).random(flags.shape) < [0, share, 0], 1 - flags, flags)
    report = compare(flags, real, SPEC.replace(low=0, high=1, continuous=False))
    assert "which no modifier imitates: knee." in str(report) and not report.code
