"""PygameScene on the worlds that games really keep."""

import enum
import io
import json
import math
import pickle
import tomllib
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
from pettingzoo.butterfly.knights_archers_zombies import knights_archers_zombies
from PIL import Image

from sensorgym.scene import Boxes, Circles, Pixels, PygameScene, Scene, Segments, Tiles
from sensorgym.scene.adapters.pygame import pictures
from sensorgym.sensors import GridSensor, LidarSensor, RayPerceptionSensor, SensorSuite
from sensorgym.wrappers import parallel, vector
from tests.scene.adapters.stages import Batch, Troupe

RAY = LidarSensor(1, 100)
CROSS = LidarSensor(4, 100)  # ahead, left, behind, right


class Direction(enum.IntEnum):
    RIGHT, LEFT, UP, DOWN = range(1, 5)


class Move(enum.Enum):
    AWAY = (0, -1)


class Cell(enum.Enum):
    FLOOR, WALL = range(2)


def suite(scene, sensor=RAY, **attributes):
    return SensorSuite(sensor, env=SimpleNamespace(**attributes), scene=scene)


def read(things, value, me=(0, 0), sensor=RAY):
    return suite(PygameScene("env.me", {"wall": things}), sensor, me=me, it=value).reset()


def sprite(rect, **attributes):
    made = pygame.sprite.Sprite()
    made.rect = pygame.Rect(rect)
    vars(made).update(attributes)
    return made


def test_a_car_on_a_track_image_where_white_is_wall():
    track = pygame.Surface((200, 120))
    track.fill("white")
    track.fill("gray", (20, 30, 150, 60))
    scene = PygameScene("env.car", {"wall": Pixels("env.track", "white")}, heading="env.car.angle")
    car = sprite((90, 45, 20, 10), angle=90)
    assert suite(scene, CROSS, track=track, car=car).reset() == pytest.approx([0.2, 0.8, 0.4, 0.7])


@pytest.mark.parametrize("form", [list, np.array, lambda body: list(map(pygame.Vector2, body))])
def test_a_snake_of_points_with_an_enum_heading(form):
    tags = {"body": Boxes("env.snake", 1), "food": Boxes("env.food", 1)}
    scene = PygameScene("env.snake.0", tags, heading="env.direction")
    rays = RayPerceptionSensor(["body", "food"], 10, rays_per_direction=1, max_degrees=90)
    snake = form([(5, 5), (5, 6), (4, 6), (3, 6), (3, 5)])
    obs = suite(scene, rays, snake=snake, food=(5, 1), direction=Direction.UP).reset()
    assert obs == pytest.approx([0, 1, 0, 0.35, 0, 0, 1, 1, 1, 0, 0, 0.15])


def test_pipes_as_dicts_and_a_bird_in_two_attributes():
    pipes = Boxes("env.pipes", (52, 320), anchor="topleft")
    scene = PygameScene(("env.bird_x", "env.bird_y"), {"pipe": pipes})
    pipes = [{"x": 100, "y": -200}, {"x": 40, "y": 130}]
    obs = suite(scene, CROSS, bird_x=60, bird_y=100.0, pipes=pipes).reset()
    assert obs == pytest.approx([0.4, 1, 1, 0.3])


LEVEL = ["#####", "#...#", "#.#.#", "#...#"]
CODES = [[int(letter == "#") for letter in line] for line in LEVEL]


@pytest.mark.parametrize(
    ("level", "values"),
    [
        (LEVEL, "#"),
        (LEVEL, "#X"),
        ("\n" + "\r\n".join(LEVEL) + "\n", {"#", "X"}),
        (np.asarray(LEVEL, dtype="c"), "#"),
        (CODES, 1),
        (np.array(CODES, np.uint8), [1, 300]),
        (np.array(CODES, bool), True),
        ([[Cell(code) for code in line] for line in CODES], Cell.WALL),
    ],
)
def test_a_tile_map(level, values):
    tiles = Tiles("env.it", values, 10)
    assert read(tiles, level, (15, 25), CROSS) == pytest.approx([0.05, 0.15, 0.05, 1])
    grid = read(tiles, level, (25, 20), GridSensor(["wall"], 4, 5, 10, rotate=False))
    assert grid[..., 0].tolist() == CODES


@pytest.mark.parametrize("form", [np.array, list])
def test_a_tile_changed_in_place_is_seen_at_once(form):
    level = form([[0, 0, 1, 1]])
    tiles = Tiles("env.level", 1, 10, origin=(5, -5))
    ray = suite(PygameScene((0, 0), {"wall": tiles}), level=level)
    assert ray.reset() == pytest.approx(0.25)
    level[0][2] = 0
    assert ray.step() == pytest.approx(0.35)


@pytest.mark.filterwarnings("ignore:.*no tag 'zombie'")  # of a twin with none yet
def test_knights_archers_zombies():
    inner = knights_archers_zombies.parallel_wrapper_fn(knights_archers_zombies.env)(spawn_delay=2)
    tags = {"zombie": "env.zombie_list", "friend": "env.player_list"}
    scene = PygameScene("env.agent_map.{agent}", tags, heading="env.agent_map.{agent}.direction")
    rays = RayPerceptionSensor(["zombie", "friend"], 800, rays_per_direction=10, max_degrees=100)
    env, game = parallel.SensorObservation(inner, rays, scene=scene), inner.unwrapped
    env.reset(seed=0)
    rng, seen = np.random.default_rng(0), np.zeros(2)
    for _ in range(25):
        obs = env.step({agent: rng.integers(4) for agent in env.agents})[0]
        for agent, found in obs.items():
            me, twin = game.agent_map[agent], Scene(y_down=True)
            for tag, group in (("zombie", game.zombie_list), ("friend", game.player_list)):
                for other in group:
                    rect = other.rect
                    box = twin.add_box(rect.topleft + np.divide(rect.size, 2), rect.size, tag=tag)
                    if other is me:
                        box.angle, box.active = math.atan2(*me.direction.yx), False
                        twin.add_observer(box)
            np.testing.assert_allclose(found, SensorSuite(rays, scene=twin).reset(), atol=1e-6)
            seen += found.reshape(-1, 4)[:, :2].sum(axis=0)
    assert seen.min() > 20


def test_agrees_with_clipline_and_with_marching_a_mask():
    rng = np.random.default_rng(0)
    rects = [pygame.Rect(*rng.integers(0, 380, 2).tolist(), 30, 20) for _ in range(30)]
    rects = [rect for rect in rects if not rect.inflate(9, 9).collidepoint(200, 200)]
    mask = pygame.mask.Mask((420, 400))
    for rect in rects:
        mask.draw(pygame.mask.Mask(rect.size, fill=True), rect.topleft)
    lidar, me = LidarSensor(72, 190), pygame.Vector2(200.5, 200.5)
    ours = read("env.it", rects, me, lidar) * 190
    np.testing.assert_allclose(read("env.it", mask, me, lidar) * 190, ours, atol=1e-3)
    clipped, marched = [], []
    for ray in range(72):
        way = pygame.Vector2(1, 0).rotate(-5 * ray)
        lines = filter(None, (rect.clipline(me, me + 190 * way) for rect in rects))
        clipped.append(min((math.dist(line[0], (200, 200)) for line in lines), default=190))
        steps = np.arange(0, 190, 0.1).tolist()
        marched.append(next((step for step in steps if mask.get_at(me + step * way)), 190))
    assert np.mean(ours < 190) > 0.4
    assert np.mean(abs(ours - marched) < 0.11) > 0.97  # A march may step over a corner.
    assert np.mean(abs(ours - clipped) < 2.5) > 0.85  # clipline rounds to pixels.


@pytest.mark.parametrize(
    ("heading", "options", "fraction"),
    [
        (90, {}, 0.3),
        (90, {"clockwise": True}, 1),
        (np.float32(-90), {"clockwise": True}, 0.3),
        (math.pi / 2, {"radians": True}, 0.3),
        (0, {"zero": "up"}, 0.3),
        (90, {"zero": "left", "clockwise": True}, 0.3),
        (pygame.Vector2(0, -3), {}, 0.3),
        (np.array([0, -1]), {"zero": "down"}, 0.3),
        (Direction.UP, {}, 0.3),
        (Move.AWAY, {}, 0.3),
        ("North", {}, 0.3),
    ],
)
def test_headings(heading, options, fraction):
    scene = PygameScene((50, 50), {"wall": "env.wall"}, "env.heading", **options)
    obs = suite(scene, wall=pygame.Rect(0, 10, 100, 10), heading=heading).reset()
    assert obs == pytest.approx(fraction)


def test_a_zero_vector_keeps_the_heading_until_the_next_reset():
    velocity = pygame.Vector2(0, -2)
    scene = PygameScene((50, 50), {"wall": "env.wall"}, "env.velocity")
    ray = suite(scene, wall=pygame.Rect(0, 10, 100, 10), velocity=velocity)
    ray.reset()
    velocity.y = 0
    assert ray.step() == pytest.approx(0.3)
    assert ray.reset() == 1


@pytest.mark.parametrize(
    ("things", "value", "fraction"),
    [
        ("env.it", pygame.Rect(30, -5, 10, 10), 0.3),
        ("env.it", pygame.Rect(40, 5, -10, -10), 0.3),
        ("env.it", pygame.Rect(30, -5, 0, 10), 1),
        ("env.it", pygame.sprite.Group(sprite((30, -5, 10, 10), radius=15)), 0.2),
        ("env.it", {"a": [None, (sprite((30, -5, 10, 10)),)], "b": pygame.sprite.Group()}, 0.3),
        ("env.it", [pygame.mask.Mask((0, 0)), pygame.Rect(30, -5, 10, 10)], 0.3),
        ("env.it", None, 1),
        (lambda step: (rect.move(10, 0) for rect in step.env.it), [pygame.Rect(30, -5, 9, 9)], 0.4),
        (Circles("env.it", 5), [(30, 0), SimpleNamespace(x=20.5, y=0)], 0.155),
        (Circles("env.it", 5), np.array([30, 0]), 0.25),
        (Circles("env.it", 5), {(30, 0), (60, 0)}, 0.25),
        (Circles("env.it", 5), [], 1),
        (Circles("env.it.at", "env.it.r"), {"at": [(30, 0), (40, 0)], "r": [1, 20]}, 0.2),
        (Boxes(("env.it", 0), "env.it"), 20, 0.1),
        (Segments("env.it"), [(30, -5, 30, 5)], 0.3),
        (Segments("env.it"), np.array([[(30, -5), (30, 5)]]), 0.3),
        (Segments("env.it"), [(30, -5), (50, 0), pygame.Vector2(30, 5)], 0.5),
        (Segments("env.it", closed=True), [[(30, -5), (50, 0), (30, 5)], []], 0.3),
    ],
)
def test_things(things, value, fraction):
    assert read(things, value) == pytest.approx(fraction)


def test_a_rect_of_odd_size_has_its_true_centre():
    assert read("env.it", pygame.Rect(30, -5, 9, 10), pygame.Rect(0, 0, 5, 1)) == pytest.approx(
        0.275
    )


def test_own_body_is_that_very_object():
    me, twin = sprite((-5, -5, 10, 10)), sprite((-5, -5, 10, 10))
    assert read("env.it", [me], me.rect) == read("env.it", [me.rect], me) == 1
    with pytest.warns(UserWarning, match="tagged 'wall' sits exactly on the observer"):
        assert read("env.it", [me, twin], me) == 0


def test_a_declared_observer_has_its_centre():
    scene = PygameScene(Boxes(("env.x", 0), 10, anchor="topleft"), {"wall": "env.wall"})
    assert suite(scene, x=10, wall=pygame.Rect(30, 4, 9, 2)).reset() == pytest.approx(0.15)


@pytest.mark.parametrize("depth", [8, 24, 32])
def test_pixels_with_a_tolerance(depth):
    track = pygame.Surface((90, 3), depth=depth)
    if depth == 8:
        track.set_palette([(0, 0, 0), (250, 250, 250), (255, 255, 255)])
    track.fill((250, 250, 250), (20, 0, 1, 3))
    track.fill("white", (50, 0, 1, 3))
    assert read(Pixels("env.it", "white"), track, (0, 1.5)) == pytest.approx(0.5)
    loose = Pixels("env.it", pygame.Color("white"), tolerance=5, origin=(5, 0))
    assert read(loose, track, (0, 1.5)) == pytest.approx(0.25)


def test_transparent_pixels_are_empty():
    track = pygame.Surface((90, 3), pygame.SRCALPHA)
    track.fill("black", (50, 0, 1, 3))
    assert read(Pixels("env.it", "black"), track, (0, 1.5)) == pytest.approx(0.5)


@pytest.mark.parametrize("transparency", [0, bytes([0, 128, 0])])
def test_transparent_entries_of_a_palette_are_empty(transparency):
    image, file = Image.new("P", (90, 3)), io.BytesIO()
    image.putpalette([0, 0, 0] * 3)
    image.putpixel((20, 1), 0 if transparency == 0 else 2)
    image.putpixel((50, 1), 1)
    image.save(file, "png", transparency=transparency, bits=8)
    track = pygame.image.load(io.BytesIO(file.getvalue()))
    assert read(Pixels("env.it", "black"), track, (0, 1.5)) == pytest.approx(0.5)


@pytest.mark.parametrize("depth", [8, 16, 24, 32])
def test_only_the_colorkey_of_a_palette_is_empty(depth):
    track = pygame.Surface((90, 3), depth=depth)
    track.fill("white", (20, 0, 1, 3))
    track.fill("yellow", (50, 0, 1, 3))
    bright = Pixels("env.it", (255, 255, 128), tolerance=128)
    lidar = suite(PygameScene((0, 1.5), {"wall": bright}), it=track)
    assert lidar.reset() == pytest.approx(0.2)
    track.set_colorkey("white")
    assert lidar.reset() == pytest.approx(0.5 if depth == 8 else 0.2)


def test_a_new_palette_is_seen_at_the_next_reset():
    track = pygame.Surface((90, 3), depth=8)
    track.set_palette([(0, 0, 0), (0, 0, 9), (255, 0, 0)])
    track.fill(1, (20, 0, 1, 3))
    track.fill(2, (50, 0, 1, 3))
    lidar = suite(PygameScene((0, 1.5), {"wall": Pixels("env.it", "red")}), it=track)
    assert lidar.reset() == pytest.approx(0.5)
    track.set_palette_at(1, (255, 0, 0))
    assert lidar.reset() == pytest.approx(0.2)


@pytest.mark.parametrize("color", ["white", (200, 100, 50)])
@pytest.mark.parametrize(
    ("flags", "depth"), [(0, 8), (0, 15), (0, 16), (pygame.SRCALPHA, 16), (0, 24)]
)
def test_pixels_match_what_get_at_gives(flags, depth, color):
    track = pygame.Surface((91, 3), flags, depth)
    track.fill(color, (50, 1, 1, 1))
    assert read(Pixels("env.it", track.get_at((50, 1))), track, (0, 1.5)) == pytest.approx(0.5)


@pytest.fixture
def conversions(monkeypatch):
    calls, convert = [], pictures._convert
    monkeypatch.setattr(pictures, "_convert", lambda *args: calls.append(0) or convert(*args))
    return calls


@pytest.mark.parametrize("is_mask", [True, False])
def test_when_a_picture_is_converted(is_mask, conversions):
    picture = pygame.mask.Mask((90, 1)) if is_mask else pygame.Surface((90, 1))
    solid = 1 if is_mask else "white"
    picture.set_at((50, 0), solid)
    inner = Troupe("abc", track=picture, shots=[])
    tags = {"shot": "env.shots", "wall": "env.track" if is_mask else Pixels("env.track", "white")}
    env = parallel.SensorObservation(inner, RAY, scene=PygameScene((0, 0.5), tags))
    env.reset()
    inner.shots.append(pygame.Rect(70, 0, 5, 5))
    assert env.step({})[0]["c"] == env.reset()[0]["b"] == pytest.approx(0.5)
    assert len(conversions) == 1
    picture.set_at((30, 0), solid)
    assert env.step({})[0]["c"] == env.reset()[0]["c"] == pytest.approx(0.3)
    inner.track = picture.copy()
    inner.track.set_at((10, 0), solid)
    assert env.step({})[0]["c"] == pytest.approx(0.1)
    assert len(conversions) == 3


def test_rows_of_arrays_and_shared_maps(conversions):
    mask = pygame.mask.Mask((90, 1))
    mask.set_at((80, 0))
    inner = Batch(2, x=np.array([0.0, 30]), food=np.array([[(20, 0)], [(0, 0)]]))
    tags = {
        "food": Circles("env.food", 0.5),
        "wall": [lambda step: mask, Tiles(lambda step: ["#"], "#", 1, origin=(-9, 9))],
    }
    env = vector.SensorObservation(inner, RAY, scene=PygameScene(("env.x", 0), tags))
    assert env.reset()[0].ravel() == pytest.approx([0.195, 0.5])
    assert len(conversions) == 1


def test_records_survive_json_toml_and_pickle():
    tags = {
        "wall": [Tiles("env.map", Cell.WALL, 8), Pixels("env.track", pygame.Color("red")), "env.a"],
        "type": Boxes("env.pipes", pygame.Vector2(5, 6), anchor="topleft"),
        "line": Segments("env.line", closed=True),
    }
    scene = PygameScene(Circles(("env.x", 3), 2), tags, "env.angle", zero="up")
    assert PygameScene._from_record(json.loads(json.dumps(scene._record()))) == scene
    assert pickle.loads(pickle.dumps(scene)) == scene
    text = """
type = "PygameScene"
observer = ["env.x", 3]
tags.wall = { type = "Pixels", read = "env.track", color = "#ff0000" }
"""
    expected = PygameScene(("env.x", 3), {"wall": Pixels("env.track", "red")})
    assert PygameScene._from_record(tomllib.loads(text)) == expected


@pytest.mark.parametrize(
    ("things", "value", "error", "message"),
    [
        ("env.it", [(1, 2)], TypeError, r"a Rect, a sprite.*Circles.*found tuple \(1, 2\)"),
        ("env.it", [{"x": 1, "y": 2}], TypeError, "found dict"),
        ("env.it", pygame.Surface((1, 1)), TypeError, "Pixels.*found Surface"),
        ("env.it", "wall", TypeError, "found str"),
        ("env.it", sprite((0, 0, 1, 1), radius="big"), TypeError, "radius.*found str"),
        ("env.it", sprite((0, 0, 1, 1), radius=math.nan), ValueError, "finite"),
        (Circles("env.it", 1), [(1, 2, 3)], TypeError, r"a point.*found tuple \(1, 2, 3\)"),
        (Circles("env.it", 1), [pygame.Rect(0, 0, 1, 1)], TypeError, "a point.*found Rect"),
        (Circles("env.it", 1), [(1, math.inf)], ValueError, "finite.*inf"),
        (Circles("env.it", "env.it"), [(1, 2)], TypeError, "one for each of the 1 points"),
        (Segments("env.it"), [1, 2, 3], TypeError, "a list of points.*found list"),
        (Tiles("env.it", 1, 1), [1, 2], TypeError, "a 2-D array.*found list"),
        (Tiles("env.it", 1, 1), np.zeros((2, 2, 3)), TypeError, "one value in each cell"),
        (Tiles("env.it", "#", 1), np.zeros((2, 2)), TypeError, "an array of float64"),
        (Pixels("env.it", "red"), np.zeros((2, 2, 3)), TypeError, "a Surface, found ndarray"),
    ],
)
def test_unreadable_things(things, value, error, message):
    with pytest.raises(error, match=f"(?s)PygameScene cannot read 'env.it': .*{message}"):
        read(things, value)


@pytest.mark.parametrize(
    ("me", "heading", "error", "message"),
    [
        (None, 0, TypeError, "'env.me'.*a Rect, a sprite or a point.*found None"),
        ((math.nan, 0), 0, ValueError, "'env.me'.*finite"),
        ((0, 0), Cell.WALL, TypeError, "'env.heading'.*an angle.*found Cell"),
        ((0, 0), math.inf, ValueError, "'env.heading'.*finite"),
    ],
)
def test_unreadable_observers(me, heading, error, message):
    with pytest.raises(error, match=message):
        suite(PygameScene("env.me", {}, "env.heading"), me=me, heading=heading).reset()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PygameScene(pygame.Rect(0, 0, 1, 1), {}), "observer must be a path"),
        (lambda: PygameScene("player", {}), "observer must start with"),
        (lambda: PygameScene(Segments("env.a"), {}), "observer must be a source, Circles or Boxes"),
        (lambda: PygameScene("env.me", ["wall"]), "tags must be a dict"),
        (
            lambda: PygameScene("env.me", {"a": pygame.sprite.Group()}),
            r"tags\['a'\] must be a path",
        ),
        (lambda: PygameScene("env.me", {}, zero="top"), "zero must be one of"),
        (lambda: Boxes("env.a", (1, 0)), "size must be above 0"),
        (lambda: Tiles("env.a", [], 1), "values must be at least 1"),
        (lambda: Pixels("env.a", "whit"), "color must be"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("level", "values"),
    [
        (["#..X"], "#X"),
        ([list("#..X")], ["#", "X"]),
        (np.array([list("#..X")], "c"), ["#", "X"]),
        ([b"#..X"], ["#", "X"]),
        (["1001"], 1),
        (["1001"], [1, 10]),
        ([["wall", "w", "floor", "wall"]], "wall"),
    ],
)
def test_a_map_reads_alike_in_any_container(level, values):
    scene = PygameScene((1.5, 0.5), {"wall": Tiles("env.level", values, 1)})
    assert suite(scene, LidarSensor(2, 10), level=level).reset() == pytest.approx([0.15, 0.05])


def test_text_values_are_refused_for_a_map_of_numbers():
    with pytest.raises(TypeError, match="tiles like"):
        suite(PygameScene((0, 0), {"wall": Tiles("env.level", "1", 1)}), level=[[0, 1]]).reset()


def test_colour_names_are_pygames_and_no_match_warns():
    track = pygame.Surface((40, 10))
    track.fill("green", (30, 0, 10, 10))
    found = suite(PygameScene((0, 5), {"wall": Pixels("env.track", "green")}), track=track).reset()
    assert found == pytest.approx([0.3])
    with pytest.warns(UserWarning, match="matches no pixel"):
        suite(PygameScene((0, 5), {"wall": Pixels("env.track", "red")}), track=track).reset()


def test_a_sprite_among_declared_points_is_the_observers_own_body():
    me, other = (SimpleNamespace(x=x, y=0, rect=pygame.Rect(x - 5, -5, 10, 10)) for x in (0, 50))
    scene = PygameScene("env.me", {"all": Circles("env.all", 5)}, heading="env.angle")
    assert suite(scene, me=me, all=[me, other], angle=np.zeros(1)).reset() == pytest.approx([0.45])
