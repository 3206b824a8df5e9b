import enum
import json

import gymnasium as gym
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym.files import check_layout, save_layout
from sensorgym.scene import PygameScene
from sensorgym.wrappers import SensorObservation, vector

ID, TAGS = "sensorgym/FoodCollector-v0", ["food", "poison", "wall"]
RAYS, STATE = s.RayPerceptionSensor(TAGS, 20), s.VectorSensor()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "layout.json"


def wrapped(*sensors, **options):
    return SensorObservation(gym.make(ID), list(sensors), **options)


def difference(path, before, after):
    save_layout(path, before)
    check_layout(path, before)
    with pytest.raises(ValueError, match=r"does not match .*layout\.json") as caught:
        check_layout(path, after)
    return str(caught.value)


def test_the_file_is_strict_versioned_json(path):
    save_layout(path, SensorObservation(gym.make("CartPole-v1"), STATE))
    document = json.loads(path.read_text(), parse_constant=pytest.fail)
    (sensor,) = document["observers"][0]["sensors"]
    assert document["version"] == 2
    assert sensor["settings"] == {"type": "VectorSensor"}
    assert (sensor["spec"]["shape"], sensor["spec"]["high"][1]) == ([4], "inf")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (RAYS.stack(2), "shape was (35,), is now (70,)"),
        (s.RayPerceptionSensor(TAGS[::-1], 20), "is now ['wall', 'poison', 'food']"),
        (s.RayPerceptionSensor(TAGS, 20, order="left_to_right"), "labels are reordered"),
        (s.RayPerceptionSensor(TAGS, 20, max_degrees=60), "max_degrees was the default, is now 60"),
        (s.RayPerceptionSensor(TAGS, 21), "length was 20.0, is now 21.0"),
        (RAYS.delay(1), "modifiers was the default"),
        (s.RayPerceptionSensor(TAGS, 20, name="eyes"), "'rays' is missing now"),
    ],
)
def test_a_changed_sensor(path, other, words):
    assert words in difference(path, wrapped(RAYS), wrapped(other))


def test_reordered_enum_members(path):
    envs = [wrapped(s.EnumSensor("info.food", enum.Enum("Kind", m))) for m in ("A B C", "A C B")]
    assert "2 of 3 labels are reordered: label 1 was 'B', is now 'C'" in difference(path, *envs)


def test_order_form_bounds_and_adapter(path):
    assert "order of the sensors" in difference(path, wrapped(RAYS, STATE), wrapped(STATE, RAYS))
    assert "one flat vector" in difference(path, wrapped(RAYS), wrapped(RAYS, flatten=True))
    suites = [s.SensorSuite(STATE, spaces.Box(0, high, (2,))) for high in (1, 2)]
    assert "high was 1.0, is now 2.0" in difference(path, *suites)
    scenes = [PygameScene("env.me", {"a": "env.a"}, clockwise=c) for c in (False, True)]
    envs = [wrapped(STATE, scene=scene) for scene in scenes]
    assert "scene.clockwise" in difference(path, *envs)


def test_a_late_difference_in_a_long_list_is_shown(path):
    tags = [f"tag{i}" for i in range(30)]
    envs = [wrapped(s.RayPerceptionSensor(t, 5)) for t in (tags, [*tags[:-1], "other"])]
    assert "tags[29] was 'tag29', is now 'other'" in difference(path, *envs)


def test_tags_that_look_alike_are_spelled_out(path):
    envs = [wrapped(s.RayPerceptionSensor([tag], 5)) for tag in ("\xe9", "e\u0301")]
    assert r"tags was ['\xe9'], is now ['e\u0301']" in difference(path, *envs)


def test_one_env_a_batch_and_a_suite_match(path):
    def sensors():
        return [RAYS.stack(2), s.VectorSensor(lambda step: 0, size=1)]

    save_layout(path, wrapped(*sensors()))
    for env in (
        gym.wrappers.RecordEpisodeStatistics(wrapped(*sensors())),
        vector.SensorObservation(gym.make_vec(ID, 3), sensors()),
        gym.vector.SyncVectorEnv([lambda: wrapped(*sensors())]),
        s.SensorSuite(sensors(), env=gym.make(ID)),
    ):
        check_layout(path, env)
        save_layout(path.with_suffix(".other"), env)
        assert path.with_suffix(".other").read_text() == path.read_text()


def test_agents(path):
    pettingzoo = pytest.importorskip("pettingzoo")
    from sensorgym.wrappers import parallel

    class Pair(pettingzoo.ParallelEnv):
        possible_agents = ["red", "blue"]

        def observation_space(self, agent):
            return spaces.Box(0, 1, (2,))

        action_space = observation_space

    alike = parallel.SensorObservation(Pair(), [STATE])
    unlike = parallel.SensorObservation(Pair(), {"red": [STATE], "blue": [STATE.stack(2)]})
    words = difference(path, alike, unlike)
    assert "agent 'blue': sensor 'state': shape was (2,), is now (4,)" in words
    assert "red" not in words.split("\n", 1)[1]
    save_layout(path, unlike)
    check_layout(path, s.SensorSuite([STATE.stack(2)], spaces.Box(0, 1, (2,))))
    with pytest.raises(ValueError, match="shape"):
        check_layout(path, s.SensorSuite([STATE.stack(3)], spaces.Box(0, 1, (2,))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1"),
        ("[]", "expected a file from save_layout"),
        ('{"format": "sensorgym layout", "version": 3}', "found version 3"),
        ('{"format": "sensorgym layout", "version": 1, "observers": []}', "damaged"),
        ('{"format": "sensorgym layout", "version": 1, "observers": [{}]}', "damaged"),
    ],
)
def test_a_bad_file(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=rf"layout\.json: .*{message}"):
        check_layout(path, wrapped(STATE))


def test_an_env_without_sensors(path):
    with pytest.raises(TypeError, match="wrapped in SensorObservation"):
        save_layout(path, gym.make(ID))
    assert not path.exists()
