import dataclasses
import enum
import tomllib

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from sensorgym import sensors as s
from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Circles, MujocoScene, PygameScene, PymunkScene, Tiles


class Gear(enum.Enum):
    LOW, HIGH = 1, 2


@dataclasses.dataclass(frozen=True)
class Compass(s.Sensor):
    north: object = 0.0


TEXT = """\
# what the car sees
[[sensors]]
type = "RayPerceptionSensor"
tags = ["mur", "café", "食物"]
length = 20
modifiers = [{ type = "noise", std = 0.1 }, { type = "stack", n = 3 }]

[[sensors]]
type = "EnumSensor"
read = "env.gear"
enum = "tests.files.test_sensors:Gear"

[scene]
type = "PygameScene"
observer = "env.car"
tags.mur = "env.walls"
tags."café" = { type = "Circles", read = "env.cups", radius = 4 }
"""
IN_PYTHON = (
    [
        s.RayPerceptionSensor(["mur", "café", "食物"], 20).noise(0.1).stack(3),
        s.EnumSensor("env.gear", Gear),
    ],
    PygameScene("env.car", {"mur": "env.walls", "café": Circles("env.cups", 4)}),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sensors.toml"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_gives_what_python_gives(path, mark, line_end):
    path.write_bytes((mark + TEXT.replace("\n", line_end)).encode())
    assert load_sensors(path) == IN_PYTHON


@pytest.mark.parametrize(
    "scene",
    [
        None,
        IN_PYTHON[1],
        PygameScene(("env.x", "env.y"), {"wall": Tiles("env.map", ["#"], 8)}, "env.angle"),
        PymunkScene("env.space", "env.body", {"ball": ["env.a", "env.b"]}),
        MujocoScene("torso", {"floor": "floor"}),
    ],
)
def test_every_kind_round_trips(path, scene):
    sensors = [
        s.VectorSensor("info.x", size=2, low=[-np.inf, 0], high=np.float32([1, 2])).normalize(),
        s.RawSensor("info.mask", space=spaces.MultiBinary(3), goal=True),
        s.EnumSensor("env.gear", Gear, order="unity"),
        s.ObservableSensor("env.car", cls=Compass),
        s.RayPerceptionSensor(["a", None], 5, offset=(1, 0.5), ignore=["b"]).delay(2),
        s.LidarSensor(9, 3.5, pitch_degrees=[0, 10]).every(2).stack(2, "repeat", 3),
        s.ImageSensor(width=8, grayscale="luma"),
        s.CameraSensor(4, channels_first=True),
        s.GridSensor(["a"], 3, 5, 0.5, encoding="count"),
        s.BufferSensor("env.things", 4, 2),
        s.NearestSensor(["a"], 3, 9),
        s.ConcatSensor([s.VectorSensor().stack(2), s.VectorSensor("reward")]).delay(1),
        s.StackingSensor(Compass(north=1.5), 2, name="bearings"),
    ]
    save_sensors(path, sensors, scene)
    assert load_sensors(path) == (sensors, scene)


@given(st.lists(st.text(min_size=1), max_size=4, unique=True), st.floats(1e-9, 1e9))
def test_any_tag_stays_text(tmp_path_factory, tags, length):
    path = tmp_path_factory.getbasetemp() / "tags.toml"
    save_sensors(path, s.RayPerceptionSensor(tags, length))
    (record,) = tomllib.loads(path.read_bytes().decode())["sensors"]
    assert record == {"type": "RayPerceptionSensor", "tags": tags, "length": length}


LIDAR = '[[sensors]]\ntype = "LidarSensor"\nrays = 3\nlength = 5\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"\[\[sensors\]\] table for each sensor, found none"),
        (LIDAR.replace("[[sensors]]", "[sensors]"), "single brackets"),
        (LIDAR.replace("sensors", "sensor"), "closest is 'sensors'"),
        (LIDAR.replace("Lidar", "Lidr"), "sensor 1: .*closest is 'LidarSensor'"),
        (LIDAR + LIDAR.replace("length", "lenght"), "sensor 2: .*closest is 'length'"),
        (LIDAR + 'modifiers = [{type = "stak"}]', "closest is 'stack'"),
        (LIDAR.replace("3", '"3"'), "rays must be a whole number, found '3'"),
        (LIDAR.replace("3", "9999999999"), "at most 268,435,456 elements"),
        (LIDAR.replace("= 3", "3"), "line 3"),
        (LIDAR + "ignore = [", "line 5"),
        (LIDAR + LIDAR, "2 sensors named 'lidar'"),
        (LIDAR + '[scene]\ntype = "PygameSene"', r"\[scene\]: .*closest is 'PygameScene'"),
        ("version = 2\n" + LIDAR, "up to version 1, found version 2"),
        ('[[sensors]]\ntype = "os:getcwd"', "must be a subclass of Sensor"),
        ('[[sensors]]\ntype = "VectorSensor"\nread = "print(1)"', "must start with one of"),
        pytest.param("a = " + "[" * 5000, "nested too deeply|line 1", id="deep"),
        pytest.param(LIDAR + "#" * 2**20, "at most 1 MiB", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(path, text, message):
    path.write_text(text)
    with pytest.raises(ValueError, match=rf"sensors\.toml: .*({message})"):
        load_sensors(path)


def test_another_encoding_is_named(path):
    path.write_bytes(TEXT.replace("食物", "").encode("cp1252"))
    with pytest.raises(ValueError, match="expected UTF-8 text, found the byte 0xe9 at line 4"):
        load_sensors(path)


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        (s.VectorSensor(lambda step: 0, size=1), "'vector' cannot be saved: read is a function"),
        (s.EnumSensor("env.a", enum.Enum("Local", "A")), "enum is a class that no import finds"),
        (Compass(north=None), "north holds None"),
        (Compass(north=float("nan")), "it would load as"),
    ],
)
def test_what_cannot_be_saved_leaves_the_old_file(path, sensor, message):
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        save_sensors(path, [sensor])
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]
