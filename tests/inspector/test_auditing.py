import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym._base.warnings import ClippingWarning, SensorWarning
from sensorgym.inspector import audit
from sensorgym.sensors import LidarSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.support import Playback, scene_with_observer

pytestmark = pytest.mark.filterwarnings("ignore:.*without a warning")
LABELS = ["fine", "dead", "huge", "tiny", "twin", "over"]
FAULTS = {
    ("dead", "constant"),
    ("huge", "scale"),
    ("tiny", "scale"),
    ("twin", "repeat"),
    ("over", "clipped"),
}


def faulty(modify=lambda sensor: sensor):
    a, b, c, d = np.random.default_rng(0).random((4, 41))
    d[[3, 7, 8]] = 5
    rows = np.stack([a, 0 * a + 0.5, 500 * b, c / 1000, a, d], axis=1).astype(np.float32)
    sensor = s.VectorSensor(labels=LABELS, low=0, high=[1, 1, 500, 1, 1, 1])
    return SensorObservation(Playback(spaces.Box(0, 500, (6,)), rows), modify(sensor))


def found(env, **options):
    report = audit(env, episodes=1, max_steps=40, **options)
    return {(finding.label, finding.kind) for finding in report.findings}


def test_each_planted_fault_and_no_other():
    report = audit(faulty(), episodes=1, max_steps=40)
    details = {finding.label: finding.detail for finding in report.findings}
    assert {(finding.label, finding.kind) for finding in report.findings} == FAULTS
    assert details["dead"] == "always 0.5"
    assert details["over"] == "3 values outside 0 to 1"
    assert details["twin"] == "equal to state.fine"
    assert report.steps == 40
    assert "twin: equal to state.fine" in str(report)


def test_modifiers_hide_nothing_and_normalising_cures_the_scale():
    assert found(faulty(lambda it: it.noise(0.1).stack(3))) == FAULTS
    assert found(faulty(s.Sensor.normalize)) == {f for f in FAULTS if f[1] != "scale"}
    joined = found(faulty(lambda it: s.ConcatSensor([it])))
    assert joined == {(f"state.{label}", kind) for label, kind in FAULTS}


@pytest.mark.parametrize(
    "sensor",
    [
        s.RayPerceptionSensor(["far", "near"], 5),
        s.GridSensor(["far", "near"], 7, 7, 1),
        s.GridSensor(["far", "near"], 7, 7, 1, encoding="index"),
        s.NearestSensor(["far", "near"], 2, 5),
        s.FirstPersonSensor(5, output="tags", tags=["far", "near"], channels_first=True),
    ],
)
def test_a_tag_out_of_reach(sensor):
    scene, _ = scene_with_observer()
    scene.add_circle((2, 0), 0.5, tag="near")
    scene.add_circle((50, 0), 0.5, tag="far")
    env = SensorObservation(Playback(spaces.Discrete(1), [0], scene=scene), sensor)
    assert {label for label, kind in found(env) if kind == "unseen"} == {"far"}


def test_entities_count_only_while_present():
    def things(step):
        return [(7, step.obs / 10)] * step.obs

    env = SensorObservation(Playback(spaces.Discrete(4), range(4)), s.BufferSensor(things, 2, 2))
    assert found(env) == {("0", "constant"), ("present", "clipped")}


def test_time_goes_to_its_sensor_and_leaves_no_trace(monkeypatch):
    clock = [0.0]

    def slow(step):
        clock[0] += 0.25
        return 0

    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    env = SensorObservation(
        gym.make("CartPole-v1"), [s.VectorSensor(), s.VectorSensor(slow, size=1)]
    )
    assert audit(env, episodes=1).seconds == {"state": 0, "vector": 0.25}
    assert not any("update" in vars(stage) for stage in env._suite.stages)


def test_a_policy_gets_the_observations_of_the_env_as_given():
    seen = []
    audit(gym.make("CartPole-v1"), lambda obs: seen.append(obs) or 0, episodes=1, seed=3)
    assert np.array_equal(seen[0], gym.make("CartPole-v1").reset(seed=3)[0])


def test_bad_arguments():
    with pytest.raises(ValueError, match="CartPole-v1 has no expert"):
        audit(gym.make("CartPole-v1"), "expert")
    with pytest.raises(ValueError, match="closest is 'random'"):
        audit(gym.make("CartPole-v1"), "radnom")
    with pytest.raises(TypeError, match="single Gymnasium env"):
        audit(gym.make_vec("CartPole-v1", 2))


def test_it_needs_no_pygame():
    code = (
        "import sys, gymnasium as gym; from sensorgym.inspector import audit;"
        "audit(gym.make('CartPole-v1'), episodes=1); print('pygame' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_advice_fits_the_kind_of_env():
    batch = vector.SensorObservation(gym.make_vec("CartPole-v1", 2), s.VectorSensor())
    with pytest.raises(TypeError, match=r"found a vector env\. Pass one env"):
        audit(batch)
    with pytest.raises(TypeError, match=r"found 'CartPole-v1'\. Make one"):
        audit("CartPole-v1")


@pytest.mark.parametrize(
    "sensor",
    [
        s.VectorSensor(lambda step: step.obs, size=1, low=0, high=1),
        s.BufferSensor(lambda step: [(1,)] * step.obs, 1, 1),
    ],
)
def test_what_was_clipped_before_the_audit_is_not_reported(sensor):
    env = SensorObservation(Playback(spaces.Discrete(4), [3] + [0, 1] * 30), sensor)
    with pytest.warns(SensorWarning):
        env.reset()
    assert "clipped" not in {kind for _, kind in found(env)}
    assert "clipped" in {kind for _, kind in found(env)}  # The 3 comes round again.


def test_labels_that_are_clipped_in_turn_give_one_warning_and_a_finding_each():
    rows = 5 * np.eye(40, dtype=np.float32)
    env = SensorObservation(Playback(spaces.Box(0, 5, (40,)), rows), s.VectorSensor(low=0, high=1))
    with pytest.warns(ClippingWarning) as caught:
        clipped = [label for label, kind in found(env) if kind == "clipped"]
    assert (len(caught), len(clipped)) == (1, 40)


def test_control_characters_in_names_are_escaped_in_the_text():
    rows = np.arange(20, dtype=np.float32).repeat(2).reshape(20, 2) / 20
    sensor = s.VectorSensor(labels=["a\nb", "c\x07é"], name="x\x1b[2J")
    report = audit(SensorObservation(Playback(spaces.Box(0, 1, (2,)), rows), sensor), episodes=1)
    assert str(report).splitlines()[1].startswith(r"x\x1b[2J: ")
    assert str(report).splitlines()[3] == r"    c\x07é: equal to x\x1b[2J.a\nb"
    assert report.findings[0].label == "c\x07é"


def test_a_query_that_is_refused_names_its_sensor():
    env = SensorObservation(gym.make("sensorgym/Asteroids-v0"), LidarSensor(4, 1e6))
    with pytest.raises(ValueError, match=r"LidarSensor 'lidar': .*100,000 copies"):
        audit(env)
