"""Under default settings, a 2-D world neither blinds its sensors nor goes stale."""

import dataclasses
import math
import pickle
from types import SimpleNamespace

import Box2D
import gymnasium as gym
import numpy as np
import pygame
import pymunk
import pytest

from sensorgym import SensorWarning
from sensorgym.files import check_layout, load_sensors, save_layout, save_sensors
from sensorgym.scene import (
    Box2DScene,
    Boxes,
    Circles,
    Pixels,
    PygameScene,
    PymunkScene,
    Scene,
    Segments,
    Sprites,
    Tiles,
)
from sensorgym.sensors import FirstPersonSensor, LidarSensor, NearestSensor, SensorSuite
from sensorgym.wrappers import SensorObservation

RAY = LidarSensor(1, 100)
FAN = LidarSensor(36, 20)
ENDS = [(20 * math.cos(turn), 20 * math.sin(turn)) for turn in np.arange(36) * math.pi / 18]
SQUARE = [(8, -3), (10, -3), (10, 3), (8, 3)]


def suite(scene, sensor=RAY, **things):
    env = SimpleNamespace(**things)
    return env, SensorSuite(sensor, env=env, scene=scene)


def ahead(reading):
    return round(100 * reading.item(), 4)


def engine_with_trigger(engine):
    """An observer inside a trigger, and a wall 8 ahead. Returns also the trigger's body."""
    if engine is PymunkScene:
        world, me, zone = pymunk.Space(), pymunk.Body(1, 1), pymunk.Body(1, 1)
        trigger = pymunk.Circle(zone, 3, (1, 0))
        world.add(me, zone, trigger, pymunk.Poly(world.static_body, SQUARE))
    else:
        world = Box2D.b2World()
        me, zone = world.CreateDynamicBody(), world.CreateStaticBody()
        trigger = zone.CreateCircleFixture(radius=3, pos=(1, 0))
        world.CreateStaticBody().CreatePolygonFixture(vertices=SQUARE)
    trigger.sensor = True
    return {"world": world, "me": me, "zone": zone, "trigger": trigger}


@pytest.mark.parametrize("engine", [PymunkScene, Box2DScene])
@pytest.mark.parametrize(
    ("tags", "distance"), [({}, 8), ({"goal": "env.trigger"}, 0), ({"goal": "env.zone"}, 0)]
)
def test_a_trigger_is_unseen_unless_it_is_tagged(engine, tags, distance):
    _, sensors = suite(engine("env.world", "env.me", tags), **engine_with_trigger(engine))
    assert ahead(sensors.reset()) == distance


@pytest.mark.parametrize("engine", [PymunkScene, Box2DScene])
def test_a_shape_may_become_a_trigger_and_stop_being_one(engine):
    env, sensors = suite(engine("env.world", "env.me"), **engine_with_trigger(engine))
    sensors.reset()
    for is_trigger, distance in ((False, 0), (True, 8)):
        env.trigger.sensor = is_trigger
        assert ahead(sensors.step()) == distance


def test_the_road_of_car_racing_does_not_blind_a_lidar():
    env = SensorObservation(
        gym.make("CarRacing-v3"), FAN, scene=Box2DScene("env.world", "env.car.hull")
    )
    assert env.reset(seed=0)[0].tolist() == [1] * 36


def ring(count, x):
    turns = np.arange(count) * 2 * math.pi / count + 0.1
    return [(x + 3 * math.cos(turn), 3 * math.sin(turn)) for turn in turns]


def circle(body):
    return pymunk.Circle(body, 2, (8, 0))


def segment(body):
    return pymunk.Segment(body, (8, -5), (8, 5), 0)


def square(body):
    return pymunk.Poly(body, SQUARE)


def nonagon(body):
    return pymunk.Poly(body, ring(9, 9))


PYMUNK_EDITS = {
    "a circle's radius": (circle, lambda it: it.unsafe_set_radius(4)),
    "a circle's offset": (circle, lambda it: it.unsafe_set_offset((4, 1))),
    "a segment's ends": (segment, lambda it: it.unsafe_set_endpoints((2, -5), (2, 5))),
    "a segment's turn": (segment, lambda it: it.unsafe_set_endpoints((5, -4), (11, 4))),
    "a segment's radius": (segment, lambda it: it.unsafe_set_radius(1)),
    "a polygon's radius": (square, lambda it: it.unsafe_set_radius(1)),
    "a polygon's corners": (square, lambda it: it.unsafe_set_vertices(ring(4, 6))),
    "more corners": (square, lambda it: it.unsafe_set_vertices(ring(9, 6))),
    "many corners": (nonagon, lambda it: it.unsafe_set_vertices(ring(9, 6))),
    "fewer corners": (nonagon, lambda it: it.unsafe_set_vertices(ring(3, 6))),
}


def pymunks_own(shape):
    shape.cache_bb()
    hits = [shape.segment_query((0, 0), end) for end in ENDS]
    return [hit.alpha if hit else 1 for hit in hits]


@pytest.mark.parametrize("name", PYMUNK_EDITS)
def test_an_edit_of_a_pymunk_shape_is_seen_at_once(name):
    make, edit = PYMUNK_EDITS[name]
    space, me = pymunk.Space(), pymunk.Body(1, 1)
    space.add(me, shape := make(space.static_body))
    _, sensors = suite(PymunkScene("env.space", "env.me"), FAN, space=space, me=me)
    before = sensors.reset()
    edit(shape)
    assert not np.allclose(before, pymunks_own(shape), atol=0.01)
    np.testing.assert_allclose(sensors.step(), pymunks_own(shape), atol=1e-6)


def test_a_pymunk_shape_that_gets_another_body_is_seen_there():
    space, me, near = pymunk.Space(), pymunk.Body(1, 1), pymunk.Body(1, 1)
    near.position = (-3, 0)
    space.add(me, near, shape := circle(space.static_body))
    _, sensors = suite(PymunkScene("env.space", "env.me"), space=space, me=me)
    assert ahead(sensors.reset()) == 6
    space.remove(shape)
    shape.body = near
    space.add(shape)
    assert ahead(sensors.step()) == 3


@pytest.mark.parametrize(
    ("shape", "name", "value", "distance"),
    [
        (Box2D.b2CircleShape(radius=2, pos=(10, 0)), "radius", 5, 5),
        (Box2D.b2CircleShape(radius=2, pos=(10, 0)), "pos", (4, 0), 2),
        (Box2D.b2EdgeShape(vertices=[(8, -5), (8, 5)]), "vertices", [(2, -5), (2, 5)], 2),
        (Box2D.b2PolygonShape(vertices=SQUARE), "vertices", [(3, -1), (5, 0), (3, 1)], 3),
        (Box2D.b2PolygonShape(vertices=SQUARE), "box", (1, 1, (5, 0), 0), 4),
    ],
    ids=["radius", "pos", "edge", "polygon", "box"],
)
def test_an_edit_of_a_box2d_shape_is_seen_at_once(shape, name, value, distance):
    world = Box2D.b2World()
    fixture = world.CreateStaticBody().CreateFixture(shape=shape)
    _, sensors = suite(Box2DScene("env.world", "env.me"), world=world, me=world.CreateDynamicBody())
    assert ahead(sensors.reset()) == 8
    setattr(fixture.shape, name, value)
    assert ahead(sensors.step()) == distance


def picture_world(kind, **options):
    """A declaration, what its source gives, and a function that draws a wall at some x."""
    if kind.endswith("mask"):
        picture = pygame.mask.Mask((90, 3))
        paint = picture.set_at
    else:
        picture = pygame.Surface((90, 3), pygame.SRCALPHA)

        def paint(point):
            picture.set_at(point, "white")

    paint((50, 1))
    if kind == "mask":
        return "env.it", picture, paint
    if kind == "surface":
        return Pixels("env.it", "white", **options), picture, paint
    sprite = SimpleNamespace(rect=pygame.Rect(0, 0, 90, 3), **{kind.split()[-1]: picture})
    return Sprites("env.it", mask=True, **options), [sprite], paint


@pytest.mark.parametrize("kind", ["mask", "surface", "sprite's mask", "sprite's image"])
def test_drawing_on_the_same_picture_is_seen_at_once(kind):
    declared, value, paint = picture_world(kind)
    _, sensors = suite(PygameScene((0.5, 1.5), {"wall": declared}), it=value)
    assert ahead(sensors.reset()) == ahead(sensors.step()) == 49.5
    for x in (30, 2):
        paint((x, 1))
        assert ahead(sensors.step()) == x - 0.5


def test_a_new_palette_is_seen_at_once():
    track = pygame.Surface((90, 3), 0, 8)
    track.set_palette([(0, 0, 0), (255, 255, 255), (255, 0, 0)])
    track.set_at((50, 1), 1), track.set_at((20, 1), 2)
    _, sensors = suite(PygameScene((0, 1.5), {"wall": Pixels("env.it", "white")}), it=track)
    assert ahead(sensors.reset()) == 50
    track.set_palette_at(2, (255, 255, 255))
    assert ahead(sensors.step()) == 20


@pytest.mark.parametrize("kind", ["surface", "sprite's mask", "sprite's image"])
def test_a_static_declaration_is_read_at_reset_alone(kind):
    declared, value, paint = picture_world(kind, static=True)
    env, sensors = suite(PygameScene("env.me", {"wall": declared}), it=value, me=(0, 1.5))
    assert ahead(sensors.reset()) == 50
    paint((20, 1))
    del env.it
    env.me = (5, 1.5)
    assert ahead(sensors.step()) == 45
    env.it = value
    assert ahead(sensors.reset()) == 15


def test_the_observer_cannot_be_static():
    with pytest.raises(ValueError, match="observer is read at every step"):
        PygameScene(Sprites("env.me", static=True))


@pytest.mark.parametrize(
    "level",
    [
        lambda: np.array([[0, 0, 0, 1]]),
        lambda: [[0, 0, 0, 1]],
        lambda: [bytearray([0, 0, 0, 1])],
        lambda: [np.array([0, 0, 0, 1])],
        lambda: [[np.array(it) for it in (0, 0, 0, 1)]],
    ],
)
def test_a_tile_that_changes_in_place_is_seen_at_once(level):
    env, sensors = suite(PygameScene((0, 5), {"wall": Tiles("env.it", 1, 10)}), it=level())
    assert ahead(sensors.reset()) == 30
    if isinstance(cell := env.it[0][1], np.ndarray):
        cell += 1
    else:
        env.it[0][1] = 1
    assert ahead(sensors.step()) == 10


@pytest.mark.parametrize("point", [list, np.array, pygame.Vector2])
def test_a_line_that_changes_in_place_is_seen_at_once(point):
    line = [point([8.0, -1]), point([8.0, 1])]
    _, sensors = suite(PygameScene((0, 0), {"wall": Segments("env.it")}), it=[line])
    assert ahead(sensors.reset()) == 8
    line[0][0] = line[1][0] = 2
    assert ahead(sensors.step()) == 2


def test_an_iterator_that_is_used_up_is_refused():
    scene = PygameScene((0, 0), {"rock": Circles("env.it", 1)})
    env, sensors = suite(scene, it=zip([9], [0], strict=True))
    assert ahead(sensors.reset()) == 8
    env.it = zip([5], [0], strict=True)
    assert ahead(sensors.step()) == 4
    with pytest.raises(TypeError, match="'env.it'.* a zip that the last step used up. Keep a list"):
        sensors.step()


def world_in(kind, unit):
    """An observer of radius ``unit / 2``, and a wall ``10 * unit`` ahead."""
    wall = [(10 * unit, -99 * unit), (10 * unit, 99 * unit)]
    if kind is PygameScene:
        return PygameScene(Circles((0, 0), unit / 2), {"wall": Segments("env.wall")}), {
            "wall": wall
        }
    if kind is PymunkScene:
        space, me = pymunk.Space(), pymunk.Body(1, 1)
        space.add(me, pymunk.Circle(me, unit / 2), pymunk.Segment(space.static_body, *wall, 0))
        return PymunkScene("env.space", "env.me", {"wall": "env.space.static_body"}), {
            "space": space,
            "me": me,
        }
    scene = Scene()
    scene.add_observer(scene.add_circle((0, 0), unit / 2))
    scene.add_segment(*wall, tag="wall")
    return scene, {}


def rows_of_wall(kind, unit, length, **options):
    scene, things = world_in(kind, unit)
    sensor = FirstPersonSensor(length, output="tags", tags=["wall"], **options)
    return suite(scene, sensor, **things)[1].reset().any(axis=1).sum()


@pytest.mark.parametrize("kind", [PygameScene, PymunkScene, Scene])
def test_a_view_in_a_world_of_pixels_needs_a_shape_height(kind):
    with pytest.raises(ValueError, match="FirstPersonSensor 'view'.* shape_height"):
        rows_of_wall(kind, 10, 300)
    with pytest.raises(ValueError, match="shape_height"):
        rows_of_wall(kind, 8, 400)
    # 32 high, at 100 ahead, with the picture 32 pixels from the pinhole: 10.24 pixels.
    assert rows_of_wall(kind, 10, 300, shape_height=32, eye_height=16) == 10


@pytest.mark.parametrize("kind", [PygameScene, PymunkScene, Scene])
def test_a_view_in_metres_or_cells_needs_none(kind):
    assert rows_of_wall(kind, 1, 128) == 4
    assert rows_of_wall(kind, 0.1, 20, width=4, height=4) == 2
    assert rows_of_wall(kind, 1, 300) == 4


@pytest.mark.parametrize("turn", [0, 1])
def test_a_bus_is_in_metres(turn):
    scene, things = world_in(PymunkScene, 1)
    corners = [pymunk.Vec2d(x, y).rotated(turn) for x in (-5, 5) for y in (-1.5, 1.5)]
    things["space"].add(pymunk.Poly(things["me"], corners))
    view = FirstPersonSensor(150, output="tags", tags=["wall"])
    assert suite(scene, view, **things)[1].reset().any(axis=1).sum() == 4


@pytest.mark.parametrize("me", [(0, 0), pygame.Rect(-8, -8, 16, 16)])
def test_a_shape_height_of_1_is_a_way_out_that_is_stored(me, tmp_path):
    def rows(view):
        scene = PygameScene("env.me", {"wall": "env.wall"})
        sensors = suite(scene, view, me=me, wall=pygame.Rect(10, -99, 1, 198))[1]
        return sensors.reset().any(axis=1).sum()

    def copies(view):
        save_sensors(tmp_path / "view.toml", [view])
        loaded = load_sensors(tmp_path / "view.toml")[0][0]
        return view, loaded, pickle.loads(pickle.dumps(view)), dataclasses.replace(view)

    assumed = FirstPersonSensor(300, output="tags", tags=["wall"])
    for view in copies(assumed):
        with pytest.raises(ValueError, match="shape_height=1 keeps the picture"):
            rows(view)
    for view in copies(dataclasses.replace(assumed, shape_height=1)):
        assert (view, rows(view)) == (assumed, 4)


def test_an_earlier_layout_passes_with_a_shape_height_of_1(tmp_path):
    scene, path = PygameScene((0, 0)), tmp_path / "layout.json"
    save_layout(path, suite(scene, FirstPersonSensor(300))[1])
    check_layout(path, suite(scene, FirstPersonSensor(300, shape_height=1))[1])


def test_shapes_with_heights_of_their_own_need_no_shape_height():
    walls = Boxes("env.it", (2, 900), features={"height": 32})
    sensor = FirstPersonSensor(300, output="tags", tags=["wall"], eye_height=16)
    _, sensors = suite(PygameScene((0, 0), {"wall": walls}), sensor, it=(101, 0))
    assert sensors.reset().any(axis=1).sum() == 10


@pytest.mark.parametrize(
    "floor", ["env.floor", Tiles("env.level", cell_size=40, origin=(-50, -50))]
)
def test_a_floor_that_blinds_the_first_rays_warns_once(floor, recwarn):
    scene = PygameScene((0, 0), {"floor": floor, "wall": Boxes((31, 0), 2)})
    things = {"floor": pygame.Rect(-9, -9, 99, 99), "level": np.ones((3, 3))}
    _, blind = suite(scene, **things)
    assert blind.reset() == blind.step() == 0
    _, seeing = suite(scene, LidarSensor(1, 100, ignore=["floor"]), **things)
    assert ahead(seeing.reset()) == 30
    (warning,) = recwarn
    assert "starts inside a tagged thing" in str(warning.message)


@pytest.mark.parametrize("is_copy", [True, False])
def test_a_copy_of_the_observer_that_blinds_it_is_refused(is_copy):
    env, sensors = suite(PygameScene("env.me", {"body": Circles("env.it", 1)}), me=[0, 0])

    def walk():
        for x in range(1, 30):  # What leaves the observer once is another thing.
            env.me, env.it = [x, 0], [(x + 5 * (x == 3 and not is_copy), 0)]
            sensors.step()

    env.it = [(0, 0)]
    with pytest.warns(SensorWarning, match="sits exactly on the observer"):
        sensors.reset()
    if is_copy:
        with pytest.raises(ValueError, match="'body' sits exactly on the observer wherever it"):
            walk()
    else:
        walk()


def test_a_thing_in_sight_that_has_no_row_is_refused():
    scene = Scene()
    scene.add_observer(scene.add_circle((0, 0), 0.5))
    *_, last = (scene.add_circle((9, y), 0.1, tag="a") for y in (0, 9))
    sensors = SensorSuite(NearestSensor(["a"], 1, 5, order="scene"), scene=scene)
    sensors.reset()
    last.position = (1, 0)
    with pytest.raises(ValueError, match="NearestSensor 'nearest'.* Raise max_entities from 1"):
        sensors.step()


def test_points_that_may_be_for_the_worlds_or_for_the_members_are_refused():
    scene = Scene(worlds=2)
    rocks = scene.group(scene.add_circle((x, 0), 1) for x in (10, 20))
    points = np.array([(0, 0), (1, 0)])
    with pytest.raises(ValueError, match=r"Write point\[:, None\] for one for each world"):
        rocks.distance(points)
    with pytest.raises(ValueError, match=r"Write origin\[:, None\] for one for each world"):
        scene.raycast(points, [[(1, 0)] * 2] * 2)
    assert rocks.distance(points[:, None]).tolist() == [[9, 19], [8, 18]]
    assert rocks.distance(points[None]).tolist() == [[9, 18]] * 2


def test_a_bool_is_no_angle_of_a_shape():
    scene = Scene()
    with pytest.raises(TypeError, match="angle must be in radians, found True"):
        scene.add_box((0, 0), (1, 1), True)
    with pytest.raises(TypeError, match="angle must be in radians, found True"):
        scene.add_circle((0, 0), 1).angle = True
