"""`describe`, `flat_labels` and `slices`."""

import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.sensors import (
    CameraSensor,
    ConcatSensor,
    ImageSensor,
    LidarSensor,
    NearestSensor,
    ObservableSensor,
    RayPerceptionSensor,
    SensorSuite,
    VectorSensor,
)
from sensorgym.wrappers import SensorObservation, parallel, vector

FOOD = "sensorgym/FoodCollector-v0"
RAYS = RayPerceptionSensor(tags=["food", "poison", "wall"], length=20)
NEAREST = NearestSensor(["food"], 3, max_distance=30)


def test_describe_gives_the_structure_and_every_label_on_request():
    env = SensorObservation(gym.make(FOOD), [RAYS.stack(3), ObservableSensor()])
    assert len(env.describe()) < 600
    assert env.describe().splitlines()[1:5] == [
        "    3 frames × 7 rays × food, poison, wall, missed, fraction",
        "    frames: t-2, t-1, t",
        "    rays: ahead, right23.3, left23.3, right46.7, left46.7, right70, left70",
        "    first label: ahead.food[t-2]",
    ]
    env = SensorObservation(gym.make(FOOD), RAYS.stack(30))
    listed = env.describe(labels=True).replace(",", " ").partition("\n")[2].split()
    assert listed == list(env.specs["rays"].labels)


def test_describe_gives_the_parts_of_a_joined_sensor_with_their_bounds():
    place = VectorSensor(size=2, low=[0, -5], high=9, labels=["x", "y"], name="place")
    many = VectorSensor("info.many", size=1000, low=0, high=1, name="many")
    assert SensorSuite(ConcatSensor([place.stack(2), many])).describe().splitlines() == [
        "concat: shape (1004,), float32, -5 to 9",
        "    place: 2 frames × x (0 to 9), y",
        "        frames: t-1, t",
        "    many (0 to 1): 0 ... 999",
    ]


@pytest.mark.parametrize(
    "sensor",
    [
        LidarSensor(360, length=5).stack(40),
        RAYS.stack(30).select("*food*"),
        ConcatSensor([CameraSensor(10).stack(2), NEAREST, ObservableSensor()]).stack(2),
    ],
    ids=["lidar", "selected", "joined"],
)
def test_describe_stays_short(sensor):
    assert len(SensorObservation(gym.make(FOOD), sensor).describe()) < 600


def assert_named(env, flat):
    explained = env.explain(flat)
    assert len(set(env.flat_labels)) == len(flat)
    for label, value in zip(env.flat_labels, flat, strict=True):
        if label in explained:
            assert explained[label] == value
        else:
            key, indices = re.fullmatch(r"(.*)\[([\d, ]+)\]", label).groups()
            assert explained[key][tuple(map(int, indices.split(",")))] == value


def test_flat_labels_name_what_explain_gives_and_slices_what_each_sensor_gives():
    sensors = [RAYS.stack(2), NEAREST, ObservableSensor()]
    flat, apart = (SensorObservation(gym.make(FOOD), sensors, flatten=it) for it in (True, False))
    values, parts = flat.reset(seed=0)[0], apart.reset(seed=0)[0]
    assert_named(flat, values)
    assert list(flat.slices) == ["rays", "nearest", "observables"]
    for name, place in flat.slices.items():
        assert values[place].tolist() == parts[name].ravel().tolist()
    for other in apart, vector.SensorObservation(gym.make_vec(FOOD, 2), sensors):
        assert (other.flat_labels, other.slices) == (flat.flat_labels, flat.slices)


@pytest.mark.parametrize("channels_first", [False, True])
def test_the_flat_labels_of_an_image(channels_first):
    space = spaces.Box(0, 255, (4, 5, 3), np.uint8)
    suite = SensorSuite(ImageSensor("obs", channels_first=channels_first), space, flatten=True)
    picture = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    values = suite.reset(picture)
    assert_named(suite, values)
    assert round(values[suite.flat_labels.index("image.green[3, 2]")] * 255) == picture[3, 2, 1]


def test_a_team_has_them_by_agent():
    game = parallel_env()
    first, *others = game.possible_agents
    lidar = LidarSensor(2, length=5)
    env = parallel.SensorObservation(game, {first: [lidar, RAYS]} | dict.fromkeys(others, RAYS))
    assert env.slices[first] == {"lidar": slice(0, 2), "rays": slice(2, 37)}
    assert env.slices[others[0]] == {"rays": slice(0, 35)}
    assert env.flat_labels[first][2:] == env.flat_labels[others[0]]
    assert env.flat_labels[others[0]][1] == "rays.ahead.poison"
    assert "left70.wall" in env.describe(labels=True) and "left70.wall" not in env.describe()


def test_a_lone_number_is_described_in_one_line_unless_it_has_a_label():
    sensors = [VectorSensor("env.x", size=1), VectorSensor("env.y", size=1, labels=["metres"])]
    lines = SensorObservation(gym.make("CartPole-v1"), sensors).describe().splitlines()
    assert [line.split(":")[0] for line in lines[:3]] == ["x", "y", "    metres"]
