"""Statistics are neither lost nor mixed."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.files import check_layout, save_layout
from sensorgym.inspector import audit, importance
from sensorgym.sensors import ConcatSensor, LidarSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, aec, parallel, vector

X = VectorSensor(size=1, name="x")
NORMAL = VectorSensor().normalize()
WAYS = "learn_statistics=True.*statistics.frozen = False.*statistics="


def gathered(sensors, *values, **options):
    suite = SensorSuite(sensors, learn_statistics=True, **options)
    for value in values:
        suite.reset([value])
    return suite


def pole(sensors=NORMAL, **options):
    return SensorObservation(gym.make("CartPole-v1"), sensors, **options)


def trained(sensors=NORMAL):
    env = pole(sensors, learn_statistics=True)
    for seed in range(10):
        env.reset(seed=seed)
    return env


def tic_tac_toe(**options):
    from pettingzoo.classic.tictactoe import tictactoe

    return aec.SensorObservation(tictactoe.env(), VectorSensor().normalize(), **options)


HOLDERS = {
    "single": pole,
    "vector": lambda **it: vector.SensorObservation(gym.make_vec("CartPole-v1", 2), NORMAL, **it),
    "parallel": lambda **it: parallel.SensorObservation(parallel_env(2), NORMAL, **it),
    "state": lambda **it: parallel.SensorObservation(
        parallel_env(2),
        VectorSensor(),
        state=VectorSensor("env.foragers.agent_0.speed", size=1).normalize(),
        **it,
    ),
    "aec": tic_tac_toe,
    "suite": lambda **it: SensorSuite(VectorSensor(lambda step: 3, size=1).normalize(), **it),
}


@pytest.mark.parametrize("make", HOLDERS.values(), ids=HOLDERS)
def test_statistics_are_learnt_only_when_asked_for(make):
    def count(holder):
        return holder.statistics[next(iter(holder.statistics))].count.max()

    unasked = make()
    with pytest.raises(ValueError, match=WAYS):
        unasked.reset(seed=0)
    unasked.statistics.frozen = False
    unasked.reset(seed=0)
    learning = make(learn_statistics=True)
    learning.reset(seed=0)
    assert (first := count(learning)) == count(unasked) > 0
    frozen = make(statistics=learning.statistics)
    resumed = make(statistics=learning.statistics, learn_statistics=True)
    frozen.reset(seed=0), resumed.reset(seed=0)
    assert (count(frozen), count(resumed)) == (first, 2 * first)


def test_a_supplied_suite_without_statistics_refuses_to_start():
    suite = SensorSuite(LidarSensor(2, 5).normalize(), supplied=["lidar"])
    with pytest.raises(ValueError, match=f"'lidar'.*{WAYS}"):
        suite.reset(readings={"lidar": [0.5, 1]})


@pytest.mark.parametrize("form", ["object", "state_dict", "file"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (X, X.scale(0.05)),
        (X.scale(2), X.scale(3)),
        (X.clip(0, 1).scale(2), X.scale(2).clip(0, 1)),
        (X.map(np.tanh), X.map(np.sin)),
        (ConcatSensor([X]), ConcatSensor([X.scale(2)])),
    ],
)
def test_statistics_of_other_modifiers_are_refused(before, after, form, tmp_path):
    source = gathered(before.normalize(), 1, 2).statistics
    source.save(tmp_path / "s.json")
    source = {"object": source, "state_dict": source.state_dict(), "file": tmp_path / "s.json"}[
        form
    ]
    assert SensorSuite(before.normalize(), statistics=source).statistics.frozen
    with pytest.raises(ValueError, match=r"before \.normalize\(\)"):
        SensorSuite(after.normalize(), statistics=source)


def test_corruption_delays_the_source_and_later_modifiers_are_not_compared():
    real = X.noise(0.1).bias(0.1).dropout(0.1).delay(1).scale(2).normalize().stack(2)
    source = gathered(real, 1, 3, corruption=False).statistics
    deployed = VectorSensor("info.x", size=1).scale(2).normalize()
    assert SensorSuite(deployed, statistics=source).reset(info={"x": 4}) == pytest.approx([2])


def test_an_actor_takes_its_part_of_the_statistics_and_the_layout(tmp_path):
    actor = VectorSensor(indices=[0, 2], name="actor").normalize()
    env = trained([actor, VectorSensor(name="critic").normalize()])
    env.statistics.save(tmp_path / "s.json")
    save_layout(tmp_path / "layout.json", env)
    env.statistics.frozen = True
    alone = pole([actor], statistics=tmp_path / "s.json")
    assert np.array_equal(alone.reset(seed=3)[0]["actor"], env.reset(seed=3)[0]["actor"])
    check_layout(tmp_path / "layout.json", alone, sensors=["actor"])
    check_layout(tmp_path / "layout.json", pole(actor), sensors=["actor"])
    with pytest.raises(ValueError, match="'critic' is missing now"):
        check_layout(tmp_path / "layout.json", alone)
    other = pole([VectorSensor(indices=[2, 0], name="actor").normalize()])
    with pytest.raises(ValueError, match="'actor': indices was"):
        check_layout(tmp_path / "layout.json", other, sensors=["actor"])
    with pytest.raises(ValueError, match="found 'actr'. The closest is 'actor'"):
        check_layout(tmp_path / "layout.json", alone, sensors=["actr"])


def test_a_sensor_that_lost_its_normalize_is_refused():
    other = VectorSensor(size=1, name="y")
    source = gathered([X.normalize(), other.normalize()], 1, 2).statistics
    for sensors in X, [X, other.normalize()], VectorSensor(size=1, name="renamed"):
        with pytest.raises(ValueError, match=r"expected the normalised .* found \['x', 'y'\]"):
            SensorSuite(sensors, statistics=source)


def test_one_agent_takes_its_statistics_from_a_team():
    lidar, wide = LidarSensor(3, 9).normalize(), LidarSensor(4, 9).normalize()
    sensors = {"agent_0": [lidar], "agent_1": [wide], "agent_2": [lidar, VectorSensor()]}
    team = parallel.SensorObservation(parallel_env(3), sensors, learn_statistics=True)
    team.reset(seed=0)
    clear = SensorSuite(wide, supplied=["lidar"], statistics=team.statistics)
    assert np.array_equal(clear.statistics["lidar"].mean, team.statistics["agent_1/lidar"].mean)
    unclear = SensorSuite(lidar, supplied=["lidar"])
    with pytest.raises(ValueError, match=r"\['agent_0', 'agent_2'\] fit.*agent='agent_0'"):
        unclear.load_statistics(team.statistics)
    unclear.load_statistics(team.statistics, agent="agent_2")
    assert np.array_equal(unclear.statistics["lidar"].mean, team.statistics["agent_2/lidar"].mean)


def test_empty_statistics_replace_neither_a_file_nor_other_statistics(tmp_path):
    good, empty = gathered(X.normalize(), 1, 3), gathered(X.normalize())
    good.statistics.save(path := tmp_path / "s.json")
    saved = path.read_bytes()
    with pytest.raises(ValueError, match="s.json.*'x'.*no reading"):
        empty.statistics.save(path)
    with pytest.raises(ValueError, match="no reading"):
        good.load_statistics(empty.statistics)
    assert path.read_bytes() == saved
    assert good.statistics["x"].mean == 2


@pytest.mark.parametrize("report", [audit, importance])
def test_a_report_leaves_the_statistics_as_they_were(report):
    env = trained()
    before = env.statistics.state_dict()
    report(env, lambda obs: 0, episodes=2)
    assert (env.statistics.state_dict(), env.statistics.frozen) == (before, False)


def test_an_audit_needs_statistics_only_for_a_trained_policy():
    env = pole()
    assert audit(env, episodes=1).steps > 0
    assert (env.statistics["state"].count.max(), env.statistics.frozen) == (0, True)
    with pytest.raises(ValueError, match=WAYS):
        audit(env, lambda obs: 0)


def test_the_spec_has_what_was_set_later():
    env, source = pole(VectorSensor().noise(1).normalize()), trained()
    assert env.spec is not None  # Gymnasium keeps the first spec that it makes.
    env.load_statistics(source.statistics)
    env.corruption = False
    source.statistics.frozen = True
    for spec in (
        env.spec,
        EnvSpec.from_json(env.spec.to_json()),
        pickle.loads(pickle.dumps(env.spec)),
    ):
        assert np.array_equal(gym.make(spec).reset(seed=1)[0], source.reset(seed=1)[0])
    assert np.array_equal(gym.make(source.spec).reset(seed=1)[0], source.reset(seed=1)[0])
    env.statistics.frozen = False
    resumed = gym.make(env.spec)
    resumed.reset()
    assert resumed.statistics["state"].count.max() == 11


def learns_itself():
    return SensorObservation(gym.make("CartPole-v1").unwrapped, NORMAL, learn_statistics=True)


def test_an_earlier_spec_of_an_env_that_wraps_itself_opens_after_the_upgrade():
    spec = EnvSpec("LearnsItself-v0", f"{__name__}:learns_itself", max_episode_steps=9)
    stored = json.loads(gym.make(spec).spec.to_json())
    del stored["additional_wrappers"][0]["kwargs"]["learn_statistics"]
    assert gym.make(EnvSpec.from_json(json.dumps(stored))).reset()[0].tolist() == [0] * 4


def test_scores_stop_at_ten_and_the_space_stays_unbounded():
    suite = SensorSuite(X.normalize(), statistics=gathered(X.normalize(), 1, 1).statistics)
    assert [suite.reset([value])[0] for value in (0.9, 1, 5)] == [-10, 0, 10]
    assert suite.observation_space == gym.spaces.Box(-np.inf, np.inf, (1,))
    assert gathered(X.normalize(), *[0] * 400).reset([1]) == [10]  # It would be 20.


def in_form(statistics, form, path):
    if form == "file":
        statistics.save(path)
        return path
    return {
        "object": statistics,
        "copy": copy.deepcopy(statistics),
        "dict": statistics.state_dict(),
    }[form]


@pytest.mark.parametrize("back", ["object", "copy", "dict", "file"])
@pytest.mark.parametrize("out", ["object", "copy", "dict", "file"])
@pytest.mark.parametrize("new", [[], [7.0]])
def test_merging_counts_each_reading_once(out, back, new, tmp_path):
    total, seen = gathered(X.normalize(), 1, 3).statistics, [1, 3]
    for _ in range(2):
        start = in_form(total, out, tmp_path / "start.json")
        workers = [gathered(X.normalize(), *np.add(new, i), statistics=start) for i in range(3)]
        seen += [value + i for value in new for i in range(3)]
        sources = [in_form(it.statistics, back, tmp_path / f"{id(it)}.json") for it in workers]
        fresh = gathered(X.normalize()).statistics
        for merged in total, fresh:
            merged.merge(*sources)
            found = merged["x"]
            expected = len(seen), np.mean(seen), np.var(seen)
            assert (*found.count, *found.mean, *found.variance) == pytest.approx(expected)


def test_merging_keeps_what_a_source_loaded_from_elsewhere():
    total = gathered(X.normalize(), 1).statistics
    other = gathered(X.normalize(), 6, statistics=gathered(X.normalize(), 2, 3).statistics)
    total.merge(other.statistics)
    assert (total["x"].count, total["x"].mean) == (4, 3)


def test_merging_workers_that_loaded_from_each_other():
    first = gathered(X.normalize(), 1, 2)
    second = gathered(X.normalize(), 3, statistics=first.statistics)
    first.load_statistics(first.statistics, frozen=False)
    first.reset([4])
    for order in [first, second], [second, first]:
        total = gathered(X.normalize()).statistics
        total.merge(*(it.statistics for it in order))
        assert (total["x"].count, total["x"].mean) == (4, 2.5)


def test_merging_one_by_one_between_checkpoints(tmp_path):
    total, path = gathered(X.normalize(), 1, 2), tmp_path / "s.json"
    total.statistics.save(path)
    workers = [gathered(X.normalize(), value, statistics=path) for value in (4, 5)]
    total.reset([3])
    for worker in workers:
        total.statistics.save(path)
        total.statistics.merge(worker.statistics)
    assert (total.statistics["x"].count, total.statistics["x"].mean) == (5, 3)


def test_a_sensor_that_was_never_read_in_training_is_refused():
    both = [X.normalize(), VectorSensor(size=1, name="y").normalize()]
    document = gathered(both, 1, 2).statistics.state_dict()
    document["sensors"]["y"] |= {"count": [0], "mean": [0], "squares": [0]}
    with pytest.raises(ValueError, match="'y': its statistics have seen no reading"):
        SensorSuite(both, statistics=document).reset([1])


class TestWithSB3:
    @pytest.fixture
    def sb3(self):
        return pytest.importorskip("stable_baselines3")

    def model(self, sb3, seed):
        env = pole(learn_statistics=True)
        return sb3.PPO("MlpPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=seed)

    def stop_at(self, sb3, step):
        class Crash(sb3.common.callbacks.BaseCallback):
            def _on_step(self):
                if self.n_calls == step:
                    raise KeyboardInterrupt
                return True

        return Crash()

    def test_a_reloaded_model_does_not_meet_new_statistics(self, sb3, tmp_path):
        self.model(sb3, 0).learn(8).save(tmp_path / "model")
        with pytest.raises(ValueError, match=WAYS):
            sb3.PPO.load(tmp_path / "model", pole()).get_env().reset()

    @pytest.mark.parametrize("step", [1, 20])
    def test_a_run_that_is_stopped_keeps_the_earlier_file(self, sb3, step, tmp_path):
        from sensorgym.wrappers.sb3 import SyncStatistics

        path, beside = tmp_path / "s.json", tmp_path / "s.running.json"
        self.model(sb3, 0).learn(16, SyncStatistics(path=path))
        first = path.read_bytes()
        stop = sb3.common.callbacks.ConvertCallback(lambda *_: False)
        self.model(sb3, 1).learn(99, [SyncStatistics(path=path), stop])
        with pytest.raises(KeyboardInterrupt):
            self.model(sb3, 1).learn(99, [SyncStatistics(path=path), self.stop_at(sb3, step)])
        assert path.read_bytes() == first
        assert pole(statistics=beside).statistics["state"].count.max() >= step - 8
        self.model(sb3, 1).learn(8, SyncStatistics(path=path))
        assert path.read_bytes() != first
        assert not beside.exists()

    @pytest.mark.parametrize("as_child", [False, True])
    def test_a_best_model_gets_its_own_statistics(self, sb3, as_child, tmp_path):
        from sensorgym.wrappers.sb3 import SyncStatistics

        trained().statistics.save(path := tmp_path / "s.json")
        first, unseen = path.read_bytes(), sb3.common.monitor.Monitor(pole())
        best = sb3.common.callbacks.EvalCallback(
            unseen,
            SyncStatistics(path=path) if as_child else None,
            n_eval_episodes=1,
            eval_freq=3,
            best_model_save_path=tmp_path,
        )
        callbacks = [SyncStatistics(unseen, None if as_child else path), best]
        with pytest.raises(KeyboardInterrupt):
            self.model(sb3, 1).learn(99, [*callbacks, self.stop_at(sb3, 5)])
        assert (tmp_path / "best_model.zip").exists()
        assert path.read_bytes() != first
