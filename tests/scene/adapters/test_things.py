"""Things that are declared by their fields, against scenes built by hand, shapely and pygame."""

import copy
import enum
import itertools
import math
import pickle
from collections import namedtuple
from types import SimpleNamespace as Thing

import numpy as np
import pygame
import pytest
import shapely
from shapely import affinity

from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Boxes, Circles, Polygons, PygameScene, Scene, Sprites, Tiles
from sensorgym.sensors import (
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.wrappers import parallel, vector
from tests.scene.adapters.stages import Batch, Troupe
from tests.scene.adapters.test_pygame import CROSS, RAY, Direction, sprite, suite

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")

KINDS = ["ball", "car", "dart"]
FEATURES = ["velocity", "relative_velocity", "heading", "hp"]
SENSORS = [
    RayPerceptionSensor([*KINDS, "wall"], 45, rays_per_direction=12, features=FEATURES),
    NearestSensor(KINDS, 8, 40, features=FEATURES),
    GridSensor([*KINDS, "wall"], 7, 7, 7.3, features=FEATURES),
]
DART = np.array([(4, 0), (-2, 2), (-1, 0), (-2, -2)]) - (1 / 3, 0)  # around its centroid
MOVING = {"position": ".state.pos", "velocity": ".state.vel", "angle": ".turn"}
WITH_HP = MOVING | {"features": {"hp": ".hp"}}
TAGS = {
    "ball": Circles("env.things", ".radius", where={".kind": "ball"}, **WITH_HP),
    "car": Boxes("env.things", ".size", where={".kind": "car"}, **WITH_HP),
    "dart": Polygons("env.things", outline=DART, where={".kind": "dart"}, **WITH_HP),
    "wall": [],
}
ZEROS = {"right": 0, "up": 90, "left": 180, "down": 270}  # anticlockwise on screen


class Kind(enum.Enum):
    ROCK, ICE, STAR = "rock", "ice", "star"


def scatter(rng, count):
    things = [Thing(kind=KINDS[i % 3], hp=int(rng.integers(9))) for i in range(count)]
    for thing in things:
        thing.radius, thing.size = rng.uniform(1, 3), tuple(rng.uniform(1, 6, 2))
    shake(rng, things)
    return things


def shake(rng, things):
    for thing in things:
        thing.state = Thing(pos=rng.uniform(-30, 30, 2), vel=pygame.Vector2(*rng.normal(size=2)))
        thing.turn = rng.uniform(-400, 400)


def by_hand(things, me, zero="right", clockwise=False, radians=False, y_down=True, **edges):
    """The readings of a native scene that holds the same things."""
    scene = Scene(y_down=y_down, tags=[*KINDS, "wall"], **edges)
    for thing in sorted(things, key=lambda thing: thing.kind):
        if thing.kind == "ball":
            shape = scene.add_circle((0, 0), thing.radius, tag="ball")
        elif thing.kind == "car":
            shape = scene.add_box((0, 0), thing.size, tag="car")
        else:
            shape = scene.add_polygon(DART, tag="dart")
        turn = math.degrees(thing.turn) if radians else thing.turn
        on_screen = math.radians(ZEROS[zero] + (-turn if clockwise else turn))
        shape.position, shape.angle = thing.state.pos, -on_screen if y_down else on_screen
        shape.velocity, shape["hp"] = tuple(thing.state.vel), thing.hp
        if thing is me:
            scene.add_observer(shape)
    return SensorSuite(SENSORS, scene=scene).reset()


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, reading in found.items():
        np.testing.assert_allclose(reading, expected[name], atol=2e-5, err_msg=name)


def listing(things, value, features=(), me=(0, 0), **options):
    """For each thing that is listed: ahead, left and its features."""
    sensor = NearestSensor(["it"], 6, 100, features=features)
    scene = PygameScene("env.me", {"it": things}, **{"y_down": False} | options)
    return rows_of(suite(scene, sensor, me=me, it=value).reset())


def rows_of(reading):
    rows = reading[reading[:, 0] == 1].astype(float)
    return np.hstack([rows[:, 1:3] * 100, rows[:, 4:]]).round(3).tolist()


@pytest.mark.parametrize("y_down", [True, False])
@pytest.mark.usefixtures("may_start_inside")
def test_every_convention_equals_a_scene_built_by_hand(y_down):
    rng = np.random.default_rng(0)
    for zero, clockwise, radians in itertools.product(ZEROS, [False, True], [False, True]):
        options = {"zero": zero, "clockwise": clockwise, "radians": radians, "y_down": y_down}
        things = scatter(rng, 18)
        scene = PygameScene(Circles("env.things.0", 1, **MOVING), TAGS, **options)
        found = suite(scene, SENSORS, things=things).reset()
        assert_same(found, by_hand(things, things[0], **options))
        assert found["nearest"][0, -7:-1].all()


@pytest.mark.parametrize(
    "edges",
    [
        {},
        {"bounds": ((-30, -30), (30, 30)), "edge": "wall"},
        {"bounds": ((-30, -30), (30, 30)), "wrap": True},
    ],
)
@pytest.mark.parametrize("observer", ["env.me", "env.me.state.pos"])
def test_things_come_go_and_change_their_kind(observer, edges):
    rng = np.random.default_rng(1)
    things = scatter(rng, 9)
    me = things[4]
    reader = suite(PygameScene(observer, TAGS, **edges), SENSORS, things=things, me=me)
    reader.reset()
    for step in range(12):
        if step % 3:
            things[:] = [it for it in things if it is me or rng.random() < 0.8]
            things += scatter(rng, rng.integers(6))
            things[rng.integers(len(things))].kind = KINDS[step % 3]
        shake(rng, things)
        assert_same(reader.step(), by_hand(things, me, **edges))
    for twin in (pickle.loads(pickle.dumps(reader)), copy.deepcopy(reader)):
        assert_same(twin.step(), by_hand(things, me, **edges))


def test_agents_share_one_reading_of_the_things():
    reads = []

    class Counted(Thing):
        @property
        def hp(self):
            reads.append(self)
            return 2

    things = [Counted(**vars(it)) for it in scatter(np.random.default_rng(2), 12)]
    scene = PygameScene("env.things.{index}", TAGS)
    env = parallel.SensorObservation(Troupe("abcd", things=things), SENSORS, scene=scene)
    env.reset()
    shake(np.random.default_rng(3), things)
    reads.clear()
    obs = env.step({})[0]
    assert len(reads) == len(things)
    for me, found in zip(things, obs.values(), strict=False):
        assert_same(found, by_hand(things, me))


def test_a_source_that_names_the_agent_is_not_shared():
    inner = Troupe("ab", rocks=[(10, 0)], radius={"a": 1, "b": 4})
    scene = PygameScene((0, 0), {"rock": Circles("env.rocks", "env.radius.{agent}")})
    obs = parallel.SensorObservation(inner, RAY, scene=scene).reset()[0]
    assert [obs["a"], obs["b"]] == pytest.approx([0.09, 0.06])


def test_a_native_vector_env_of_lists():
    rng = np.random.default_rng(4)
    worlds = [scatter(rng, count) for count in (5, 12, 8)]
    scene = PygameScene("env.things.1", TAGS)
    obs = vector.SensorObservation(Batch(3, things=worlds), SENSORS, scene=scene).reset()[0]
    for row, things in enumerate(worlds):
        assert_same({name: it[row] for name, it in obs.items()}, by_hand(things, things[1]))


def test_a_native_vector_env_of_arrays():
    pos = np.array([[(9, 9), (0, 0), (10, 0), (20, 0)], [(0, 5), (0, 2), (0, 9), (7, 2)]], float)
    alive = np.array([[0, 1, 0, 1], [1, 1, 0, 0]], bool)
    inner = Batch(2, pos=pos, vel=pos * 2, alive=alive, hp=np.arange(8).reshape(2, 4))
    things = Circles(
        "env.pos", 1, velocity="env.vel", features={"hp": "env.hp"}, where={"env.alive": True}
    )
    sensor = NearestSensor(["it"], 3, 100, features=["relative_velocity", "hp"])
    scene = PygameScene("env.pos.1", {"it": things}, y_down=False)
    obs = vector.SensorObservation(inner, sensor, scene=scene).reset()[0]
    assert [rows_of(row) for row in obs] == [[[20, 0, 40, 0, 3]], [[0, 3, 0, 6, 4]]]


Pair = namedtuple("Pair", "pos hp")


@pytest.mark.parametrize(
    ("position", "value"),
    [
        (".pos", {"pos": (3, 4), "hp": 1}),
        (".pos", {"a": {"pos": [3, 4]}, "b": None}),
        (".pos", Thing(pos=pygame.Vector2(3, 4))),
        (".pos", [None, Thing(pos=Thing(x=3, y=4))]),
        (".pos", Pair((3, 4), 1)),
        (".pos", (Pair(np.array([3, 4], np.int32), 1),)),
        (".rect.center", pygame.sprite.Group(sprite((2, 3, 2, 2)))),
        ((".px", ".py"), {"px": 3, "py": np.float32(4)}),
        ((".px", 4), [Thing(px=np.array([3]))]),
        ((".1", ".2"), [0, 3, 4]),
        ((".1", ".2"), [[0, 3, 4]]),
        ((".1", ".2"), np.array([[0, 3, 4]])),
        (".0", [((3, 4), "rock")]),
        (".0", {0: ((3, 4), "rock")}),
    ],
)
def test_what_counts_as_one_thing(position, value):
    assert listing(Circles("env.it", 0, position=position), value) == [[3, 4]]


@pytest.mark.parametrize(
    ("where", "xs"),
    [
        ({".kind": "rock"}, [1, 4]),
        ({".kind": Kind.ICE}, [2]),
        ({".kind": [Kind.ICE, "star"]}, [2, 3]),
        ({".kind": {"rock", "ice"}, ".alive": True}, [1, 2]),
        ({".color": (255, 0, 0)}, [2, 3]),
        ({".color": [(255, 0, 0), (0, 0, 0)]}, [1, 2, 3]),
        ({".kind": "comet"}, []),
    ],
)
def test_where(where, xs):
    things = [
        Thing(x=1, y=0, kind=Kind.ROCK, alive=np.True_, color=(0, 0, 0)),
        Thing(x=2, y=0, kind="ice", alive=1, color=[255, 0, 0]),
        Thing(x=3, y=0, kind=b"star", color=np.array([255, 0, 0])),
        Thing(x=4, y=0, kind="rock", alive=False, color=None),
    ]
    assert listing(Circles("env.it", 0, where=where), things) == [[x, 0] for x in xs]


def test_a_radius_of_0_is_a_point_but_from_a_source_it_hides():
    things = [Thing(x=3, y=0, r=0)]
    assert listing(Circles("env.it", ".r"), things) == [[3, 0]]
    assert listing(Circles("env.it", "env.it.0.r"), things) == []


@pytest.mark.parametrize("y_down", [True, False])
@pytest.mark.parametrize("up", [90, "north", Direction.UP, "vector"])
def test_an_angle_in_any_form_turns_a_box_and_the_observer(up, y_down):
    above = -1 if y_down else 1
    up = (0, 3 * above) if up == "vector" else up
    me, car = Thing(x=0, y=0, to=up), Thing(x=0, y=30 * above, to=up)
    cars = Boxes("env.car", (20, 2), angle=".to")
    scene = PygameScene(Circles("env.me", 1, angle=".to"), {"car": cars}, y_down=y_down)
    assert suite(scene, me=me, car=car).reset() == pytest.approx(0.2)
    given = PygameScene(scene.observer, scene.tags, heading=0, y_down=y_down)
    assert suite(given, me=me, car=car).reset() == 1


def test_a_thing_that_stops_keeps_its_heading_until_the_next_reset():
    cars = [Thing(x=50, y=50, v=(1, 0)), Thing(x=30, y=0, v=(0, 1))]
    reader = suite(PygameScene((0, 0), {"car": Boxes("env.cars", (20, 2), angle=".v")}), cars=cars)
    assert reader.reset() == pytest.approx(0.29)
    cars.pop(0)
    cars[0].v = (0, 0)
    assert reader.step() == reader.step() == pytest.approx(0.29)
    assert reader.reset() == pytest.approx(0.2)


def test_things_that_are_made_anew_at_each_step_keep_their_headings():
    env = Thing(me=(0, 9), it=[{"pos": (1, 0), "vel": (-1, 0)}, {"pos": (2, 0), "vel": (0, 3)}])
    scene = PygameScene("env.me", {"it": Circles("env.it", 1, position=".pos", angle=".vel")})
    reader = SensorSuite(NearestSensor(["it"], 2, 100, features=["heading"]), env=env, scene=scene)
    moving = reader.reset()
    env.it = [thing | {"vel": (0, 0)} for thing in env.it]
    np.testing.assert_array_equal(reader.step(), moving)


def test_a_copy_knows_the_heading_of_a_thing_that_stops():
    things = [Thing(pos=(1, 0), vel=(-1, 0)), Thing(pos=(2, 0), vel=(0, 3))]
    scene = PygameScene("env.me", {"it": Circles("env.it", 1, position=".pos", angle=".vel")})
    reader = suite(scene, NearestSensor(["it"], 2, 100, features=["heading"]), me=(0, 9), it=things)
    moving = reader.reset()
    things[0].vel = things[1].vel = (0, 0)
    for twin in (pickle.loads(pickle.dumps(reader)), copy.deepcopy(reader), reader):
        np.testing.assert_array_equal(twin.step(), moving)


@pytest.mark.parametrize("huge", [1e39, -1e300])
@pytest.mark.parametrize("options", [{"features": {"hp": ".v.1"}}, {"velocity": ".v"}])
def test_a_value_too_large_for_a_reading_is_refused(options, huge):
    things = [Thing(pos=(1, 0), v=(0, 1e38)), Thing(pos=(2, 0), v=(0, huge))]
    with pytest.raises(ValueError, match=r"(velocity|'hp') of thing 1 .* to 1e38, found"):
        listing(Circles("env.it", 1, position=".pos", **options), things)


def test_a_path_with_a_star_points_to_fields():
    with pytest.raises(ValueError, match=r"no wildcard.*position='\.pos'"):
        listing(Circles("env.it.*.pos", 1), [Thing(pos=(1, 0))])


def test_a_box_at_its_top_left_turns_about_its_centre():
    boxes = Boxes("env.it", (".w", ".h"), anchor="topleft", angle=90)
    reader = suite(PygameScene((0, 0), {"box": boxes}), it={"x": 20, "y": -1, "w": 20, "h": 2})
    assert reader.reset() == pytest.approx(0.29)


def distances(shapes, origin, rays, length):
    """What a lidar reads, with y up, by shapely."""
    turns = np.arange(rays) * 2 * np.pi / rays
    ends = origin + length * np.column_stack([np.cos(turns), np.sin(turns)])
    cuts = shapely.intersection(
        [shapely.LineString([origin, end]) for end in ends], shapely.union_all(shapes)
    )
    return np.nan_to_num(shapely.distance(shapely.Point(origin), cuts), nan=length) / length


@pytest.mark.parametrize(
    "polygons",
    [
        Polygons(lambda step: [rock.corners for rock in step.env.it]),
        Polygons("env.it", position=".corners", angle=".turn"),
        Polygons("env.it", position=".pos", angle=".turn", outline=".shape"),
    ],
)
def test_polygons_agree_with_shapely(polygons):
    rng, rocks = np.random.default_rng(5), []
    scene = PygameScene((0, 0), {"it": [Polygons("env.wall"), polygons]}, y_down=False)
    wall = np.array([(60, -9), (70, 0), (60, 9)])
    reader = suite(scene, LidarSensor(90, 100), it=rocks, wall=wall)
    assert reader.reset()[0] == pytest.approx(0.6)
    for step in range(6):
        if step % 2 == 0:
            rocks[:] = [Thing(count=rng.integers(3, 9)) for _ in range(6)]
        for rock in rocks:
            turns = np.linspace(0, 2 * np.pi, rock.count, endpoint=False)
            rock.shape = (
                np.array([np.cos(turns), np.sin(turns)]) * rng.uniform(3, 15, len(turns))
            ).T
            rock.pos, rock.turn = (
                rng.uniform(16, 50, 2) * rng.choice([-1, 1], 2),
                rng.uniform(360, 999),
            )
            turned = affinity.rotate(shapely.Polygon(rock.shape), rock.turn, origin=(0, 0))
            rock.outline = affinity.translate(turned, *rock.pos)
            rock.corners = list(map(pygame.Vector2, rock.outline.exterior.coords))
        expected = distances(
            [shapely.Polygon(wall), *(it.outline for it in rocks)], (0, 0), 90, 100
        )
        np.testing.assert_allclose(reader.step(), expected, atol=1e-6)
        assert (expected < 1).sum() > 15


def test_a_polygon_in_the_world_is_listed_at_its_centroid_with_its_heading():
    corners = [(10, 0), (40, 0), (40, 5), (12, 5), (12, 30), (10, 30)]
    things = Polygons("env.it", position=".corners", angle=".turn")
    (found,) = listing(things, {"corners": corners, "turn": 90}, ["heading"])
    assert found == pytest.approx([*shapely.Polygon(corners).centroid.coords[0], 0, 1], abs=1e-3)


def test_one_outline_from_a_source_serves_all_things():
    things = Polygons("env.it.at", outline="env.it.shape")
    value = {"at": [(20, 0), (0, -30), (-40, 0)], "shape": [(-5, -5), (5, -5), (0, 5)]}
    found = suite(PygameScene((0, 0), {"it": things}), CROSS, it=value).reset()
    assert found == pytest.approx([0.175, 0.25, 0.375, 1])


def ring(corner, has_mask):
    """A sprite with a hole, and a gap on one side."""
    image = pygame.Surface((31, 24), pygame.SRCALPHA)
    pygame.draw.ellipse(image, "red", image.get_rect(), width=4)
    image.fill((0, 0, 0, 0), (0, 8, 9, 8))
    made = sprite((*corner, 31, 24), turn=30, vel=(1, 2))
    made.image = image
    if has_mask:
        made.mask = pygame.mask.from_surface(image)
    return made


def test_masks_agree_with_pygames_collisions():
    rings = [ring((10, -12), True), ring((-40, 5), False), ring((-20, -45), True)]
    things = Sprites("env.it", mask=True, angle=".turn")
    lidar = suite(PygameScene((0.5, 0.5), {"it": things}), LidarSensor(60, 70), it=rings)
    dot = sprite((0, 0, 1, 1), mask=pygame.mask.Mask((1, 1), fill=True))
    lidar.reset()
    for _ in range(2):
        rings[0].rect.move_ip(2, 1)
        rings[2].mask = rings[2].mask.scale((20, 40))
        pixels = []
        for dot.rect.topleft in itertools.product(range(-45, 50), range(-50, 35)):
            if pygame.sprite.spritecollideany(dot, rings[2:] + rings[:2], collides):
                pixels.append(
                    shapely.box(dot.rect.x, -dot.rect.bottom, dot.rect.right, -dot.rect.y)
                )
        expected = distances(pixels, (0.5, -0.5), 60, 70)
        np.testing.assert_allclose(lidar.step(), expected, atol=1e-6)
        assert expected[0] > 0.5  # through the gap


def collides(dot, other):
    return other.rect.inflate(0, 40).contains(dot.rect) and pygame.sprite.collide_mask(dot, other)


@pytest.mark.parametrize("mask", [False, True])
def test_a_sprite_is_one_entity_that_its_angle_does_not_turn(mask):
    me, other = ring((-15, -12), True), ring((25, 8), True)
    things = Sprites("env.it", mask, angle=".turn", velocity=".vel")
    group, features = pygame.sprite.Group(me, other), ["heading", "velocity"]
    found = listing(things, group, features, me=me, heading=0)
    assert found == [[40, 20, 0.866, 0.5, 1, 2]]
    scene = PygameScene((40.5, 0), {"it": things}, zero="down")
    assert suite(scene, it=[other]).reset() == pytest.approx(0.08)


def test_a_sprites_position_is_finer_than_its_rect():
    sprites = [sprite((0, 0, 4, 4), pos=(20.25, 0), live=live) for live in (False, True)]
    things = Sprites("env.it", position=".pos", where={".live": True})
    assert suite(PygameScene((0, 0), {"it": things}), it=sprites).reset() == pytest.approx(0.1825)


@pytest.mark.parametrize(
    ("observer", "tagged"),
    [
        ("env.me", Circles("env.all", 5, position=".pos")),
        ("env.me.pos", Circles("env.all", 5, position=".pos")),
        (("env.me.pos.x", "env.me.pos.y"), Boxes("env.all", 10, position=(".pos.x", ".pos.y"))),
        (Circles("env.me", 5, position=".pos"), "env.all"),
        (Circles("env.me", 5, position=".pos"), Circles("env.places", 5)),
        (Circles("env.all", 5, position=".pos", where={".is_me": True}), Sprites("env.all")),
        (Sprites("env.me"), Circles("env.all", 5, position=".pos")),
        (Sprites("env.me"), ["env.all", Sprites("env.all", where={".is_me": True})]),
        (Polygons("env.me", position=".pos", outline=DART), "env.all.0"),
    ],
)
def test_the_observers_body_is_the_thing_wherever_it_turns_up(observer, tagged):
    other, me = (
        sprite((x - 5, -5, 10, 10), pos=pygame.Vector2(x, 0), is_me=not x) for x in (50, 0)
    )
    scene = PygameScene(observer, {"it": tagged})
    reader = suite(scene, me=me, all=[other, me], places=[other.pos, me.pos])
    assert reader.reset() == pytest.approx(0.45)


def test_a_shape_that_blinds_the_observer_warns_once():
    things = [Thing(pos=(0.1, 0.7))]
    scene = PygameScene("env.copy", {"it": Circles("env.things", 5, position=".pos")})
    reader = suite(scene, CROSS, things=things, copy=np.array([0.1, 0.7], np.float32))
    with pytest.warns(UserWarning, match="tagged 'it' sits exactly on the observer") as caught:
        assert not reader.reset().any() and not reader.step().any() and not reader.reset().any()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("things", "sensor"),
    [
        (Circles("env.at", 0), RAY),
        (Circles("env.at", 5), GridSensor(["it"], 3, 3, 1)),
        (Circles("env.at", 5), LidarSensor(4, 9, ignore=["it"])),
        (Circles(("env.at.0", 1), 5), RAY),
    ],
)
@pytest.mark.usefixtures("may_start_inside")
def test_other_shapes_at_the_observer_are_not_taken_for_its_copy(things, sensor):
    assert suite(PygameScene((0, 0), {"it": things}), sensor, at=[0, 0]).reset().size


def test_a_declared_feature_is_known_while_there_are_no_things():
    things = Circles("env.it", 1, features={"hp": ".hp"}, velocity=".vel")
    assert listing(things, [], ["hp", "velocity"]) == []


@pytest.mark.parametrize("y_down", [True, False])
def test_a_grid_by_x_and_y_with_positions_in_cells(y_down):
    grid, calls = np.random.default_rng(6).integers(0, 3, (9, 6)), []

    def encode(step):
        calls.append(step.row)
        return grid

    tags = {f"is{n}": Tiles(encode, n, 1, axes="xy", anchor="center") for n in (1, 2)}
    sensor = GridSensor(list(tags), 3, 5, 1, rotate=False)
    found = suite(PygameScene((4, 2), tags, y_down=y_down), sensor).reset()
    window = grid[2:7, 1:4].T
    assert (found @ [1, 2]).tolist() == (window if y_down else window[::-1]).tolist()
    assert len(calls) == 1


@pytest.mark.parametrize(
    "bounds", ["env.rect", ((0, 0), "env.rect.size"), ("env.rect.topleft", ("env.rect.w", 50))]
)
def test_bounds_follow_their_source(bounds):
    rect = pygame.Rect(0, 0, 80, 50)
    reader = suite(PygameScene((10, 20), bounds=bounds, edge="wall"), CROSS, rect=rect)
    assert reader.reset() == pytest.approx([0.7, 0.2, 0.1, 0.3])
    rect.w = 40
    assert reader.step() == pytest.approx([0.3, 0.2, 0.1, 0.3])


def test_each_row_of_a_vector_env_has_its_own_bounds():
    inner = Batch(2, width=np.array([50, 80]), rock=np.array([[5.0, 0], [5, 0]]))
    bounds = ((0, -9), ("env.width", 9))
    scene = PygameScene((20, 0), {"it": Circles("env.rock", 1)}, bounds=bounds, wrap=True)
    obs = vector.SensorObservation(inner, RAY, scene=scene).reset()[0]
    assert obs.ravel() == pytest.approx([0.34, 0.64])


def test_sensor_files_hold_every_option(tmp_path):
    tags = TAGS | {
        "sprite": Sprites("env.a", True, where={".kind": [Kind.ICE, "a"], ".c": [(1, 2, 3)]}),
        "pair": Boxes("env.a", (".w", 2), position=(".a", ".b"), velocity=(-4, 0), angle="env.b"),
        "tile": Tiles("env.a", 1, 1, axes="xy", anchor="center"),
    }
    observer = Polygons("env.all.{index}", position=".corners")
    scene = PygameScene(observer, tags, y_down=False, bounds=((0, 0), "env.size"), edge="wall")
    save_sensors(tmp_path / "sensors.toml", RAY, scene=scene)
    assert load_sensors(tmp_path / "sensors.toml")[1] == scene == pickle.loads(pickle.dumps(scene))


class Rock:
    kind, position, hp = "rock", (1, 2), 3

    def __init__(self, **attributes):
        vars(self).update(attributes)

    def alive(self):
        return True


ROCKS = {"position": ".position", "where": {".kind": "rock"}}
STAR = Thing(kind="star")


@pytest.mark.parametrize(
    ("things", "value", "message"),
    [
        (
            Circles("env.it", 1, **ROCKS | {"position": ".positon"}),
            [STAR, Rock()],
            r"Circles\(read='env.it'.*'.positon' of thing 1 \(Rock\).*closest is 'position'",
        ),
        (
            Circles("env.it", 1, position=".poss"),
            {"pos": (1, 2)},
            "no key 'poss'.*closest is 'pos'",
        ),
        (Circles("env.it", 1, **ROCKS), [STAR, Rock(position=None)], "thing 1.*a point.*None"),
        (Circles("env.it", 1, **ROCKS), [Rock(position=(1, 2, 3))], r"a point.*\(1, 2, 3\)"),
        (Circles("env.it", 1, **ROCKS), [Rock(position=("1", "2"))], "a point"),
        (Circles("env.it", 1, **ROCKS), [Rock(), Rock(position=(1, math.nan))], "thing 1.*finite"),
        (Circles("env.it", 1), [Rock()], "a point.*position='.pos'.*found Rock"),
        (Circles("env.it", ".kind", **ROCKS), [Rock()], "'.kind'.*a number, found 'rock'"),
        (Circles("env.it", 1, velocity=".hp", **ROCKS), [Rock()], "'.hp'.*a point.*found 3"),
        (Circles("env.it", 1, velocity="env.it.0.hp", **ROCKS), [Rock()], "one vector.*velocity"),
        (Circles("env.it", 1, angle=".kind", **ROCKS), [Rock()], "an angle.*found 'rock'"),
        (Circles("env.it", 1, angle=".hp", **ROCKS), [Rock(hp=math.inf)], "a finite heading"),
        (Circles("env.it", 1, angle="env.it.0"), [(1, 2)] * 3, "one for each of the 3"),
        (Circles("env.it", 1, features={"a": ".hp"}, **ROCKS), [Rock(hp=math.inf)], "finite"),
        (Circles("env.it", 1, where={".hp": "3"}), [Rock()], "can equal '3', found 3"),
        (Circles("env.it", 1, where={".alive": True}), [Rock()], "can equal True, found <bound"),
        (Polygons("env.it", position=".position"), [Rock()], "three or more.*outline="),
        (Polygons("env.it"), [[(0, 0), (1, 1)]], "three or more finite points as thing 0"),
        (Polygons("env.it"), [(0, 0), (1, 1), (0, math.nan)], "three or more finite points"),
        (Polygons("env.it"), {"pos": (0, 0), "vel": (1, 1), "to": (0, 5)}, "position='.corners'"),
        (Sprites("env.it", mask=True), sprite((0, 0, 1, 1)), "a sprite with a mask or an image"),
        (Sprites("env.it"), pygame.mask.Mask((1, 1)), "a Mask of the world needs no declaration"),
    ],
)
def test_unreadable_fields(things, value, message):
    with pytest.raises((TypeError, ValueError), match=f"(?s)PygameScene.*{message}"):
        listing(things, value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observer": Circles("env.two", 1)}, "one thing as the observer, found 2 things"),
        ({"observer": "env.rock"}, r"Circles\(..., position='.pos'\), found Rock"),
        ({"bounds": "env.two.0", "wrap": True}, r"a Rect or two corners.*\(9, 9\)"),
        ({"bounds": "env.two", "wrap": True}, "bounds must be two corners"),
    ],
)
def test_unreadable_observers_and_bounds(options, message):
    scene = PygameScene(**{"observer": (0, 0)} | options)
    with pytest.raises((TypeError, ValueError), match=message):
        suite(scene, two=[(9, 9), (0, 0)], rock=Rock()).reset()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Circles("env.a", 1, position="pos"), "position must be a field.*Write '.pos'"),
        (lambda: Circles("env.a", -1), "radius must be at least 0"),
        (lambda: Circles("env.a", 1, velocity=3), "velocity must be a path, or a pair"),
        (lambda: Circles("env.a", 1, features=[".hp"]), "features must be a dict"),
        (lambda: Circles("env.a", 1, features={"heading": ".a"}), "Declare it with angle="),
        (lambda: Circles("env.a", 1, where={"kind": "a"}), "Write '.kind'"),
        (lambda: Circles("env.a", 1, where={".kind": []}), "at least 1"),
        (lambda: Circles("env.a", 1, where={".hp": lambda hp: hp}), "a value or a list"),
        (lambda: Circles("env.a", 1, where=lambda thing: True), "where must be a dict"),
        (lambda: Polygons("env.a", position=(".x", ".y")), "needs outline="),
        (lambda: Polygons("env.a", outline=[(0, 0), (1, 1)]), "three or more points"),
        (lambda: Tiles("env.a", 1, 1, axes="rc"), "axes must be one of"),
        (lambda: PygameScene("env.a", wrap=True), "needs bounds"),
        (lambda: PygameScene("env.a", bounds="env.b"), "found neither"),
        (lambda: PygameScene("env.a", bounds=(80, 60), wrap=True), "must be two corners"),
        (lambda: PygameScene("env.a", bounds=((9, 9), (0, 0)), wrap=True), "must be two corners"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("places", "options", "values", "message"),
    [
        ([(1, 0), (2, 0)], {"features": {"hp": "env.values"}}, [3], "each of the 2 points"),
        ([(1, 0), (2, 0)], {"velocity": "env.values"}, [(3, 0)], "each of the 2 points"),
        (
            [(1, 0), (2, 0)],
            {"features": {"hp": "env.values"}},
            np.ma.array([3, 4], mask=[False, True]),
            "finite numbers as the feature 'hp'",
        ),
        ([(1, 0)], {"where": {"env.values": True}}, [True, False], "can equal True"),
    ],
)
def test_a_list_that_is_out_of_step_with_its_things_raises(places, options, values, message):
    game = Thing(me=(0, 0), places=places, values=values)
    scene = PygameScene("env.me", {"rock": Circles("env.places", 0.1, **options)})
    with pytest.raises((TypeError, ValueError), match=message):
        SensorSuite(NearestSensor(["rock"], 2, 9), env=game, scene=scene).reset()


class Counted:
    """A thing that notes each reading of its health."""

    def __init__(self, x, y, hp, reads):
        self.x, self.y, self.vel, self._hp, self._reads = x, y, (y, -x), hp, reads

    @property
    def hp(self):
        self._reads.append(self)
        return self._hp


def counted_game(count=100):
    reads, places = [], np.random.default_rng(0).uniform(-50, 50, (count, 2)).tolist()
    things = [Counted(x, y, float(i), reads) for i, (x, y) in enumerate(places)]
    fields = {"position": (".x", ".y"), "velocity": ".vel", "features": {"hp": ".hp"}}
    scene = PygameScene("env.things.7", {"thing": Circles("env.things", 1, **fields)}, y_down=False)
    return Thing(things=things), scene, reads


@pytest.mark.parametrize("listed", [3, 100])
def test_of_many_things_only_those_that_are_found_have_their_features_read(listed):
    game, scene, reads = counted_game()
    sensor = NearestSensor(["thing"], listed, 200, features=["relative_velocity", "hp"])
    suite = SensorSuite(sensor, env=game, scene=scene)
    suite.reset()
    for _ in range(3):
        game.things.append(game.things.pop(0))
        for thing in game.things:
            thing._hp += 1
        me, reads[:] = game.things[7], []
        others = sorted(game.things, key=lambda it: math.hypot(it.x - me.x, it.y - me.y))[1:]
        expected = [(it.y - me.y, me.x - it.x, it._hp) for it in others[:listed]]
        np.testing.assert_allclose(suite.step()[:99, 4:], expected, rtol=1e-6)
        assert set(reads) == {me, *others[:listed]}


def test_a_bad_feature_among_many_things_raises_at_reset_and_once_it_is_found():
    game, scene, _ = counted_game()
    suite = SensorSuite(NearestSensor(["thing"], 3, 200, features=["hp"]), env=game, scene=scene)
    suite.reset()
    game.things.append(bad := Counted(150, 0, "full", []))
    suite.step()
    bad.x, bad.y = game.things[7].x + 1, game.things[7].y
    with pytest.raises(ValueError, match=r"'.hp' of thing 100 .* found 'full'"):
        suite.step()
    bad.x = 150
    with pytest.raises(ValueError, match=r"'.hp' of thing 100"):
        suite.reset()
