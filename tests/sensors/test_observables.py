from __future__ import annotations

import enum
import functools
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pygame
import pytest
from numpy.typing import NDArray

from sensorgym.sensors import Observable, ObservableSensor, SensorSuite, observable
from sensorgym.wrappers import SensorObservation
from tests.support import Counter, play

Mood = enum.Enum("Mood", "CALM ANGRY ASLEEP")
Keys = enum.Flag("Keys", "RED BLUE")


class Point(NamedTuple):
    x: float
    y: float


class Everything:
    g_vector: Annotated[pygame.Vector2, Observable()] = pygame.Vector2(7, 8)
    a_bool: Annotated[bool, Observable()] = True
    b_int: Annotated[int, Observable(low=0, high=9)] = 3
    c_enum: Annotated[Mood | None, Observable()] = Mood.ANGRY
    d_flag: Annotated[Keys, Observable()] = Keys.RED | Keys.BLUE
    e_literal: Annotated[Literal["x", "y"], Observable()] = "y"
    f_tuple: Annotated[tuple[float, bool], Observable()] = (0.5, False)
    h_array: Annotated[NDArray[np.float64], Observable(size=2)] = np.array([5.0, 6.0])
    i_point: Annotated[Point, Observable()] = Point(1, 2)
    unmarked: NoSuchName = 0  # noqa: F821

    @observable(name="B_first")
    def _private(self) -> float:
        return 0.25


def test_members_are_sorted_by_name_and_joined():
    suite = SensorSuite(ObservableSensor(), env=Everything())
    assert list(suite.explain(suite.reset()).items()) == [
        (f"observables.{label}", value)
        for label, value in {
            "B_first": 0.25, "a_bool": 1, "b_int": 3,
            "c_enum=CALM": 0, "c_enum=ANGRY": 1, "c_enum=ASLEEP": 0,
            "d_flag=RED": 1, "d_flag=BLUE": 1, "e_literal=x": 0, "e_literal=y": 1,
            "f_tuple[0]": 0.5, "f_tuple[1]": 0, "g_vector.x": 7, "g_vector.y": 8,
            "h_array[0]": 5, "h_array[1]": 6, "i_point.x": 1, "i_point.y": 2,
        }.items()
    ]  # fmt: skip
    spec = suite.specs["observables"]
    assert (spec.high[2], spec.continuous[:4]) == (9, (True, False, True, False))
    assert Everything()._private == 0.25


class Moody(Counter):
    count: Annotated[int, Observable(stack=2, low=1)]

    @observable(stack=3)
    def mood(self) -> Mood:
        return Mood(self.count)

    @observable
    def twice(self) -> float:
        return 2 * self.count


def test_a_stacked_enum_counts_its_size_once_per_frame():
    env = SensorObservation(Moody(), ObservableSensor())
    assert env.observation_space.shape == (2 + 3 * 3 + 1,)
    for _ in range(2):
        assert play(env, 1) == [
            [0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 2],
            [1, 2, 0, 0, 0, 1, 0, 0, 0, 1, 0, 4],
        ]
    assert env.reset()[0] in env.observation_space


class Child(Moody):
    own: Annotated[float, Observable()] = 7.0


def test_inherited_members_can_be_left_out():
    assert SensorObservation(Child(), ObservableSensor()).observation_space.shape == (13,)
    assert play(SensorObservation(Child(), ObservableSensor(inherited=False)), 0) == [[7]]


@dataclass
class Player:
    health: Annotated[float, Observable()]


class Late(Counter):
    def reset(self, **kwargs):
        self.player = Player(0.5)
        return super().reset(**kwargs)


def test_cls_serves_an_object_that_only_exists_after_reset():
    with pytest.raises(ValueError, match="cls="):
        SensorObservation(Late(), ObservableSensor("env.player"))
    assert play(SensorObservation(Late(), ObservableSensor("env.player", cls=Player)), 0) == [[0.5]]


class Unsupported(Counter):
    word: Annotated[str, Observable()]
    array: Annotated[np.ndarray, Observable()]
    lost: Annotated[NoSuchName, Observable()]  # noqa: F821

    @observable
    def bare(self):
        return 1


def test_all_unsupported_members_are_listed():
    with pytest.raises(TypeError, match=r"word \(str\).*array.*without size.*lost.*bare"):
        SensorObservation(Unsupported(), ObservableSensor())
    with pytest.raises(ValueError, match="no marked members"):
        SensorObservation(Counter(), ObservableSensor())


def test_a_bad_value_names_the_member():
    with pytest.raises(ValueError, match=r"'observables': 'health': expected numbers"):
        SensorSuite(ObservableSensor(), env=Player(None)).reset()


class Spellings:
    TOP = 9
    a: Annotated[float, observable] = 1
    b: Annotated[float, observable(high=TOP)] = 2

    @property
    def c(self) -> Annotated[float, Observable()]:
        return 3

    @functools.cached_property
    def d(self) -> Annotated[float, Observable()]:
        return 4


def test_other_spellings_of_a_mark_count():
    suite = SensorSuite(ObservableSensor(), env=Spellings())
    assert (suite.reset().tolist(), suite.specs["observables"].high[1]) == ([1, 2, 3, 4], 9)


class Misplaced(Spellings):
    default: float = Observable()
    sized: Annotated[float, Observable(size=3)]

    @property
    @observable
    def doubled(self) -> float:
        return 1


def test_a_misplaced_mark_is_never_dropped():
    with pytest.raises(TypeError, match="default.*Annotated.*doubled.*no @property.*sized.*size=3"):
        SensorSuite(ObservableSensor(), env=Misplaced())
