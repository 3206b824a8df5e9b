"""What 0.1.0 stored still opens, and its seeded readings are unchanged but for their noise."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence

from sensorgym.files import check_layout, load_sensors
from sensorgym.mlagents import read_demo
from tests.compatibility import samples

RELEASE = Path(__file__).parent / "v0_1_0"


def unpickled(name):
    return pickle.loads((RELEASE / f"{name}.pickle").read_bytes())


def assert_released(run, found):
    with np.load(RELEASE / "readings.npz") as released:
        expected = {key: released[key] for key in released if key.startswith(f"{run}/")}
    assert found.keys() == expected.keys()
    for key, values in expected.items():  # Another machine's sine may differ in its last bit.
        noisy, std = noise_in(key)
        errors = (found[key] - values.astype(float))[..., noisy]
        assert abs(errors).max(initial=0) <= 5 * 2**0.5 * std, key  # Both have their own noise.
        clean = [np.delete(it, noisy, axis=-1) for it in (found[key], values)]
        np.testing.assert_allclose(*clean, 1e-6, 1e-7, err_msg=key, strict=True)


def noise_in(key):
    """Which elements of a stored reading have noise, and how much."""
    if key == "flat/all":
        return samples.food().slices["noisy"], 0.12
    if key.endswith("noisy"):
        return slice(None), 0.12
    return (slice(None), 0.01) if key.startswith("Racer") and "lidar" in key else (slice(0), 0)


@pytest.mark.parametrize("run", samples.RUNS)
def test_seeded_readings_are_unchanged(run):
    assert_released(run, samples.readings(run))


def test_a_sensor_file():
    expected = samples.SENSORS + samples.FROM_ARRAYS, samples.ADAPTERS[0]
    assert load_sensors(RELEASE / "sensors.toml") == expected


def test_a_layout():
    check_layout(RELEASE / "layout.json", samples.food())
    with pytest.raises(ValueError, match="order of the sensors"):
        check_layout(RELEASE / "layout.json", samples.food(samples.SENSORS[::-1]))


@pytest.mark.parametrize("pickled", [False, True])
def test_statistics(pickled):
    trained, loaded = samples.food(), samples.food()
    samples.play(trained)
    loaded.statistics.load(unpickled("statistics") if pickled else RELEASE / "statistics.json")
    trained.statistics.frozen = loaded.statistics.frozen = True
    assert data_equivalence(loaded.reset(seed=1)[0], trained.reset(seed=1)[0])
    assert not data_equivalence(loaded.reset(seed=1)[0], samples.food().reset(seed=1)[0])


@pytest.mark.parametrize("pickled", [False, True])
def test_a_recording(pickled, tmp_path):
    seen = samples.recorded(tmp_path / "new.demo")[:-1]  # The last reset led to no step.
    demo = unpickled("demonstration") if pickled else read_demo(RELEASE / "recording.demo")
    for name, array in zip(demo.specs, demo.observations, strict=True):
        np.testing.assert_allclose(array, [obs[name] for obs in seen], 1e-6)
    taken = np.concatenate([episode.actions for episode in demo.episodes()])
    assert taken.tolist() == samples.actions(demo.action_space, 8).tolist()


def test_an_env_spec():
    env = gym.make(EnvSpec.from_json((RELEASE / "env_spec.json").read_text()))
    env.statistics.frozen = False
    seen = samples.play(env)
    assert_released("sensors", {f"sensors/{k}": np.array([o[k] for o in seen]) for k in seen[0]})


def test_the_spec_of_an_env_that_wraps_itself():
    env = gym.make(EnvSpec.from_json((RELEASE / "wraps_itself.json").read_text()))
    assert env.reset(seed=0)[0].shape == (8,)


def test_pickled_descriptions():
    assert unpickled("sensors") == samples.SENSORS + samples.FROM_ARRAYS
    assert unpickled("adapters") == samples.ADAPTERS
    assert unpickled("specs") == samples.food().specs
    assert unpickled("report") == samples.REPORT
    seen = samples.play(samples.food(unpickled("sensors")[: len(samples.SENSORS)]))
    assert_released("sensors", {f"sensors/{k}": np.array([o[k] for o in seen]) for k in seen[0]})


def test_a_saved_model():
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO.load(RELEASE / "model.zip", samples.model_env(), device="cpu")
    expected = np.load(RELEASE / "model_values.npy")
    np.testing.assert_allclose(samples.model_values(model), expected, 1e-4, 1e-6)


@pytest.mark.parametrize("name", ["base.Sensor", "writer.ObservationWriter", "suite.SensorSuite"])
def test_the_classes_that_a_pickled_subclass_names(name):
    module, cls = name.split(".")
    assert pickle.loads(f"csensorgym.sensors.{module}\n{cls}\n.".encode()) is getattr(
        samples.s, cls
    )
