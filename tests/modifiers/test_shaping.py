"""Patterns and amounts; select, scale, clip and map; and what every leaves out."""

import dataclasses
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from sensorgym import NoMatchWarning
from sensorgym import sensors as s
from sensorgym.files import check_layout, load_sensors, save_layout, save_sensors
from sensorgym.scene.world2d import World2D
from sensorgym.sensors import ObservationSpec, SensorSuite
from sensorgym.wrappers import SensorObservation, vector

FOOD, TAGS = "sensorgym/FoodCollector-v0", ["food", "poison", "wall"]
LABELS = ["pos.x", "pos.y", "v[0]", "why?", "flag"]
pytestmark = pytest.mark.filterwarnings("error")


@dataclass(frozen=True)
class Given(s.BatchSensor):
    """Reads ``obs`` under any spec."""

    form: ObservationSpec

    def spec(self):
        return self.form

    def write_batch(self, batch, out):
        out[:] = batch.read("obs")


BODY = Given(ObservationSpec(5, low=-10, high=10, labels=LABELS, continuous=[1, 1, 1, 1, 0]))
BYTES = Given(ObservationSpec.visual(1, 2, 3, dtype=np.uint8, labels=["red", "green", "blue"]))
THINGS = s.BufferSensor("obs", 3, 2)
NAMES = ["scale", "clip", "bias", "select", "map", "dropout"]


def read(sensor, obs=(1, 2, 3, 4, 1)):
    suite = SensorSuite(sensor)
    values = suite.reset(np.array(obs), seed=0)
    assert values in suite.observation_space
    return values.tolist(), suite.specs[sensor.name]


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["pos.y", "pos.x"], [1, 0]),
        (["flag", "*"], [4, 0, 1, 2, 3]),
        (["v[0]", "why?"], [2, 3]),
        (["*[*]", "p*.*y"], [2, 1]),
        ([["flag", "pos*"]], [4, 0, 1]),
    ],
)
def test_select_follows_the_patterns(patterns, expected):
    values, spec = read(BODY.select(*patterns), range(5))
    assert values == expected
    assert spec.labels == tuple(LABELS[i] for i in expected)
    assert spec.continuous == tuple(i < 4 for i in expected)


@pytest.mark.parametrize("first", [False, True])
def test_select_takes_the_channels_of_a_stack_of_images(first):
    picture = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    sensor = s.ImageSensor("obs", dtype="uint8", channels_first=first).stack(2)
    suite = SensorSuite(sensor.select("blue*", "red[t]"), spaces.Box(0, 255, (4, 4, 3), np.uint8))
    suite.reset(picture)
    expected = [picture[..., 2], picture[..., 2] + 1, picture[..., 0] + 1]
    found = suite.step(picture + 1)
    np.testing.assert_array_equal(found, np.stack(expected, 0 if first else -1), strict=True)


def test_scale_and_clip_follow_their_amounts_and_so_do_the_bounds():
    values, spec = read(BODY.scale({"pos.y": -2, "v*": 0, "pos*": 3}, shift=1))
    assert values == [4, -3, 1, 5, 1]
    assert (spec.low.tolist(), spec.high.tolist()) == ([-29, -19, 1, -9, -10], [31, 21, 1, 11, 10])
    values, spec = read(BODY.clip({"pos.x": 1.5, "why?": 20}, {"v*": 2, "*": np.inf}))
    assert values == [1.5, 2, 2, 20, 1]
    assert spec.low.tolist() == [1.5, -10, -10, 20, -10]
    assert spec.high.tolist() == [10, 10, 2, 20, 10]
    assert read(BODY.clip(high=0))[0] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("rows", [1, 23, 500])
def test_scale_and_clip_equal_numpy_on_a_batch(rows):
    state = s.VectorSensor()
    sensors = [dataclasses.replace(state, name="plain"), state.scale(30, 0.25).clip(-1, 1)]
    inner = gym.make_vec("CartPole-v1", rows, vectorization_mode="vector_entry_point")
    obs, _ = vector.SensorObservation(inner, sensors).reset(seed=0)
    np.testing.assert_allclose(obs["state"], np.clip(obs["plain"] * 30 + 0.25, -1, 1), atol=1e-6)


def test_bytes_are_clipped_as_bytes_and_scaled_to_floats():
    picture = [[[0, 51, 255], [10, 102, 200]]]
    values, spec = read(BYTES.clip(9.5, {"blue": 200.5, "*": 1e9}), picture)
    assert (values, spec.dtype) == ([[[10, 51, 200], [10, 102, 200]]], np.uint8)
    values, spec = read(BYTES.scale(1 / 255), picture)
    np.testing.assert_allclose(values, np.divide(picture, 255), 1e-7)
    assert (spec.dtype, spec.high.max()) == (np.float32, 1)


def test_a_large_offset_is_taken_off_before_the_cast_and_an_overflow_raises():
    clock = Given(ObservationSpec(1, np.float64, labels=["time"]))
    assert read(clock.scale(1, shift=-1.7e9), [1.7e9 + 0.25])[0] == [0.25]
    assert read(clock.scale(0, 2), [5])[1].high == 2
    with pytest.raises(ValueError, match=r"'given': 'time' must fit float32, found 1e\+38 × 10"):
        read(clock.scale(10), [1e38])
    with pytest.raises(ValueError, match="must fit float32"):
        read(clock.scale(10).clip(0, 1), [1e38])
    assert read(clock.clip(0, 0.1).scale(10), [1e38])[0] == [1]


@pytest.mark.parametrize(
    ("modify", "first"),
    [
        (lambda it: it.scale(2, 1), [1, 1, 9]),
        (lambda it: it.clip(2, 3), [1, 2, 3]),
        (lambda it: it.scale(2, 1).clip(-5, 5), [1, 1, 5]),
        (lambda it: it.scale(2).clip(3, 9), [1, 3, 8]),
        (lambda it: it.dropout(1, fill=7), [1, 7, 7]),
        (lambda it: it.bias(1).scale(0, 5), [1, 5, 5]),
    ],
)
def test_entities_keep_their_flag_and_absent_ones_stay_zero(modify, first):
    assert read(modify(THINGS), [[0, 4]])[0] == [first, [0, 0, 0], [0, 0, 0]]
    assert read(modify(s.ConcatSensor([THINGS])), [[0, 4]])[0] == first + [0] * 6
    assert read(modify(s.ConcatSensor([THINGS]).stack(2)), [[0, 4]])[0] == [0] * 9 + first + [0] * 6
    own = Given(ObservationSpec.variable_length(2, 3, labels=["present", "x", "y"]))
    assert read(modify(own), [[1, 0, 4], [0, 0, 0]])[0] == [first, [0, 0, 0]]
    assert read(modify(s.ConcatSensor([own])), [[1, 0, 4], [0, 0, 0]])[0] == [*first, 0, 0, 0]


def test_select_keeps_the_flag_of_each_entity():
    values, spec = read(THINGS.select("1", "0").scale(1, 1), [[0, 4]])
    assert (values, spec.labels) == ([[1, 5, 1], [0] * 3, [0] * 3], ("present", "1", "0"))
    joined = s.ConcatSensor([THINGS]).select("*.0[0*", "*.0[1*", "*.1[0*").scale(1, 1)
    values, spec = read(joined, [[0, 4]])
    assert values == [1, 1, 0, 0, 5]
    assert spec.labels[:2] == ("entities.present[0, 0]", "entities.0[0, 1]")


def test_entities_without_a_flag_are_followed_through_a_vector():
    joined = s.ConcatSensor([Given(ObservationSpec.variable_length(2, 3, labels=list("xyz")))])
    obs = [[0, 2, 3], [0, 0, 0]]
    assert read(joined.select("*z[0*", "*x[0*", "*y[1*").scale(1, 1), obs)[0] == [4, 1, 0]
    assert read(joined.select("*.x*", "*.y*").scale(1, 1), obs)[0] == [1, 0, 3, 0]


def test_map_gets_all_rows():
    values, spec = read(BODY.map(lambda rows: np.multiply(rows, 100, out=rows)))
    assert (values, spec.labels) == ([100, 200, 300, 400, 100], tuple(LABELS))
    assert np.isinf(spec.high).all()
    total = ObservationSpec.vector(1, low=0, labels=["total"])
    assert read(BODY.map(lambda rows: rows.sum(axis=1), total)) == ([11], total)
    assert read(THINGS.map(lambda rows: rows + 2), [[0, 4]])[0] == [[1, 2, 6], [0] * 3, [0] * 3]
    s.check_sensor(s.VectorSensor().map(np.tanh), gym.make("CartPole-v1"), steps=5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BODY.select("pos.X"), r"select\(\) of 'given': 'pos.X' matches no.* is 'pos.x'"),
        (lambda: BODY.select("wh??"), r"closest is 'why\?'"),
        (lambda: BODY.select("v[01]"), r"closest is 'v\[0\]'"),
        (lambda: BODY.select("*p" * 200), "matches no label"),
        (lambda: BODY.select(), "number of patterns must be at least 1"),
        (lambda: BODY.select(0), "labels or patterns, such as '0'"),
        (lambda: BODY.noise({"flog": 1}), r"noise\(\) of 'given'.*closest is 'flag'"),
        (lambda: BODY.bias({"flag": 1}), "'flag' matches only one-hots, flags or codes"),
        (
            lambda: BODY.scale([1, 2]),
            r"a number for each of the \d labels .*found 2",
        ),
        (lambda: BODY.scale([]), "factor must be a number, a list"),
        (lambda: BODY.scale({}), "factor must be a number, a list .* or a dict"),
        (lambda: BODY.scale({"pos": {"x": 2}}), "put quotes around a pattern"),
        (lambda: BODY.scale(1, {"*": np.nan}), r"shift\['\*'\] must be finite"),
        (lambda: BODY.clip(), "needs low, high or both"),
        (lambda: BODY.clip(np.inf), "low must be finite"),
        (lambda: BODY.clip(2, 1), "low must not be above high"),
        (lambda: BODY.clip({"v*": 2}, 1), r"must leave 'v\[0\]' some value"),
        (lambda: BYTES.clip(0.2, 0.8), "must leave 'red' some value that uint8 holds"),
        (lambda: BYTES.clip(300), "must leave 'red' some value that uint8 holds"),
        (lambda: BODY.dropout(1.5), "p must be at most 1"),
        (lambda: BYTES.dropout(0.1, -1), "fill of 'red' must be a value that uint8 holds"),
        (lambda: BYTES.dropout(0.1, 0.5), "fill of 'red' must be a value that uint8 holds"),
        (lambda: BODY.delay(0), "steps must be at least 1"),
        (lambda: BODY.delay(3, at_most=2), "at_most must be at least 3"),
        (lambda: BODY.delay(0, at_most=10**12), "may have at most"),
        (lambda: BODY.map("np.tanh"), "A sensor file cannot hold one"),
        (lambda: BODY.map(abs, spaces.Box(0, 1)), "spec must be an ObservationSpec"),
        (lambda: BODY.map(lambda rows: rows[0]), r"return shape \(1, 5\), found \(5,\)"),
        (lambda: BODY.map(lambda rows: None), "must return real numbers, found None"),
        (lambda: BODY.map(lambda rows: rows * np.nan), "'pos.x' must be finite"),
    ],
)
def test_what_does_not_fit_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(make())


def test_a_pattern_that_never_wins_warns():
    with pytest.warns(NoMatchWarning, match=r"factor\['pos.x'\] does nothing"):
        assert read(BODY.scale({"*": 2, "pos.x": 3}))[0][0] == 2
    assert read(BODY.scale({"flag": 1, "*": 2}))[0] == [2, 4, 6, 8, 1]


@pytest.mark.parametrize("base", [s.Sensor, s.BatchSensor, s.Modifier])
@pytest.mark.parametrize("name", NAMES)
def test_a_field_or_a_mixin_keeps_its_name(base, name):
    given = [BODY] * (base is s.Modifier)
    own = dataclasses.make_dataclass("Own", [(name, int), ("k", int)], bases=(base,), frozen=True)
    assert getattr(own(*given, 3, 4), name) == 3
    with pytest.raises(TypeError, match=f"missing 1 required positional argument: '{name}'"):
        own(*given, k=4)
    for member in (7, property(lambda self: 7)):
        mixin = type("Mixin", (), {name: member})
        for bases in ((base, mixin), (mixin, base)):
            mixed = type("Mixed", bases, {})
            assert (getattr(mixed(*given), name), getattr(mixed, name)) == (7, member)


def test_a_sensor_with_such_a_field_is_modified_through_the_base_class():
    own = dataclasses.make_dataclass("Own", [("scale", int)], bases=(Given,), frozen=True)
    assert read(s.Sensor.scale(own(BODY.form, 9), 2))[0] == [2, 4, 6, 8, 1]


def test_a_sensor_file_holds_them_all_but_map(tmp_path):
    (path := tmp_path / "sensors.toml").write_text("""
        [[sensors]]
        type = "LidarSensor"
        rays = 4
        length = 9
        modifiers = [
            { type = "select", patterns = ["left*", "ahead"] },
            { type = "scale", factor = { "left*" = 2, "*" = 3 }, shift = -1 },
            { type = "clip", low = -inf, high = 1 },
            { type = "noise", std = { ahead = 0.1 } },
            { type = "bias", std = 0.2 },
            { type = "dropout", p = 0.1, fill = 1 },
            { type = "delay", steps = 0, at_most = 2 },
        ]""")
    sensor = s.LidarSensor(4, 9).select("left*", "ahead").scale({"left*": 2, "*": 3}, -1)
    sensor = sensor.clip(-np.inf, 1).noise({"ahead": 0.1}).bias(0.2).dropout(0.1, 1)
    sensor = sensor.delay(0, at_most=2)
    assert load_sensors(path)[0] == [sensor]
    save_sensors(path, sensor)
    assert load_sensors(path)[0] == [sensor]
    assert ".select('left*', 'ahead').scale(factor={'left*': 2.0, '*': 3.0}" in repr(sensor)
    with pytest.raises(ValueError, match=r"map\(\) of 'lidar' cannot be saved"):
        save_sensors(path, sensor.map(np.tanh))


def test_a_layout_knows_the_amounts_and_their_order(tmp_path):
    def suite(std, function=np.tanh, **options):
        sensor = BODY.bias(std).map(function, ObservationSpec(5))
        return SensorSuite(sensor, **options)

    save_layout(path := tmp_path / "layout.json", suite({"*y*": 1, "pos*": 2}))
    check_layout(path, suite({"*y*": 1, "pos*": 2}, corruption=False))
    for other, message in [
        (suite({"pos*": 2, "*y*": 1}), r"the order of modifiers\[0\].std was"),
        (suite({"*y*": 3, "pos*": 2}), r"std.\*y\* was 1.0, is now 3.0"),
        (suite({"*y*": 1, "pos*": 2}, np.sin), "function was '<tanh>', is now '<sin>'"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_layout(path, other)


@pytest.mark.parametrize(
    "sensor",
    [
        s.RayPerceptionSensor(TAGS, 12).select("*.fraction").scale(2).bias(0.1),
        s.LidarSensor(5, 12).noise(0.1),
        s.LidarSensor(5, 12).stack(2),
        s.CameraSensor(10, width=8, height=8, grayscale=True),
        s.ConcatSensor([s.NearestSensor(TAGS, 2, 5), s.GridSensor(TAGS, 3, 3, 2.0)]),
    ],
)
def test_every_holds_the_readings_that_the_sensor_alone_takes(sensor):
    alone, held = (
        vector.SensorObservation(gym.make_vec(FOOD, 3), [it, s.LidarSensor(3, 9, name="after")])
        for it in (sensor, sensor.every(3))
    )
    expected, age = alone.reset(seed=0)[0], np.zeros(3, int)
    assert data_equivalence(held.reset(seed=0)[0], expected, exact=True)
    for step in range(12):
        if step in (1, 5):  # The rows' clocks part.
            mask = np.arange(3) == step % 3
            new, found = (env.reset(options={"reset_mask": mask})[0] for env in (alone, held))
            age[mask] = 0
        else:
            new, found = (env.step(np.array([1, 2, 1]))[0] for env in (alone, held))
            age += 1
        expected[sensor.name][age % 3 == 0] = new[sensor.name][age % 3 == 0]
        assert data_equivalence(found, expected | {"after": new["after"]}, exact=True)


def test_every_casts_only_the_rays_that_it_keeps(monkeypatch):
    casts, cast = [], World2D.cast_rays
    monkeypatch.setattr(World2D, "cast_rays", lambda *args: casts.append(cast(*args)))
    env = SensorObservation(gym.make(FOOD), s.LidarSensor(5, 12).scale(2).every(4))
    env.reset(seed=0)
    for _ in range(9):
        env.step(1)
    assert len(casts) == 3


def test_map_keeps_the_entities_of_a_concatenation():
    joined = s.ConcatSensor([THINGS, s.VectorSensor("reward")])
    assert read(joined.map(lambda rows: rows + 2), [[0, 4]])[0] == [1, 2, 6, *[0] * 6, 2]
    with np.errstate(divide="ignore"):
        assert read(s.ConcatSensor([THINGS]).map(np.log2), [[1, 4]])[0] == [1, 0, 2, *[0] * 6]


def test_map_with_a_spec_goes_by_the_flags_that_it_returns():
    def reversed_and_moved(rows):
        return rows[:, ::-1] + [0, 2, 2]

    sensor = THINGS.map(reversed_and_moved, read(THINGS, [[0, 4]])[1])
    assert read(sensor, [[0, 4]])[0] == [[0] * 3, [0] * 3, [1, 2, 6]]


def test_map_with_other_labels_forgets_where_the_entities_were():
    sensor = s.ConcatSensor([THINGS]).map(lambda rows: rows[:, ::-1], ObservationSpec(9))
    assert read(sensor.scale(1, 1), [[0, 4]])[0] == [1, 1, 1, 1, 1, 1, 5, 1, 2]


def test_select_keeps_flags_beside_a_list_that_has_none():
    bare = Given(ObservationSpec.variable_length(1, 2))
    joined = s.ConcatSensor([THINGS, bare]).select("entities.0[0*", "entities.0[1*")
    assert read(joined.scale(1, 1), [[0, 4]])[0] == [1, 1, 0, 0]


@pytest.mark.parametrize("huge", [10**400, -(10**400)], ids=["above", "below"])
def test_a_whole_number_too_large_for_a_float_is_named(huge):
    state = s.VectorSensor()
    for make in (state.scale, state.noise, state.bias, lambda it: s.LidarSensor(4, it)):
        with pytest.raises(ValueError, match=r"(factor|std|length) must be finite"):
            make(huge)
