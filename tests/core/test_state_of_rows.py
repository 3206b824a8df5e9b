"""A row's state and reading at last steps, after errors, and when it is read off its turn."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.utils import parallel_to_aec

from sensorgym import sensors as s
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.wrappers import SensorObservation, aec, vector
from tests.support import Counter


class OneNumber(s.BatchSensor):
    def spec(self):
        return s.ObservationSpec(1)


class CountsUntilThePathFails(OneNumber):
    def write_batch(self, batch, out):
        count = batch.state("count")
        count += 1
        out[:, 0] = count + (batch.read("env.boss.hp") if batch.read("obs")[0] else 0)


def test_a_last_step_keeps_a_reading_only_if_the_sensor_reads_a_path_that_is_gone():
    game = SimpleNamespace(boss=SimpleNamespace(hp=10))
    suites = [s.SensorSuite(CountsUntilThePathFails().stack(2), env=game) for _ in range(2)]
    for suite in suites:
        assert suite.reset(True).tolist() == [0, 11]
    game.boss = None
    assert suites[0].step(False, done=True).tolist() == [11, 2]
    assert suites[1].step(True, done=True).tolist() == [0, 11]
    assert suites[1].step(False).tolist() == [11, 2]  # The attempt that failed left no trace.


def test_a_path_is_read_once_at_a_last_step():
    class Game:
        reads = 0

        @property
        def damage(self):
            self.reads += 1
            return self.reads

    suite = s.SensorSuite(s.VectorSensor("env.damage", size=1), env=Game())
    assert [suite.reset(), suite.step(), suite.step(done=True)] == [1, 2, 3]


def test_an_error_in_a_partial_reset_leaves_no_state_to_another_row():
    faults = []

    class Count(OneNumber):
        def write_batch(self, batch, out):
            count = batch.state("count")
            count += 1
            out[:, 0] = faults.pop() if faults else count

    envs = vector.SensorObservation(gym.make_vec("CartPole-v1", 3, "sync"), Count())
    envs.reset(seed=0)
    faults.append(np.nan)
    with pytest.raises(ValueError, match="row 0.*must be finite"):
        envs.reset(options={"reset_mask": np.array([True, False, False])})
    envs.reset(seed=0)
    envs.step(np.zeros(3, int))
    obs, _ = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert obs.ravel().tolist() == [2, 1, 2]


def test_reading_off_turn_leaves_the_very_objects_in_a_sensors_memory():
    ball = SimpleNamespace(x=0)

    class Ball(s.Sensor):
        def spec(self):
            return s.ObservationSpec(2)

        def write(self, step, writer):
            turns = writer.memory.setdefault("turns", [])
            turns.append(None)
            writer.add([writer.memory.setdefault("ball", ball).x, len(turns)])

    env = aec.SensorObservation(parallel_to_aec(parallel_env(agents=2)), Ball())
    env.reset(seed=0)
    env.step(0)
    assert env.observe("agent_0").tolist() == [0, 2]
    ball.x = 5
    env.step(0)
    assert env.last()[0].tolist() == [5, 2]


def test_a_part_of_the_action_has_its_own_shape_at_reset():
    class Button(OneNumber):
        def write_batch(self, batch, out):
            assert batch.read("action.1").shape == (1,)
            out[:, 0] = batch.read("action.1")

    suite = s.SensorSuite(Button(), action_space=spaces.MultiBinary(2))
    assert [suite.reset(), suite.step(action=np.int8([0, 1]))] == [0, 1]


def test_a_sensor_may_change_the_flags_that_it_gets():
    class Restarts(OneNumber):
        def write_batch(self, batch, out):
            restarts = batch.began
            restarts |= batch.read("obs.0") == 3
            out[:, 0] = restarts

    env = SensorObservation(Counter(), Restarts())
    assert [env.reset()[0], *(env.step(0)[0] for _ in range(3))] == [1, 0, 1, 0]


def test_later_noise_leaves_the_draws_of_earlier_noise_as_they_are():
    noisy = s.VectorSensor(size=3).noise(1)
    readings = [s.SensorSuite(it).reset(np.zeros(3), seed=0) for it in (noisy, noisy.noise(0))]
    assert readings[0].all()
    np.testing.assert_array_equal(*readings)


def test_an_overlay_gets_whole_numbers_through_a_stack():
    drawn = []

    class Code(s.BatchSensor):
        def spec(self):
            return s.ObservationSpec(1, np.int32)

        def write_batch(self, batch, out):
            out[...] = 7

        def draw_overlay(self, overlay, values):
            drawn.append((values.dtype, values[0]))

    env = SensorObservation(Counter(render_mode="rgb_array"), Code().delay(1).stack(2))
    env.reset()
    env.render()
    assert set(drawn) == {(np.dtype(np.int32), 7)}
