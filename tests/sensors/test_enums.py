import enum

import numpy as np
import pytest

from sensorgym.sensors import EnumSensor, SensorSuite

Odd = enum.Enum("Odd", {"LOW": -1, "MID": 10, "ALIAS": 10, "HIGH": 40})
Unity = enum.Enum("Unity", {"A": -100, "B": 1, "C": 42})
Heading = enum.Enum("Heading", {"UP": (0, -1), "DOWN": (0, 1)})
Word = enum.Enum("Word", {"YES": "y", "NO": "n"})
Keys = enum.Flag("Keys", {"NONE": 0, "A": 1, "B": 2, "C": 4, "BC": 6})


def read(cls, value, **options):
    return SensorSuite(EnumSensor("obs", cls, **options)).reset(value).tolist()


@pytest.mark.parametrize("value", [Odd.MID, Odd.ALIAS, 10, np.int8(10), 10.0, np.array([10])])
def test_one_hot_is_by_place_and_not_by_value(value):
    assert read(Odd, value) == [0, 1, 0]


@pytest.mark.parametrize("value", [None, 1])
def test_an_unknown_value_is_all_zeros(value):
    assert read(Odd, value) == [0, 0, 0]


def test_raw_values_of_any_type():
    assert read(Heading, (0, 1)) == read(Heading, np.array([0, 1])) == read(Word, "n") == [0, 1]


def test_unity_order_is_by_unsigned_value():
    assert read(Unity, Unity.A) == [1, 0, 0]
    assert read(Unity, Unity.A, order="unity") == [0, 0, 1]
    assert read(Unity, Unity.B, order="unity") == [1, 0, 0]


def test_a_flag_is_multi_hot():
    assert read(Keys, Keys.B | Keys.C) == read(Keys, 6) == [0, 1, 1]
    assert read(Keys, None) == read(Keys, Keys.NONE) == [0, 0, 0]


def test_bad_input():
    with pytest.raises(TypeError, match="subclass of Enum"):
        EnumSensor("obs", int)
    with pytest.raises(TypeError, match="whole numbers"):
        EnumSensor("obs", Word, order="unity")
    for value, message in (
        (np.nan, "finite"),
        (len, "calls nothing"),
        (np.array([1, 2]), "1 value, found 2"),
    ):
        with pytest.raises(ValueError, match=message):
            read(Odd, value)
