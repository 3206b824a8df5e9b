import gc
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

from sensorgym.sensors import ImageSensor, LidarSensor, VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.catalog import SENSORS, SPATIAL, allow_idle_noise, combinations
from tests.support import Counter, numbers, play, traced_memory

FOOD = "sensorgym/FoodCollector-v0"
pytestmark = allow_idle_noise


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize(
    "name", [FOOD, "CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"]
)
def test_gymnasiums_checker_passes(name, flatten):
    own = [VectorSensor().noise(0.1).stack(2), VectorSensor("action"), VectorSensor("reward")]
    env = SensorObservation(gym.make(name), None if name == FOOD else own, flatten=flatten)
    assert check_env(env, skip_render_check=flatten) is None


def test_the_form_of_the_observation_follows_the_form_of_sensors():
    parts = [VectorSensor(), ImageSensor(width=1, height=1, grayscale=True)]

    def wrap(sensors, **options):
        return SensorObservation(Counter(render_mode="rgb_array"), sensors, **options)

    assert wrap(parts[0]).observation_space == spaces.Box(1, 1000, (1,))
    assert list(wrap(parts).observation_space) == ["image", "state"]
    flat = wrap(parts, flatten=True)
    obs = flat.reset()[0]
    assert obs.tolist() == [1, np.float32(1 / 255)]
    assert flat.observation_space.high.tolist() == [1000, 1]
    assert flat.explain(obs) == {"state.0": 1, "image.gray": [[obs[1]]]}
    with pytest.raises(ValueError, match=r"2 values flattened, found shape \(3,\)"):
        flat.explain(np.zeros(3))


def test_describe_and_explain():
    env = SensorObservation(
        numbers((1, 2)), [VectorSensor(low=[0, -5], labels=["x", "y"], goal=True)]
    )
    assert (
        env.describe() == "state: shape (2,), float32, -5 to 100, goal signal\n    x (0 to 100), y"
    )
    assert env.explain(env.reset()[0]) == {"state.x": 1, "state.y": 2}


def test_a_kept_observation_is_never_overwritten_and_is_the_users_own():
    env = SensorObservation(Counter(), VectorSensor().stack(2))
    first = env.reset()[0]
    env.step(0)[0][:] = 77
    assert (first.tolist(), env.step(0)[0].tolist()) == ([0, 1], [2, 3])
    assert env.observation(None).tolist() == [2, 3]


def test_one_list_serves_many_envs():
    sensor = VectorSensor().stack(2)
    first, second = (SensorObservation(Counter(), sensor) for _ in range(2))
    play(first, 3), play(second, 0)
    assert (first.step(0)[0].tolist(), second.step(0)[0].tolist()) == ([4, 5], [1, 2])


def test_reset_works_after_an_error_in_step():
    env = SensorObservation(
        numbers(1, np.nan, 2, 3), VectorSensor().normalize().stack(2), learn_statistics=True
    )
    env.reset()
    with pytest.raises(ValueError, match="finite"):
        env.step(0)
    np.testing.assert_allclose(play(env, 1), [[0, 1], [1, 1.5**0.5]], 1e-6)


def test_a_copy_made_mid_episode_goes_on_alike(clone):
    env = SensorObservation(
        gym.make(FOOD, render_mode="rgb_array"), combinations(SENSORS), learn_statistics=True
    )
    env.reset(seed=0), env.step(1), env.render()
    other = clone(env)
    actions = [1, 2, 1, 1, 3, 1]
    assert data_equivalence(*([e.step(a) for a in actions] for e in (other, env)), exact=True)


def test_an_env_is_rebuilt_from_its_spec_and_from_json():
    sensors = combinations([s for s in SENSORS if not callable(getattr(s, "read", ""))])
    env = SensorObservation(gym.make(FOOD), sensors, overlay=False, learn_statistics=True)
    for spec in (env.spec, EnvSpec.from_json(env.spec.to_json())):
        rebuilt = gym.make(spec)
        assert rebuilt.sensors == env.sensors
        assert rebuilt.specs == env.specs
    local = SensorObservation(gym.make(FOOD), VectorSensor(lambda step: step.env.speed, size=1))
    assert play(gym.make(local.spec), 0) == [[0]]


def test_an_entry_point_may_apply_the_wrapper():
    spec = EnvSpec(
        "Seven-v0", lambda: SensorObservation(gym.make(FOOD).unwrapped, LidarSensor(7, 5))
    )
    assert gym.make(gym.make(spec).spec).observation_space.shape == (7,)


def test_the_wrong_kind_of_env_is_sent_to_the_right_wrapper():
    with pytest.raises(TypeError, match=r"use sensorgym\.wrappers\.vector\.SensorObservation"):
        SensorObservation(gym.make_vec("CartPole-v1", 2), VectorSensor())


def test_memory_is_flat():
    env = SensorObservation(
        gym.make(FOOD), combinations(SPATIAL), flatten=True, learn_statistics=True
    )
    play(env, 5)
    with traced_memory() as memory:
        sizes = []
        for _ in range(4):
            for step in range(150):
                env.step(1) if step % 50 else env.reset()
            gc.collect()
            sys._clear_type_cache()  # It holds on to a bounded number of attribute names.
            sizes.append(memory()[0])
    assert np.diff(sizes).min() < 2000  # A leak grows each time; a resized table does not.


def run(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_importing_loads_neither_pygame_nor_an_extra():
    extras = {"pygame", "torch", "pettingzoo", "pymunk", "Box2D", "mujoco", "stable_baselines3"}
    code = (
        f"import sys, sensorgym.sensors, sensorgym.wrappers; print(sys.modules.keys() & {extras})"
    )
    assert run(code) == "set()\n"


def test_a_rebuilt_env_reads_its_own_scene():
    inner = gym.make(FOOD)
    env = SensorObservation(inner, LidarSensor(4, 20), scene=inner.unwrapped.scene)
    assert gym.make(env.spec).reset(seed=1)[0].tolist() == env.reset(seed=1)[0].tolist()
