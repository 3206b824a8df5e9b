"""`SyncStatistics` in real training, against NumPy over every reading that the envs gave."""

import multiprocessing

import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from sensorgym import NoMatchWarning
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.wrappers.test_statistics import assert_describes

pytest.importorskip("stable_baselines3")

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from sensorgym.wrappers.sb3 import SB3VecEnv, SyncStatistics

SENSOR = VectorSensor().normalize()
START = "fork" if "fork" in multiprocessing.get_all_start_methods() else None  # It imports nothing.


class Log(gym.ObservationWrapper):
    def __init__(self):
        super().__init__(gym.make("CartPole-v1", max_episode_steps=12))
        self.seen = []

    def observation(self, observation):
        self.seen.append(observation)
        return observation


def make(sensor=SENSOR, **options):
    learns = "statistics" not in options
    return Monitor(SensorObservation(Log(), sensor, learn_statistics=learns, **options))


def batch(count):
    envs = SyncVectorEnv([Log] * count, autoreset_mode=AutoresetMode.DISABLED)
    wrapped = vector.SensorObservation(
        envs, SENSOR, autoreset_mode=AutoresetMode.SAME_STEP, learn_statistics=True
    )
    return VecMonitor(SB3VecEnv(wrapped))


KINDS = {
    "dummy": lambda count: DummyVecEnv([make] * count),
    "subproc": lambda count: SubprocVecEnv([make] * count, START),
    "batch": batch,
}


def seen(envs):
    return [obs for own in envs.get_attr("seen") for obs in own]


def ppo(envs):
    return PPO("MlpPolicy", envs, n_steps=16, batch_size=16, n_epochs=1, seed=0, device="cpu")


@pytest.mark.parametrize("kind", KINDS)
def test_workers_evaluation_and_file_get_each_reading_once(kind, tmp_path):
    envs, evaluation, path = KINDS[kind](3), KINDS[kind](1), tmp_path / "new" / "s.json"
    model = ppo(envs)
    for _ in range(2):  # A second run goes on from the first.
        evaluate = EvalCallback(evaluation, n_eval_episodes=1, eval_freq=20, verbose=0)
        model.learn(3 * 32, [SyncStatistics(evaluation, path), evaluate])
    assert seen(evaluation)
    workers, (frozen,) = envs.get_attr("statistics"), evaluation.get_attr("statistics")
    for statistics in (*workers, frozen, make(statistics=path).env.statistics):
        assert_describes(statistics, seen(envs))
    assert frozen.frozen
    assert not any(own.frozen for own in workers)
    envs.close(), evaluation.close()


@pytest.mark.parametrize("frozen", [False, True])
def test_training_goes_on_from_a_checkpoint(frozen, tmp_path):
    first, envs, evaluation = make(), KINDS["dummy"](2), make()
    for seed in range(30):
        first.reset(seed=seed)
    torch.save({"statistics": first.env.statistics.state_dict()}, tmp_path / "c.pt")
    envs.env_method("load_statistics", torch.load(tmp_path / "c.pt")["statistics"], frozen=frozen)
    DQN("MlpPolicy", envs, buffer_size=99, device="cpu").learn(40, SyncStatistics(evaluation))
    expected = first.get_wrapper_attr("seen") + ([] if frozen else seen(envs))
    for statistics in (*envs.get_attr("statistics"), evaluation.env.statistics):
        assert_describes(statistics, expected)


@pytest.mark.parametrize("kind", ["dummy", "batch"])
def test_resuming_without_the_statistics_does_not_overwrite_them(kind, tmp_path):
    first, second, path = KINDS[kind](2), KINDS[kind](2), tmp_path / "s.json"
    ppo(first).learn(32, SyncStatistics(path=path)).save(tmp_path / "model")
    model, saved = PPO.load(tmp_path / "model", second), path.read_text()
    with pytest.raises(ValueError, match="has been trained, but the envs' statistics are new"):
        model.learn(32, SyncStatistics(path=path))
    assert path.read_text() == saved
    with pytest.raises(ValueError, match="To resume, first call"):
        model.learn(0, SyncStatistics())
    second.env_method("load_statistics", path, frozen=False)
    skipped = {id(obs) for obs in seen(second)}
    model.learn(32, SyncStatistics(path=path))
    later = [obs for obs in seen(second) if id(obs) not in skipped]
    assert_describes(make(statistics=path).env.statistics, seen(first) + later)


def test_as_the_child_of_an_event_it_saves_at_that_event(tmp_path):
    envs, evaluation = KINDS["dummy"](2), KINDS["dummy"](1)
    best = SyncStatistics(path=tmp_path / "best.json")
    evaluate = EvalCallback(evaluation, best, n_eval_episodes=1, eval_freq=20, verbose=0)
    ppo(envs).learn(64, [SyncStatistics(evaluation), evaluate])
    count = make(statistics=tmp_path / "best.json").env.statistics["state"].count[0]
    assert 2 * 21 <= count < len(seen(envs)) - 2 * 11


def test_set_attr_works_or_raises():
    trained = make().env
    readings = [trained.env.reset(seed=seed)[0] for seed in range(9)]
    for seed in range(9):
        trained.reset(seed=seed)
    trained.statistics.frozen = True
    outermost = SubprocVecEnv([lambda: make().env], START)
    for envs in (outermost, batch(2)):
        envs.set_attr("statistics", trained.statistics)
        envs.reset()
        assert_describes(envs.get_attr("statistics")[0], readings)
        envs.close()
    adapter = batch(2).venv
    adapter.statistics = trained.statistics
    assert_describes(adapter.env.statistics, readings)
    monitored = KINDS["dummy"](1)
    monitored.set_attr("statistics", trained.statistics)
    with pytest.raises(RuntimeError, match=r"outer wrapper Monitor.*env_method\('load_statistics'"):
        monitored.reset()


def test_wrong_envs_are_refused_before_training():
    envs, other = KINDS["dummy"](1), VectorSensor(indices=[0]).normalize()
    for wrong in (gym.make("CartPole-v1"), DummyVecEnv([Log]), "s.json"):
        with pytest.raises(TypeError, match="eval_env must be wrapped in SensorObservation"):
            SyncStatistics(wrong)
    with pytest.raises(TypeError, match="training env must be wrapped"):
        ppo(Log()).learn(1, SyncStatistics())
    for same in (envs, envs.envs[0]):
        with pytest.raises(ValueError, match="an env of its own"):
            ppo(envs).learn(1, SyncStatistics(same))
    evaluation = SubprocVecEnv([lambda: make(other)], START)
    with pytest.raises(ValueError, match=r"'state' has shape \[1\], found \[4\]"):
        ppo(envs).learn(1, SyncStatistics(evaluation))
    evaluation.close()
    with pytest.warns(NoMatchWarning, match="does nothing"):
        ppo(make(VectorSensor())).learn(1, SyncStatistics())
