"""The adapters on other libraries' arrays and containers."""

from collections import UserDict, UserList, defaultdict, deque
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pygame
import pymunk
import pytest

from sensorgym.scene import Boxes, Circles, PygameScene, PymunkScene, Segments, Tiles
from sensorgym.sensors import LidarSensor, SensorSuite
from sensorgym.wrappers import vector
from tests.scene.adapters.stages import Batch
from tests.scene.adapters.test_pygame import RAY, read, sprite, suite


class Foreign:
    """The least that another library's array is."""

    def __init__(self, values):
        self.values = np.asarray(values, np.float32)
        self.ndim = self.values.ndim

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __getitem__(self, index):
        return type(self)(self.values[index])

    def __iter__(self):
        return map(type(self), self.values)

    def __len__(self):
        return len(self.values)


class OnGpu(Foreign):
    def __dlpack_device__(self):
        return 2, 0


@pytest.fixture(params=["stand-in", "torch", "jax"])
def array(request):
    if request.param == "torch":
        torch = pytest.importorskip("torch")
        return lambda values: torch.tensor(values, dtype=torch.float32, requires_grad=True)
    return pytest.importorskip("jax.numpy").array if request.param == "jax" else Foreign


@pytest.fixture(params=["deque", "UserList", "OmegaConf"])
def sequence(request):
    if request.param == "OmegaConf":
        return pytest.importorskip("omegaconf").OmegaConf.create
    return deque if request.param == "deque" else UserList


def test_things_in_arrays(array):
    line, tiles = [[40, -9], [40, 9]], [[0, 0, 1], [1, 0, 0]]
    x, y = array(50), array(0)
    for things, value in [
        (Circles("env.it", 10), array([[50, 0], [90, 0]])),
        (Circles("env.it", 10), array([50, 0])),
        (Circles("env.it", 10), [array([50, 0]), array([90, 0])]),
        (Circles("env.it", 10), [(x, y), {"x": x, "y": y}, SimpleNamespace(x=x, y=y)]),
        (Circles((50, 0), "env.it"), array(10)),
        (Circles((50, 0), "env.it"), [array(10)]),
        (Boxes((50, 0), "env.it"), array([[20, 4]])),
        (Boxes((50, 0), ("env.it", 4)), array(20)),
        (Segments("env.it"), array(line)),
        (Segments("env.it"), [array(line)]),
        (Segments("env.it"), [array([40, -9, 40, 9])]),
        (Segments("env.it"), list(map(array, [40, -9, 40, 9]))),
        (Tiles("env.it", 1, 20), array(tiles)),
        (Tiles("env.it", 1, 20), list(map(array, tiles))),
        (Tiles("env.it", 1, 20), [list(map(array, row)) for row in tiles]),
        ("env.it", sprite((49, -1, 2, 2), radius=array(10))),
    ]:
        assert read(things, value, (0, 1e-3)) == pytest.approx(0.4), (things, value)


def test_observers_and_headings_in_arrays(array):
    scene = PygameScene("env.me", {"wall": "env.wall"}, heading="env.way")
    wall = pygame.Rect(0, 0, 99, 10)
    for me in (array([5, 50]), (array(5), array(50))):
        for way in (array(90), array([90]), array([0, -2]), [array(0), array(-2)]):
            assert suite(scene, me=me, way=way, wall=wall).reset() == pytest.approx(0.4)


def test_the_head_of_a_snake_in_arrays_is_its_own_body(array):
    scene, points = PygameScene("env.snake.0", {"body": Boxes("env.snake", 2)}), [[0, 0], [41, 0]]
    for snake in (array(points), list(map(array, points))):
        assert suite(scene, snake=snake).reset() == pytest.approx(0.4)


def test_a_batch_in_arrays(array):
    scene = PygameScene("env.me", {"ball": Circles("env.balls", 10)}, heading="env.way")
    balls = array([[[50, 0]], [[5, -30]]])
    inner = Batch(2, me=array([[0, 0], [5, 0]]), way=array([0, 90]), balls=balls)
    obs = vector.SensorObservation(inner, RAY, scene=scene).reset()[0]
    assert obs.ravel() == pytest.approx([0.4, 0.2])


@pytest.mark.parametrize(
    "things", [Circles("env.it", 1), Segments("env.it"), Tiles("env.it", 1, 1)]
)
def test_an_array_on_a_gpu_is_refused_by_name(things):
    points = [[0, 1], [2, 3]]
    for value in (OnGpu(points), list(map(OnGpu, points))):
        with pytest.raises(TypeError, match=r"PygameScene cannot read 'env.it': .*CPU"):
            read(things, value)


def test_things_in_sequences(sequence):
    for things, value in [
        (Circles("env.it", 10), [[50, 0], [90, 0]]),
        (Circles("env.it", 10), [{"x": 50, "y": 0}]),
        (Boxes((50, 0), "env.it"), [20, 4]),
        (Segments("env.it"), [[40, -9], [40, 9]]),
        (Tiles("env.it", 1, 20), [[0, 0, 1], [1, 0, 0]]),
        (Tiles("env.it", "#", 20), ["..#", "#.."]),
    ]:
        assert read(things, sequence(value), sequence([0, 1e-3])) == pytest.approx(0.4)


def test_declarations_in_arrays(array):
    assert Boxes(array([1, 2]), array([3, 4])) == Boxes((1, 2), (3, 4))
    assert Circles("env.a", array(2)) == Circles("env.a", 2)
    tiles = Tiles("env.a", array([1, 2]), array(8), origin=array([3, 4]))
    assert tiles == Tiles("env.a", [1, 2], 8, origin=(3, 4))


def test_declarations_in_containers(sequence):
    def scenes(many, mapping):
        tiles = {"type": "Tiles", "read": "env.c", "values": [1, 2], "cell_size": 8}
        tags = mapping({"a": many(["env.a", "env.b"])})
        return (
            PygameScene(many(["env.x", 3]), mapping({"a": many(["env.a", tiles])})),
            PymunkScene("env.space", "env.me", tags, exclude=many(["env.c"])),
            Tiles("env.a", many([1, 2]), 8, origin=many([3, 4])),
        )

    assert scenes(sequence, MappingProxyType) == scenes(list, dict)


def test_bodies_in_any_container():
    space, me, other = pymunk.Space(), pymunk.Body(1, 1), pymunk.Body(1, 1)
    space.add(me, other, pymunk.Circle(other, 1, (5, 0)))
    env = SimpleNamespace(space=space, me=me, hidden=UserDict(a=deque([other])))
    scene = PymunkScene("env.space", "env.me", exclude="env.hidden")
    lidar = SensorSuite(LidarSensor(1, 10), env=env, scene=scene)
    assert lidar.reset() == 1
    env.hidden.clear()
    assert lidar.step() == pytest.approx(0.4)


def test_a_defaultdict_gains_no_keys():
    points = defaultdict(list, a=defaultdict(float, x=50, y=0))
    assert read(Circles("env.it", 10), points) == pytest.approx(0.4)
    assert read(Circles("env.it.b", 10), points) == 1
    assert points == {"a": {"x": 50, "y": 0}}


def test_a_dict_is_no_row_of_tiles_and_no_pair():
    row = defaultdict(int, {0: 1, 1: 0})
    with pytest.raises(TypeError, match="for each row of the map, found defaultdict"):
        read(Tiles("env.it", 1, 1), [row])
    with pytest.raises(TypeError, match="origin must be"):
        Tiles("env.it", 1, 1, origin=row)
