"""`TextSensor`."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.sensors import SensorSuite, TextSensor
from sensorgym.wrappers import vector
from tests.support import Playback

WORDS = ["Go", "to", "the", "red_key", "don't", ",", "café", "दरवाज़ा"]
SENSOR = TextSensor("info.say", WORDS, 4)


def read(text, sensor=SENSOR):
    return SensorSuite(sensor).reset(info={"say": text})


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("go to the red_key", [1, 2, 3, 4]),
        ("  GO;to...\tThe\n", [1, 2, 3, 0]),
        ("go,to", [1, 6, 2, 0]),
        ("“Don\u2019t go!” dont", [5, 1, 5, 0]),
        ("go-to CAFE\u0301", [1, 2, 7, 0]),
        ("दरवाज़ा।", [8, 0, 0, 0]),
        ("", [0, 0, 0, 0]),
        (None, [0, 0, 0, 0]),
        (np.str_("the"), [3, 0, 0, 0]),
    ],
)
def test_each_word_is_its_place_in_the_vocabulary_plus_one(text, numbers):
    found = read(text)
    assert (found.tolist(), found.dtype) == (numbers, np.int64)


def test_a_shorter_text_leaves_no_word_of_the_last_one():
    suite = SensorSuite([SENSOR])
    suite.reset(info={"say": "go to the café"})
    assert suite.step(info={"say": "the"})["text"].tolist() == [3, 0, 0, 0]
    assert suite.observation_space["text"] == gym.spaces.Box(0, 8, (4,), np.int64)
    assert suite.specs["text"].labels == ("word[0]", "word[1]", "word[2]", "word[3]")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("go to teh", "found 'teh' in 'go to teh'.*closest is 'the'"),
        ("go go go go go", "at most max_words=4 words, found 5"),
        (7, "expected text, found int 7"),
        (["go"], "expected text, found list"),
    ],
)
def test_a_text_that_does_not_fit_raises(text, problem):
    with pytest.raises(ValueError, match=f"TextSensor 'text': .*{problem}"):
        read(text)


@pytest.mark.parametrize(
    ("vocabulary", "problem"),
    [
        ("go left", "must be a list of words"),
        ({"go", "left"}, "must be a list of words"),
        (["pick up"], "one word, found 'pick up'"),
        (["..."], r"one word, found '\.\.\.'"),
        ([3], "one word, found 3"),
        (["Go", "go"], "'go'"),
        ([], "number of words"),
    ],
)
def test_a_bad_vocabulary_is_refused(vocabulary, problem):
    with pytest.raises((TypeError, ValueError), match=f"TextSensor 'text'.*{problem}"):
        TextSensor("obs", vocabulary, 3)


def test_its_one_hots_are_labelled_by_word():
    sensor = TextSensor("info.say", ["left", "right"], 2)
    assert read("right", sensor.one_hot(3)).tolist() == [[0, 0, 1], [1, 0, 0]]
    labels = SensorSuite(sensor.delay(1).one_hot(4)).specs["text"].labels
    assert labels == ("no word", "left", "right", "(3)")
    with pytest.raises(ValueError, match="n must be at least 3, found 2"):
        SensorSuite(sensor.one_hot(2))


@pytest.mark.parametrize("read", ["obs", "obs.order"])
def test_a_vector_env_gives_a_text_for_each_row(read):
    space = gym.spaces.Text(20, charset="goleftrih ")
    wrap = (lambda it: it) if read == "obs" else (lambda it: {"order": it})
    space = space if read == "obs" else gym.spaces.Dict(wrap(space))
    texts = ["go left", "right"], ["left", "go"]
    envs = [lambda own=own: Playback(space, map(wrap, own)) for own in texts]
    sensor = TextSensor(read, ["go", "left", "right"], 2)
    env = vector.SensorObservation(gym.vector.SyncVectorEnv(envs), sensor)
    assert env.reset()[0].tolist() == [[1, 2], [2, 0]]
    assert env.step([0, 0])[0].tolist() == [[3, 0], [1, 0]]
