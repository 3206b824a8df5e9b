"""What 0.2.0 stored still opens, and gives the readings that it gave then."""

import pickle
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from sensorgym.files import check_layout, load_sensors, save_layout
from sensorgym.mlagents import read_demo
from sensorgym.sensors import SensorSuite
from tests.compatibility import samples_0_2 as samples
from tests.compatibility import upgraded
from tests.compatibility.samples import actions, play

RELEASE = Path(__file__).parent / "v0_2_0"


def unpickled(name):
    return pickle.loads((RELEASE / f"{name}.pickle").read_bytes())


def rebuilt(name):
    return gym.make(EnvSpec.from_json((RELEASE / f"{name}.json").read_text()))


def assert_released(name, found):
    with np.load(RELEASE / f"{name}.npz") as released:
        assert found.keys() == released.keys()
        for key, values in found.items():
            np.testing.assert_allclose(values, released[key], 1e-5, 1e-6, err_msg=key, strict=True)


def test_a_sensor_file():
    expected = samples.SENSORS + samples.OF_OTHER_WORLDS, samples.ADAPTERS[0]
    assert load_sensors(RELEASE / "sensors.toml") == expected


def test_layouts():
    check_layout(RELEASE / "layout.json", samples.food())
    check_layout(RELEASE / "team_layout.json", samples.team())
    with pytest.raises(ValueError, match="does not match"):
        check_layout(RELEASE / "team_layout.json", samples.food())


@pytest.mark.parametrize("pickled", [False, True])
def test_statistics(pickled):
    source = unpickled("statistics") if pickled else RELEASE / "statistics.json"
    assert_released("readings", samples.readings(samples.food(statistics=source)))


def test_the_statistics_of_a_team_and_its_state():
    team = samples.team(statistics=RELEASE / "team_statistics.json")
    assert_released("team_readings", samples.team_readings(team))


def test_an_env_spec_with_statistics():
    assert_released("readings", samples.readings(rebuilt("env_spec")))


def test_an_env_spec_without_statistics():
    env = rebuilt("learning_env_spec")
    env.statistics.frozen = False
    assert_released("learning_readings", samples.readings(env))


@pytest.mark.parametrize("name", ["recording", "rescaled", "pickle"])
def test_a_recording(name):
    demo = unpickled("demonstration") if name == "pickle" else read_demo(RELEASE / f"{name}.demo")
    env = samples.pendulum()
    seen = [obs["state"] for obs in play(env, 8)[:-1]]  # The last reset led to no step.
    np.testing.assert_allclose(demo.observations[0], seen, 1e-6)
    taken = np.concatenate([episode.actions for episode in demo.episodes()])
    bound = 2 if name == "rescaled" else 1  # Pendulum's torque runs from -2 to 2.
    np.testing.assert_allclose(taken * bound, actions(env.action_space, 8), 1e-5)


def test_pickled_descriptions():
    assert unpickled("sensors") == samples.SENSORS + samples.OF_OTHER_WORLDS
    assert unpickled("adapters") == samples.ADAPTERS
    assert unpickled("specs") == samples.food().specs
    assert unpickled("report") == samples.REPORT


def test_a_saved_model():
    sb3 = pytest.importorskip("stable_baselines3")
    env = samples.food(statistics=RELEASE / "statistics.json")
    model = sb3.PPO.load(RELEASE / "model.zip", env, device="cpu")
    expected = np.load(RELEASE / "model_values.npy")
    np.testing.assert_allclose(samples.model_values(model, env), expected, 1e-4, 1e-6)


@pytest.mark.parametrize("program", upgraded.PROGRAMS)
def test_a_layout_passes_after_the_upgrade_steps_that_keep_its_readings(program):
    check_layout(RELEASE / f"{program.__name__}_layout.json", program(True))


def test_those_steps_count_as_changes_for_a_layout_of_today(tmp_path):
    save_layout(tmp_path / "layout.json", upgraded.trigger(False))
    with pytest.raises(ValueError, match="scene.tags"):
        check_layout(tmp_path / "layout.json", upgraded.trigger(True))


def test_other_changes_to_an_earlier_layout_are_still_found():
    sensors = [*upgraded.values(True).sensors]
    sensors[0], sensors[-1] = replace(sensors[0], low=0), replace(sensors[-1], source_range=(0, 9))
    with pytest.raises(ValueError, match="(?s)'box': low was.*source_range was the default"):
        check_layout(RELEASE / "values_layout.json", SensorSuite(sensors, upgraded.SPACE))
