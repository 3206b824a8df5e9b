"""Fields, which are looked up on each thing."""

import pickle
from collections import OrderedDict, defaultdict, namedtuple
from fractions import Fraction
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest

from sensorgym.sensors import SensorSuite, VectorSensor
from sensorgym.sources.fields import Field, FieldError, check_field

Pair = namedtuple("Pair", "items other")


@pytest.mark.parametrize(
    "make",
    [
        lambda value: SimpleNamespace(items=value),
        lambda value: {"items": value},
        lambda value: OrderedDict(items=value),
        lambda value: MappingProxyType({"items": value}),
        lambda value: Pair(value, None),
    ],
)
@pytest.mark.parametrize("pair", [list, tuple, np.array, lambda xy: dict(enumerate(xy))])
def test_a_field_goes_by_attribute_key_or_index(make, pair):
    things = [make(pair([i, 10 + i])) for i in range(3)]
    field = Field(".items.1", "Here")
    assert field.of_each(things) == [10, 11, 12]
    assert field.of_each([*things, SimpleNamespace(items=[0, 7]), {"items": {"1": 8}}])[3:] == [
        7,
        8,
    ]
    assert field.of_each([]) == []
    assert field.resolves(things[0])
    assert not Field(".item", "Here").resolves(things[0])
    assert pickle.loads(pickle.dumps(field)).of(things[2]) == 12


def test_a_field_pickles_after_it_met_a_local_class():
    class Local:
        x = 3

    field = Field(".x", "Here")
    assert field.of_each([Local()]) == [3]
    assert pickle.loads(pickle.dumps(field)).of_each([Local()]) == [3]


def test_reading_a_field_adds_no_key():
    thing = defaultdict(int)
    assert Field(".hp", "Here").of_each([thing]) == [0]
    assert not thing


def test_the_error_names_the_declaration_the_thing_and_the_closest_field():
    class Rock:
        position = size = 0

    with pytest.raises(FieldError) as caught:
        Field(".pos", "Circles('env.rocks')").of_each([{"pos": 1}, Rock()])
    assert str(caught.value) == (
        "Circles('env.rocks') cannot read '.pos' of thing 1 (Rock): "
        "Rock has no attribute 'pos'. The closest is 'position'."
    )


def test_numbers_may_be_of_any_kind():
    values = [True, 2, 3.5, np.float32(4), np.array(5), np.array([6]), Fraction(7, 2), 1e308, 1e308]
    found = Field(".0", "Here").numbers([[value] for value in values])
    assert found.tolist() == [1, 2, 3.5, 4, 5, 6, 3.5, 1e308, 1e308]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("3", "one number"),
        (None, "one number"),
        ([1, [2]], "one number"),
        ((1, 2), r"one number \(its first is '.hp.0'\)"),
        (np.nan, "a finite number"),
        (-np.inf, "a finite number"),
    ],
)
def test_what_is_no_finite_number_is_refused(value, expected):
    with pytest.raises(ValueError, match=rf"Here cannot read '.hp' of thing 1 .*{expected}, found"):
        Field(".hp", "Here").numbers([{"hp": 1}, {"hp": value}])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("pos", "Write '.pos'"),
        (3, "starts with a dot"),
        (".", "empty"),
        (".a.__class__", "start with '__'"),
        (".hp.{agent}", "the same for all agents"),
    ],
)
def test_a_malformed_field_is_refused(value, message):
    with pytest.raises((TypeError, ValueError), match=f"Circles: .*position.*{message}"):
        check_field("Circles", "position", value)


@pytest.mark.parametrize("path", ["env.enemies.*.x", "env.enemies[*].x", "*.x", ".x"])
def test_a_path_with_a_star_or_a_first_dot_points_to_fields(path):
    env = SimpleNamespace(enemies=[SimpleNamespace(x=1)])
    with pytest.raises(ValueError, match="field"):
        SensorSuite(VectorSensor(path, size=1), env=env).reset()


def test_a_star_may_be_a_key():
    env = SimpleNamespace(counts={"*": 3, "[*]": 4})
    sensors = [VectorSensor(f"env.counts.{key}", size=1, name=key) for key in env.counts]
    assert SensorSuite(sensors, env=env, flatten=True).reset().tolist() == [3, 4]
