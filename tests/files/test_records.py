"""What descriptions take from other libraries, and what a record may make an import do."""

import collections
import dataclasses
import enum
from collections import UserDict, UserList
from types import MappingProxyType

import pytest
from gymnasium import spaces

from sensorgym._base.descriptions import from_record
from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Circles, PygameScene
from sensorgym.sensors import EnumSensor, RayPerceptionSensor, Sensor, VectorSensor
from tests.files.foreign import Tensor

RAN = []


class Meta(type):
    @property
    def kind(cls):
        RAN.append("the class's property")
        return Holder.Gear


class Holder(metaclass=Meta):
    class Gear(enum.Enum):
        LOW, HIGH = 1, 2

    @property
    def gear(self):
        RAN.append("the object's property")
        return Holder.Gear


HOLDER = Holder()
RAYS = {
    "type": "RayPerceptionSensor",
    "tags": ["a", "b"],
    "length": 5,
    "modifiers": [{"type": "stack", "n": 2}],
}
SCENE = {
    "type": "PygameScene",
    "observer": "env.me",
    "tags": {"a": "env.a", "b": {"type": "Circles", "read": "env.b", "radius": 2}},
}


def config(value):
    if isinstance(value, dict):
        return UserDict({key: config(item) for key, item in value.items()})
    return UserList(map(config, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("library", ["stand-in", "omegaconf"])
def test_any_mapping_and_sequence_make_a_record(library, tmp_path):
    make = config if library == "stand-in" else pytest.importorskip(library).OmegaConf.create
    rays = RayPerceptionSensor(["a", "b"], length=5).stack(2)
    scene = PygameScene(observer="env.me", tags={"a": "env.a", "b": Circles("env.b", radius=2)})
    assert from_record(Sensor, make(RAYS)) == rays
    assert RayPerceptionSensor(make(["a", "b"]), length=5) == rays.sensor
    assert PygameScene(observer="env.me", tags=make(SCENE["tags"])) == scene
    save_sensors(tmp_path / "s.toml", make([RAYS]), make(SCENE))
    assert load_sensors(tmp_path / "s.toml") == ([rays], scene)


def test_settings_may_be_tensors():
    found = VectorSensor(low=Tensor(-1.0), high=[Tensor(2.0), 3], indices=Tensor([1, 0]))
    assert found == VectorSensor(low=-1.0, high=[2.0, 3], indices=[1, 0])
    with pytest.raises(TypeError, match="VectorSensor: low must be an array on the CPU"):
        VectorSensor(low=Tensor(1.0, on_gpu=True))


def test_a_users_own_field_keeps_its_object():
    @dataclasses.dataclass(frozen=True)
    class Mine(VectorSensor):
        own: object = None

    for own in (Tensor([1.0]), collections.deque(), MappingProxyType({}), spaces.Tuple([])):
        sensor = Mine(own=own, indices=UserList([0]))
        assert sensor.own is own and sensor.indices == (0,)


def load(folder, text):
    (folder / "s.toml").write_text(f"[[sensors]]\n{text}")
    return load_sensors(folder / "s.toml")[0]


def with_enum(folder, path):
    return load(folder, f'type = "EnumSensor"\nread = "obs"\nenum = "{path}"')


@pytest.mark.parametrize("name", ["HOLDER.gear", "HOLDER.Gear", "Holder.kind", "Holder.gear.fget"])
def test_only_modules_and_classes_are_walked(tmp_path, name):
    with pytest.raises(ValueError, match=rf"s\.toml: sensor 1: .*{name}'"):
        with_enum(tmp_path, f"{__name__}:{name}")
    assert not RAN
    assert with_enum(tmp_path, f"{__name__}:Holder.Gear") == [EnumSensor("obs", Holder.Gear)]


@pytest.mark.parametrize("dtype", ["(2,f4", "f4,,"])
def test_a_dtype_that_does_not_parse(tmp_path, dtype):
    with pytest.raises(ValueError, match=r"s\.toml: sensor 1: RawSensor"):
        load(tmp_path, f'type = "RawSensor"\nspace = {{ shape = [2], dtype = "{dtype}" }}')
