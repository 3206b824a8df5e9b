"""`BatchSensor`, `Modifier` and overlays. The catalog runs them through every wrapper too."""

import pickle
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from examples.low_pass import LowPass
from examples.sector_lidar import Meadow, SectorLidar
from sensorgym import ClippingWarning, NoMatchWarning, files
from sensorgym import sensors as s
from sensorgym.scene import MujocoScene, PygameScene
from sensorgym.wrappers import SensorObservation, vector
from tests.support import Change, Counter, Wander, numbers, play, scene_with_observer, sense

FOOD = "sensorgym/FoodCollector-v0"
ONE = s.ObservationSpec.vector(1)


@dataclass(frozen=True)
class Does(s.BatchSensor):
    write_with: Any
    given: Any = ONE

    def spec(self):
        return self.given

    def write_batch(self, batch, out):
        return self.write_with(batch, out)


def asked(scene, question):
    """What a query gives for the one observer of a scene."""
    answers = []
    sense(scene, Does(lambda batch, out: answers.append(question(batch))))
    return s.Hits(*(part[0] for part in answers[0]))


def test_a_low_pass_starts_anew_in_each_episode():
    env = SensorObservation(numbers(8, 0, 0, 4), LowPass(s.VectorSensor(), rate=0.25))
    assert play(env, 2) == [[8], [6], [4.5]]
    assert play(env, 1) == [[4], [5]]


def test_a_batch_holds_only_the_rows_that_reset_and_state_stays_with_its_row():
    calls = []

    def count(batch, out):
        calls.append(batch.began.tolist())
        batch.state("steps")[:] += 1
        out[:, 0] = batch.state("steps")

    inner = gym.vector.SyncVectorEnv([Counter] * 3, autoreset_mode="Disabled")
    envs = vector.SensorObservation(inner, Does(count))
    envs.reset()
    envs.step([0, 0, 0])
    envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert envs.step([0, 0, 0])[0].ravel().tolist() == [3, 2, 3]
    assert calls == [[True] * 3, [False] * 3, [True], [False] * 3]


def test_random_numbers_have_their_distributions_and_leave_the_noise_as_it_was():
    def draw(batch, out):
        out[:, 0], out[:, 1] = batch.uniform(20_000), batch.normal((20_000,))

    uniform, normal = s.SensorSuite(Does(draw, s.ObservationSpec((2, 20_000)))).reset(seed=0)
    found = [uniform.mean(), uniform.var(), normal.mean(), normal.var()]
    assert found == pytest.approx([1 / 2, 1 / 12, 0, 1], abs=0.025)
    state = s.VectorSensor()
    plain, inside = (
        play(SensorObservation(numbers(1, 2), sensor.noise(1)), 3)
        for sensor in (state, LowPass(state, rate=1))
    )
    assert plain == inside


def test_what_is_read_is_a_copy():
    def spoil(batch, out):
        batch.read("env.fuel")[:] = 0

    envs = gym.make_vec("CartPole-v1", 2)
    envs.fuel = np.ones(2)
    vector.SensorObservation(envs, Does(spoil)).reset()
    assert envs.fuel.tolist() == [1, 1]


def test_whole_numbers_are_rounded_and_never_wrap():
    sensor = Does(lambda b, out: np.copyto(out, [1.6, 300]), s.ObservationSpec(2, np.uint8))
    with pytest.warns(ClippingWarning, match="'1' must be from 0 to 255, found 300"):
        assert s.SensorSuite(sensor).reset().tolist() == [2, 255]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda b, out: out.fill(np.nan), "'0' must be finite"),
        (lambda b, out: out + 1, "must fill out, found that it returns a value"),
        (lambda b, out: b.read("env.missing"), "cannot read 'env.missing'"),
        (lambda b, out: b.read("fuel"), "write 'env.fuel'"),
        (lambda b, out: b.read("info"), "Read its parts one by one"),
        (lambda b, out: (b.state("a", 2), b.state("a", 3)), r"must keep its shape \(2,\)"),
        (lambda b, out: b.state("a", (2**20, 2**20)), "at most 268,435,456 elements"),
        (lambda b, out: b.rays([1, 0], 5), "directions must be one or more rows"),
        (lambda b, out: b.rays([(0, 0)], 5), "direction 0 must not be all zeros"),
        (lambda b, out: b.rays([(1, 0, 0)], 5), "needs a 3-D scene"),
        (lambda b, out: b.rays([(1, 0)], 5, origins=[(0, 0)] * 2), "one for each of the 1 rays"),
        (lambda b, out: b.nearest(["food"], -1), "max_distance must be above 0"),
    ],
)
def test_a_mistake_names_the_sensor(write, message):
    with pytest.raises(ValueError, match=f"(?s)Does 'does'.*{message}"):
        SensorObservation(gym.make(FOOD), Does(write)).reset()


def test_rays_by_arithmetic():
    scene, _ = scene_with_observer((1, 1), np.pi / 2)
    scene.add_circle((1, 5), 1, tag="food")
    scene.add_segment((-2, -9), (-2, 9), tag="wall")
    directions, origins = [(2, 0), (0, 1), (-1, 0)], [(0, 0), (0, 1), (0, 0)]
    hits = asked(scene, lambda b: b.rays(directions, 10, tags=["food"], origins=origins))
    assert (hits.found.tolist(), hits.tag_index.tolist()) == ([True, True, False], [0, -1, -1])
    np.testing.assert_allclose(hits.distance, [3, 2, 10], atol=1e-6)
    np.testing.assert_allclose(hits.point, [(3, 0), (0, 3), (-10, 0)], atol=1e-6)
    assert not asked(scene, lambda b: b.rays([(0, 1)], 10, ignore=["wall"])).found.any()


def test_nearest_lists_all_things_unless_it_is_given_max_entities():
    scene, _ = scene_with_observer()
    for x in range(40, 0, -1):
        scene.add_circle((x, 0), 0.1, tag="food")
    hits = asked(scene, lambda b: b.nearest(["food"], 30.5))
    assert hits.distance[hits.found] == pytest.approx(range(1, 31))
    hits = asked(scene, lambda b: b.nearest(["food"], 30, max_entities=2))
    assert hits.point[:, 0] == pytest.approx([1, 2])
    with pytest.warns(NoMatchWarning, match="no tag 'fod'. The closest is 'food'"):
        asked(scene, lambda b: b.nearest(["fod"], 30))


def test_the_sector_lidar_in_pygame_equals_a_loop_over_the_rectangles():
    game = Meadow()
    scene = PygameScene("env.player", {"coin": "env.coins", "rock": "env.rocks"})
    found = SensorObservation(game, SectorLidar(["coin", "rock"], 150), scene=scene).reset(seed=3)[
        0
    ]
    expected = np.zeros((16, 2))
    for tag, rects in enumerate((game.coins, game.rocks)):
        for rect in rects:
            offset = complex(rect.centerx - 200, 200 - rect.centery)  # Left is up the screen.
            place = (round(np.angle(offset, deg=True) / 22.5) % 16, tag)
            expected[place] = max(expected[place], 1 - abs(offset) / 150)
    assert np.count_nonzero(expected) > 8
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_queries_in_mujoco():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
        <body name="me" euler="0 0 90"><freejoint/><geom size="0.1"/></body>
        <geom name="ball" pos="0 3 4" size="1"/></worldbody></mujoco>""")
    env, answers = Counter(), []
    env.data = mujoco.MjData(model)
    mujoco.mj_forward(model, env.data)

    def ask(batch, out):
        answers.extend([batch.nearest(["ball"], 9, 1), batch.rays([(3, 0, 4)], 9, tags=["ball"])])

    SensorObservation(env, Does(ask), scene=MujocoScene("me", {"ball": "ball"})).reset()
    for hits, distance in zip(answers, (5, 4), strict=True):
        assert hits.tag_index.tolist() == [[0]]
        np.testing.assert_allclose(hits.point[0, 0], np.array([0.6, 0, 0.8]) * distance, atol=1e-5)


@dataclass(frozen=True)
class Pointer(s.Sensor):
    def spec(self):
        return s.ObservationSpec.vector(2)

    def write(self, step, writer):
        writer.add([3, 1])

    def draw_overlay(self, overlay, values):
        overlay.circle(values, color=(255, 0, 255))


def test_an_overlay_is_drawn_in_the_observers_axes():
    env = SensorObservation(gym.make(FOOD, render_mode="rgb_array"), Pointer().stack(2))
    env.reset(seed=1)
    x, y, cos, sin, _ = env.unwrapped.observe()[0]
    spot = 10 * complex(x, y) + complex(cos, sin) * (3 + 1j)
    row, column = np.argwhere((env.render() == (255, 0, 255)).all(axis=2)).mean(axis=0)
    assert (column, row) == pytest.approx((24 * (10.5 + spot.real), 24 * (10.5 - spot.imag)), abs=2)


def test_an_overlay_needs_no_scene():
    env = SensorObservation(Counter(render_mode="rgb_array"), Pointer())
    env.reset()
    assert (env.render() == (255, 0, 255)).all(axis=2).any()


def test_a_modifier_is_stored_in_a_file_and_a_pickle(tmp_path):
    sensor = Change(Wander().noise(0.1), gain=3).stack(2)
    files.save_sensors(tmp_path / "it.toml", sensor)
    assert files.load_sensors(tmp_path / "it.toml")[0] == [pickle.loads(pickle.dumps(sensor))]
    record = {"type": "VectorSensor", "modifiers": [{"type": "tests.support:Wander"}]}
    with pytest.raises(ValueError, match="there is no modifier 'tests"):
        s.SensorSuite(record)


def test_a_modifier_cannot_spoil_the_history_of_its_sensor():
    class InPlace(s.Modifier):
        def transform(self, batch, values, out):
            values *= 2

    with pytest.raises(ValueError, match="read-only"):
        SensorObservation(Counter(), InPlace(s.VectorSensor().stack(2))).reset()


def centred(batch, out):
    out[:, 0] = batch.read("obs.0") - batch.read("obs.0").mean()


def first_row_only(batch, out):
    out[0] = batch.read("obs.0")[0]


def draws_when_any_began(batch, out):
    if batch.began.any():
        batch.state("bias")[batch.began] = batch.normal()[batch.began]
    out[:, 0] = batch.state("bias") + batch.normal()


def one_row_only(batch, out):
    out[:] = batch.read("obs.0").item()


@pytest.mark.parametrize("write", [centred, first_row_only, draws_when_any_began, one_row_only])
def test_the_check_finds_a_row_that_depends_on_the_others(write):
    with pytest.raises(AssertionError, match="each row the same reading in any batch"):
        s.check_sensor(Does(write), gym.make("CartPole-v1"))


@dataclass(frozen=True)
class Peak(s.Modifier):
    def transform(self, batch, values, out):
        out[:] = values.max(axis=0)


def test_the_check_passes_sound_ones_and_looks_inside_modifiers():
    for sensor in (Wander(), Change(SectorLidar(["food"], 5).noise(0.1)).stack(2)):
        s.check_sensor(sensor, gym.make(FOOD))
    with pytest.raises(AssertionError, match="each row the same reading"):
        s.check_sensor(Peak(s.VectorSensor()).delay(1), gym.make(FOOD))


def test_corruption_turns_noise_off_and_on():
    inner = SensorObservation(numbers(1, 2), s.VectorSensor().noise(1), corruption=False)
    env = gym.Wrapper(inner)
    assert play(env, 1) == [[1], [2]]
    env.set_wrapper_attr("corruption", True)
    assert play(env, 1) != [[1], [2]]
    seen = []
    sensor = Does(lambda batch, out: seen.append(batch.corruption))
    s.SensorSuite(sensor, spaces.Discrete(2), corruption=False).reset()
    vector.SensorObservation(gym.make_vec(FOOD, 2), sensor, corruption=False).reset()
    assert seen == [False, False]
