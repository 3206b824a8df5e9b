import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import ParallelEnv
from pettingzoo.butterfly.knights_archers_zombies import knights_archers_zombies
from pettingzoo.test import parallel_api_test, parallel_seed_test

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, VectorSensor
from sensorgym.wrappers.parallel import SensorObservation
from tests.catalog import PORTABLE, SENSORS, allow_idle_noise, combinations
from tests.sensors.test_observables import Child, Moody
from tests.support import scene_with_observer

pytestmark = allow_idle_noise


class Shifts(ParallelEnv):
    """Each agent observes the time, and is there from and until the times of its shifts."""

    metadata = {"name": "shifts"}
    possible_agents = ["early", "late"]
    shifts = {"early": [(1, 3), (5, 9)], "late": [(3, 9)]}
    spaces = {"obs": spaces.Box(0, 9, (1,)), "action": spaces.Discrete(2)}

    def observation_space(self, agent):
        return self.spaces["obs"]

    def action_space(self, agent):
        return self.spaces["action"]

    def reset(self, seed=None, options=None):
        self.time = 0
        return self.step({})[::4]

    def step(self, actions):
        self.time += 1
        ends = {
            a: end
            for a, own in self.shifts.items()
            for start, end in own
            if start <= self.time <= end
        }
        over = {agent: end == self.time for agent, end in ends.items()}
        self.agents = [agent for agent in ends if not over[agent]]
        self.bodies = dict.fromkeys(self.agents, self.time)
        obs = {agent: np.float32([self.time]) for agent in ends}
        return (
            obs,
            dict.fromkeys(ends, 1.0),
            over,
            dict.fromkeys(ends, False),
            {a: {} for a in ends},
        )


def episode(env, steps):
    seen = [
        env.reset(seed=0)[0],
        *(env.step(dict.fromkeys(env.agents, 1))[0] for _ in range(steps)),
    ]
    return [{agent: obs.tolist() for agent, obs in step.items()} for step in seen]


def test_each_agent_has_its_own_history_from_when_it_joins():
    env = SensorObservation(
        Shifts(), [VectorSensor().stack(2), VectorSensor("reward")], flatten=True
    )
    for _ in range(2):
        assert episode(env, 4) == [
            {"early": [0, 1, 0]},
            {"early": [1, 2, 1]},
            {"early": [2, 3, 1], "late": [0, 3, 0]},
            {"late": [3, 4, 1]},
            {"early": [0, 5, 0], "late": [4, 5, 1]},
        ]


def test_an_agent_whose_source_is_gone_at_its_last_step_keeps_its_reading():
    sensors = [VectorSensor("env.bodies.{agent}", size=1), VectorSensor()]
    env = SensorObservation(Shifts(), sensors, flatten=True)
    assert episode(env, 2)[2] == {"early": [2, 3], "late": [3, 3]}


def test_a_list_for_each_agent():
    env = SensorObservation(Shifts(), {"early": VectorSensor(), "late": VectorSensor("action")})
    assert episode(env, 3)[2:] == [{"early": [3], "late": [0, 0]}, {"late": [0, 1]}]
    assert env.observation_space("late") is env.observation_space("late")
    assert list(env.specs["late"]) == ["last_action"]
    assert env.explain({"early": np.float32([4])}) == {"early": {"state.0": 4}}


def test_noise_differs_between_agents_and_follows_the_seed():
    env = SensorObservation(Shifts(), VectorSensor().noise(0.1))
    first = episode(env, 5)
    assert first == episode(env, 5)
    assert first[4]["early"] != first[4]["late"]
    assert env.reset()[0]["early"].tolist() != first[0]["early"]  # The seed is not used again.


def test_agents_share_statistics():
    env = SensorObservation(Shifts(), VectorSensor().normalize(), learn_statistics=True)
    history = np.array([1, 2, 3, 3, 4])
    assert episode(env, 3)[3]["late"] == pytest.approx([(4 - history.mean()) / history.std()])
    env.statistics.frozen = True
    assert episode(env, 0)[0]["early"] == pytest.approx([(1 - history.mean()) / history.std()])


def test_observers_see_each_other():
    inner = Shifts()
    inner.scene = type(scene_with_observer()[0])()
    for agent, x, angle in (("early", 0, 0), ("late", 5, np.pi)):
        body = inner.scene.add_circle((x, 0), 1 + x / 5, tag="agent")
        body.angle = angle
        inner.scene.add_observer(body, agent=agent)
    env = SensorObservation(inner, RayPerceptionSensor(["agent"], 8, rays_per_direction=0))
    assert episode(env, 2)[2] == {"early": [1, 0, 0.375], "late": [1, 0, 0.5]}


def zombies():
    return SensorObservation(
        knights_archers_zombies.parallel_env(max_cycles=60),
        [VectorSensor().stack(2), VectorSensor("action")],
    )


def everything():
    own = [sensor for sensor in SENSORS[len(PORTABLE) :] if not hasattr(sensor, "read")]
    return SensorObservation(
        parallel_env(max_episode_steps=12),
        combinations(PORTABLE + own),
        flatten=True,
        learn_statistics=True,
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "make", [lambda: SensorObservation(parallel_env(max_episode_steps=30)), everything, zombies]
)
def test_pettingzoos_tests_pass_and_observations_are_in_their_spaces(make):
    parallel_api_test(make(), 60)
    parallel_seed_test(make, 20)
    env = make()
    seen = [env.reset(seed=0)[0]]
    while env.agents:
        seen.append(env.step({agent: env.action_space(agent).sample() for agent in env.agents})[0])
    assert all(obs in env.observation_space(agent) for step in seen for agent, obs in step.items())


def test_a_copy_goes_on_alike(clone):
    env = SensorObservation(parallel_env())
    env.reset(seed=0)
    actions = dict.fromkeys(env.agents, 1)
    assert data_equivalence(clone(env).step(actions), env.step(actions), exact=True)


def test_errors_name_the_agent():
    with pytest.raises(ValueError, match="no agent 'erly'.*closest is 'early'"):
        SensorObservation(Shifts(), {"erly": VectorSensor(), "late": VectorSensor()})
    with pytest.raises(ValueError, match="entry for agent 'late'"):
        SensorObservation(Shifts(), {"early": VectorSensor()})
    nan = VectorSensor(lambda step: np.nan if step.agent == "late" else 0, size=1)
    with pytest.raises(ValueError, match="'vector' for agent 'late'.*finite"):
        episode(SensorObservation(Shifts(), nan), 3)
    inner = Shifts()
    inner.scene = scene_with_observer()[0]
    with pytest.raises(ValueError, match=r"add_observer\(shape, agent='early'\)"):
        SensorObservation(inner, RayPerceptionSensor([], 8)).reset()


def test_agents_of_different_classes_lose_no_member():
    inner = Shifts()
    inner.units = {"early": Moody(), "late": Child()}
    with pytest.raises(ValueError, match="same members.*Moody, Child"):
        SensorObservation(inner, ObservableSensor("env.units.{agent}"))
