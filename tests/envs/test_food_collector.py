import gymnasium as gym
import numpy as np
import pytest

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.sensors import NearestSensor, ObservableSensor, RayPerceptionSensor
from sensorgym.wrappers import SensorObservation, parallel

FOOD = "sensorgym/FoodCollector-v0"


def test_the_default_sensors():
    rays = RayPerceptionSensor(tags=["food", "poison", "wall"], length=20).stack(3)
    assert SensorObservation(gym.make(FOOD)).sensors == (rays, ObservableSensor())


def test_a_reward_comes_with_a_meal_of_what_was_next_to_the_agent():
    env = SensorObservation(
        gym.make(FOOD), [NearestSensor(["food", "poison"], 1, 10), ObservableSensor()]
    )
    env.action_space.seed(0)
    before, meals = env.explain(env.reset(seed=0)[0]), []
    for _ in range(3000):
        obs, reward, _, _, info = env.step(env.action_space.sample() or 1)
        after = env.explain(obs)
        if reward:
            meals.append("food" if reward > 0 else "poison")
            assert after[f"observables.last_meal={meals[-1].upper()}"] == 1
            assert 10 * np.hypot(before["nearest.ahead"], before["nearest.left"]) < 1.1 + 0.5
        assert 10 * np.hypot(after["nearest.ahead"], after["nearest.left"]) >= 1.1 - 1e-5
        before = after
    assert info == {"food": meals.count("food"), "poison": meals.count("poison")}
    assert min(info.values()) > 0


@pytest.mark.parametrize("action", [4, -1, 1.5, [1, 1], None])
def test_a_bad_action_is_refused(action):
    env = gym.make(FOOD).unwrapped
    env.reset()
    with pytest.raises(ValueError, match=r"expected an action.*Discrete\(4\)"):
        env.step(action)


def test_several_agents_share_one_arena_and_never_overlap():
    env = parallel.SensorObservation(parallel_env(agents=8), NearestSensor(["agent"], 7, 30))
    env.reset(seed=0)
    gaps = []
    while env.agents:
        for rows in env.step(dict.fromkeys(env.agents, 1))[0].values():
            assert rows[:, 0].all()
            gaps.append(30 * np.hypot(*rows[0, 1:3]))
    assert 1 - 1e-5 <= min(gaps) < 1.5


def test_a_task_takes_the_actions_of_a_discrete_space_that_starts_elsewhere():
    env = gym.make(FOOD).unwrapped
    env.action_space = env.single_action_space = gym.spaces.Discrete(3, start=-1)
    env.reset()
    assert env.step(-1)[1] == 0
    with pytest.raises(ValueError, match="expected an action"):
        env.step(2)
