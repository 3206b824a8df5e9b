"""The shortcuts of a single env, against the code that serves any number of rows."""

import array
import copy
import enum
import warnings
from decimal import Decimal
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import Observable, ObservableSensor, SensorSuite, VectorSensor, observable
from sensorgym.sensors.values import observables, vector
from sensorgym.sensors.values.field_runtime import FieldRuntime, OneRowRuntime

BOX = spaces.Box(-1, 1, (3,))
FLOATS = np.float32([0.1, -0.2, 0.3])
ARRAYS = [
    FLOATS,
    FLOATS[::-1],
    FLOATS.astype(">f4"),
    FLOATS.astype(np.float64),
    FLOATS.astype(np.complex64),
    FLOATS[None],
    FLOATS[:1],
    FLOATS * 5,
    FLOATS.tolist(),
    FLOATS.tobytes(),
    np.float32(0.5),
    np.float32([0, np.nan, 0]),
    np.int32([1, 0, -1]),
    np.zeros(3, "datetime64[s]"),
    array.array("f", FLOATS),
    None,
]
NUMBERS = [0.1, 7.0, 1, True, np.float64(0.1), np.int8(-1), [0.5], np.ones(2), 10**400]
NUMBERS += [np.True_, np.float32(0.1), np.int64(1), np.nan, np.inf, "0.5", None, Decimal("0.5"), 1j]


class Mood(enum.Enum):
    CALM, WILD = range(2)


class Ship:
    fuel: Annotated[float, Observable(low=-1, high=1)] = 0.5
    mood: Annotated[Mood, Observable()] = Mood.WILD
    pair: Annotated[tuple[float, bool], Observable()] = (0.25, True)
    reads = 0

    @observable
    def time(self) -> float:
        self.reads += 1
        return self.reads


def outcome(sensor, value, is_shortcut, **options):
    """The reading or the error, and the warnings."""
    suite = SensorSuite(sensor, **options)
    assert isinstance(next(suite._suite.walk()), OneRowRuntime) == is_shortcut
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = suite.reset(copy.copy(value) if isinstance(value, Ship) else value).tolist()
        except ValueError as error:
            found = str(error)
    return found, [str(warning.message) for warning in caught]


@pytest.fixture
def compare(monkeypatch):
    def compare(sensor, value, **options):
        found = outcome(sensor, value, True, **copy.deepcopy(options))
        monkeypatch.setattr(vector, "_OneArray", FieldRuntime)
        monkeypatch.setattr(observables, "_OneObject", FieldRuntime)
        assert found == outcome(sensor, value, False, **options)
        return found[0]

    return compare


@pytest.mark.parametrize("value", ARRAYS)
def test_an_array_is_kept_clipped_or_refused_alike(compare, value):
    compare(VectorSensor(), value, observation_space=BOX)


def test_an_array_inside_the_observation(compare):
    space = spaces.Dict(a=BOX)
    assert compare(VectorSensor("obs.a"), {"a": FLOATS}, observation_space=space) == FLOATS.tolist()


@pytest.mark.parametrize("member", ["fuel", "mood"])
@pytest.mark.parametrize("value", NUMBERS, ids=lambda value: repr(value)[:20])
def test_a_member_is_kept_clipped_or_refused_alike(compare, member, value):
    ship = Ship()
    setattr(ship, member, value)
    compare(ObservableSensor(), None, env=ship)


@pytest.mark.parametrize(
    ("whole", "expected"),
    [
        (Ship(), [0.5, 0, 1, 0.25, 1, 1]),
        ({"fuel": 0.0, "mood": Mood.CALM, "pair": (2, 0), "time": 3.0}, [0, 1, 0, 2, 0, 3]),
    ],
)
def test_members_are_attributes_or_keys_and_are_read_once(compare, whole, expected):
    assert compare(ObservableSensor("obs", cls=Ship), whole) == expected


def test_a_missing_member_is_named(compare):
    found = compare(ObservableSensor("obs", cls=Ship), SimpleNamespace(fuel=0.0, moood=1))
    assert "has no attribute 'mood'" in found


def test_a_copy_has_its_own_row(clone):
    ship = Ship()
    suite = SensorSuite([VectorSensor().stack(2), ObservableSensor()], BOX, env=ship)
    suite.reset(FLOATS)
    before = suite.step(FLOATS)
    own_suite, own_ship = clone((suite, ship))
    own_ship.fuel = -0.5
    found = own_suite.step(-FLOATS)
    assert found["state"].tolist() == [*FLOATS, *-FLOATS]
    assert found["observables"].tolist() == [-0.5, 0, 1, 0.25, 1, 3]
    np.testing.assert_equal(suite.read(), before)
