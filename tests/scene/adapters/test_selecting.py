"""Hit boxes, ``static``, ``of_class``, ``same`` and ``other``."""

import enum
import pickle
from dataclasses import dataclass
from types import SimpleNamespace as Thing

import numpy as np
import pygame
import pytest

from sensorgym import SensorWarning
from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Boxes, Circles, Polygons, PygameScene, Segments, Sprites, Tiles
from sensorgym.sensors import LidarSensor, NearestSensor, RayPerceptionSensor, SensorSuite
from sensorgym.wrappers import parallel, vector
from tests.scene.adapters.stages import Batch, Troupe
from tests.scene.adapters.test_pygame import sprite

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
RAY = LidarSensor(1, 128).scale(128)  # the distance to the right


def suite(observer, things, **attributes):
    game = Thing(**attributes)
    return game, SensorSuite(RAY, env=game, scene=PygameScene(observer, {"it": things}))


def distance(observer, things, **attributes):
    return suite(observer, things, **attributes)[1].reset().item()


@pytest.mark.parametrize(
    "enemy",
    [
        sprite((20, -20, 60, 40), hitbox=pygame.Rect(40, -5, 10, 10), radius=30),
        Thing(hitbox=(40, -5, 10, 10)),
        {"hitbox": np.array([40.0, -5, 10, 10])},
    ],
)
def test_a_sprite_is_its_hit_box(enemy):
    hit_boxes = Sprites("env.it", rect=".hitbox")
    assert distance("env.me", hit_boxes, me=(0, 0), it=enemy) == 40
    assert distance("env.me", hit_boxes, me=(0, 0), it={"wave": [None, enemy]}) == 40


def test_a_hit_box_is_followed_as_it_moves():
    enemy = sprite((0, 0, 1, 1), hitbox=pygame.Rect(40, -5, 10, 10))
    _, sensing = suite("env.me", Sprites("env.it", rect=".hitbox"), me=(0, 0), it=[enemy])
    sensing.reset()
    enemy.hitbox.x = 30
    assert sensing.step() == 30
    enemy.hitbox = [20, -5, 10, 10]
    assert sensing.step() == 20


@pytest.mark.parametrize("things", [Sprites("env.all", rect=".hitbox"), "env.all", "env.boxes"])
@pytest.mark.parametrize("single", [False, True])
def test_the_observer_looks_from_its_hit_box_and_does_not_see_itself(things, single):
    me = sprite((-40, -30, 60, 60), hitbox=pygame.Rect(-4, -4, 8, 8))
    wall = sprite((50, -5, 10, 10), hitbox=pygame.Rect(50, -5, 10, 10))
    game = {"all": pygame.sprite.Group(me, wall), "boxes": [me.hitbox, wall.hitbox]}
    game["me"] = pygame.sprite.GroupSingle(me) if single else me
    assert distance(Sprites("env.me", rect=".hitbox"), things, **game) == 50


@pytest.mark.parametrize(
    ("observer", "expected"), [("env.me", 50), ("env.me.rect", 60), ("env.me.hitbox", 50)]
)
def test_any_path_to_the_observer_finds_it_among_hit_boxes(observer, expected):
    me = sprite((-40, -30, 60, 60), hitbox=pygame.Rect(-12, -4, 24, 8))
    everyone = [me, Thing(hitbox=(50, -5, 10, 10))]
    assert distance(observer, Sprites("env.all", rect=".hitbox"), me=me, all=everyone) == expected


def test_a_group_single_is_its_sprite():
    me = sprite((-5, -5, 10, 10))
    group = pygame.sprite.GroupSingle(me)
    _, sensing = suite("env.me", "env.all", me=group, all=[me, pygame.Rect(50, -5, 10, 10)])
    assert sensing.reset() == 50
    me.kill()
    with pytest.raises(TypeError, match="cannot read 'env.me'.*found None"):
        sensing.step()


def wall_at(x):
    line = [(x, -5), (x, 5), (x + 2, 0)]
    return Thing(rect=pygame.Rect(x, -5, 2, 10), pos=(x + 1, 0), line=line, level=[[0] * x + [1]])


STATIC = {
    "Circles": Circles("env.it", 1, position=".pos", static=True),
    "Boxes": Boxes("env.it", 2, position=".pos", static=True),
    "Polygons": Polygons("env.it", position=".line", static=True),
    "Sprites": Sprites("env.it", static=True),
    "Segments": Segments("env.it", position=".line", static=True),
    "Tiles": Tiles("env.it.level", cell_size=1, origin=(0, -0.5), static=True),
}


@pytest.mark.parametrize("kind", STATIC)
def test_a_static_declaration_is_read_at_reset_alone(kind):
    game, sensing = suite("env.me", STATIC[kind], me=(0, 0), it=wall_at(40))
    assert sensing.reset() == 40
    game.me = (8, 0)
    del game.it
    assert sensing.step() == 32
    game.it = wall_at(24)
    assert sensing.reset() == 16


def test_an_observer_among_static_things_is_refused():
    me = Thing(pos=(0, 0))
    with pytest.raises(ValueError, match="static=True, found the observer among them"):
        distance("env.me", STATIC["Circles"], me=me, it=[me])


class Enemy(Thing):
    pass


class Boss(Enemy):
    pass


class Coin(Thing):
    pass


def in_a_row(*things):
    """Things at 16, 32, ... to the right. Each is a sprite, a point and a line."""
    for i, thing in enumerate(things, 1):
        vars(thing).update(vars(wall_at(16 * i)))
    return list(things)


KINDS = {
    "Circles": lambda **it: Circles("env.it", 1, position=".pos", **it),
    "Polygons": lambda **it: Polygons("env.it", position=".line", **it),
    "Sprites": lambda **it: Sprites("env.it", **it),
    "hit boxes": lambda **it: Sprites("env.it", rect=".rect", **it),
    "Segments": lambda **it: Segments("env.it", position=".line", **it),
    "two ends": lambda **it: Segments("env.it", position=(".line.0", ".line.1"), **it),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"of_class": Enemy}, 32),
        ({"of_class": "Enemy", "where": {".hp": 1}}, 48),
        ({"of_class": ["Boss", Coin]}, 16),
        ({"of_class": "Enemy", "same": ".team"}, 48),
        ({"of_class": "Enemy", "other": ".team"}, 32),
        ({"of_class": "Enemy", "other": ".team", "same": ".hp"}, 128),
    ],
)
def test_only_the_things_that_are_kept_are_seen_or_need_fields(kind, options, expected, tmp_path):
    things = [*in_a_row(Coin(), Boss(team="red", hp=9), Enemy(team="blue", hp=1)), Thing()]
    scene = PygameScene("env.me", {"it": KINDS[kind](**options)})
    save_sensors(tmp_path / "sensors.toml", [RAY], scene)
    assert load_sensors(tmp_path / "sensors.toml")[1] == scene == pickle.loads(pickle.dumps(scene))
    me = Thing(x=0, y=0, team="blue", hp=1)
    assert distance("env.me", scene.tags["it"], me=me, it=things) == expected


def test_a_class_that_the_program_lacks_warns_and_one_without_things_does_not():
    assert distance("env.me", KINDS["Circles"](of_class="Boss"), me=(0, 0), it=[]) == 128
    with pytest.warns(SensorWarning, match="none named 'Enemmy'.*closest is 'Enemy'"):
        distance("env.me", KINDS["Circles"](of_class="Enemmy"), me=(0, 0), it=in_a_row(Boss()))


def test_things_of_a_class_in_inner_lists_are_not_silently_left_out():
    rows = [in_a_row(Boss())]
    assert distance("env.me", KINDS["Sprites"](of_class=Enemy), me=(0, 0), it=rows) == 16
    with pytest.raises(TypeError, match="one flat list of things"):
        distance("env.me", KINDS["Circles"](of_class=Enemy), me=(0, 0), it=rows)


@pytest.mark.parametrize(("see_self", "expected"), [(False, 64), (True, 32)])
def test_a_light_cycles_own_trail_is_its_body(see_self, expected):
    me = Thing(x=0, y=0, trail=[(32, -9), (32, 9), (0, 9), (0, 0)])
    game = Thing(me=me, all=[Thing(trail=[(64, -1), (64, 0), (64, 1)]), me])
    scene = PygameScene("env.me", {"trail": Segments("env.all", position=".trail")})
    sensing = SensorSuite(LidarSensor(1, 128, see_self=see_self), env=game, scene=scene)
    assert 128 * sensing.reset() == 128 * sensing.step() == expected


def test_bare_lines_are_chosen_by_a_source():
    lines = [(16, -1, 16, 1), [(32, -1), (32, 1)]]
    closed = Segments("env.lines", where={"env.shut": True})
    assert distance("env.me", closed, me=(0, 0), lines=lines, shut=[False, True]) == 32
    assert distance("env.me", closed, me=(0, 0), lines=lines[1], shut=True) == 32


Side = enum.Enum("Side", "RED BLUE GREEN")


@dataclass
class Club:
    name: str


TEAMS = {
    "numbers": lambda i: np.int64(i),
    "enums": lambda i: Side(i + 1),
    "colours": lambda i: np.array([i, 0, 0]),
    "dicts": lambda i: {"name": i},
    "objects": lambda i: Club(str(i)),
}


def friends_and_foes(points, teams, me):
    """The rows of `SIDES`, by arithmetic."""
    others = sorted(set(range(len(points))) - {me}, key=lambda i: np.hypot(*points[i] - points[me]))
    return [
        [1, *(points[i] - points[me]) / 200, teams[i] == teams[me], teams[i] != teams[me]]
        for i in others
    ]


SIDES = NearestSensor(["friend", "foe"], 6, 200, rotate=False)


@pytest.mark.parametrize("observer", ["env.units.{index}", "env.units.{index}.pos"])
@pytest.mark.parametrize("kind", TEAMS)
def test_one_list_of_sensors_sees_friends_and_foes_for_every_agent(kind, observer):
    random, units = np.random.default_rng(0), [Thing() for _ in range(7)]
    tags = {
        "friend": Circles("env.units", 1, position=".pos", same=".team"),
        "foe": Circles("env.units", 1, position=".pos", other=".team"),
    }
    scene = PygameScene(observer, tags, y_down=False)
    env = parallel.SensorObservation(Troupe(range(7), units=units), SIDES, scene=scene)
    for step in range(4):  # They change sides at every step.
        points, teams = random.uniform(0, 99, (7, 2)), random.integers(3, size=7)
        for unit, point, team in zip(units, points, teams, strict=True):
            unit.pos, unit.team = tuple(point), TEAMS[kind](team)
        obs = (env.step({}) if step else env.reset())[0]
        for me in range(7):
            np.testing.assert_allclose(obs[me], friends_and_foes(points, teams, me), atol=1e-6)


def test_teams_that_are_kept_in_arrays():
    random = np.random.default_rng(0)
    points, teams = random.uniform(0, 99, (7, 2)), random.integers(2, size=7)
    tags = {"friend": Circles("env.at", 1, same="env.teams")}
    tags["foe"] = Circles("env.at", 1, other="env.teams")
    scene = PygameScene("env.at.{index}", tags, y_down=False)
    game = Troupe(range(7), at=points, teams=teams)
    obs = parallel.SensorObservation(game, SIDES, scene=scene).reset()[0]
    for me in range(7):
        np.testing.assert_allclose(obs[me], friends_and_foes(points, teams, me), atol=1e-6)


def test_rows_of_a_batch_that_share_their_things_each_have_their_own_side():
    walls = in_a_row(Thing(team=0), Thing(team=1))
    batch = Batch(2, me=[sprite((-1, -1, 2, 2), team=i) for i in (0, 1)], it=[walls] * 2)
    scene = PygameScene("env.me.rect", {"foe": Sprites("env.it", other=".team")})
    sensor = RayPerceptionSensor(["foe"], 128, rays_per_direction=0)
    found = vector.SensorObservation(batch, sensor, scene=scene).reset()[0]
    assert (128 * found[:, -1]).tolist() == [32, 16]


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: KINDS["Circles"](same=".team"), "an observer that has the field of same='.team'"),
        (lambda: KINDS["Circles"](other=".index"), "a value for other='.index', and no function"),
        (lambda: Circles("env.at", 1, same="env.teams"), "an observer that is one of these things"),
        (lambda: Circles("env.at", 1, other="env.teams.0"), "a list or an array with a value for"),
        (lambda: KINDS["Circles"](same="team"), "Write '.team'"),
        (lambda: KINDS["Circles"](same=".a", other=".a"), "must be different fields"),
        (lambda: KINDS["Circles"](of_class=Enemy()), "a class or its name"),
        (lambda: KINDS["Circles"](of_class=[]), "number of classes"),
        (lambda: Sprites("env.it", rect=".pos"), r"'.pos' of thing 0.*a Rect, or \(x, y, width"),
        (lambda: Sprites("env.it", rect=".hitbox"), "no attribute 'hitbox'"),
        (lambda: Sprites("env.it", True, rect=".hitbox"), "either its mask or a box"),
        (lambda: Segments("env.it", where={".team": 1}), "give position="),
    ],
)
def test_what_does_not_fit_is_named(make, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        distance("env.me", make(), me=(0, 0), it=in_a_row(Thing(team=1)), at=[(9, 9)], teams=[1])


@pytest.mark.parametrize("option", [{"static": True}, {"same": ".team"}])
def test_the_observers_own_declaration_takes_neither_static_nor_same(option):
    with pytest.raises(ValueError, match="observer"):
        PygameScene(Circles("env.me", 1, **option))
