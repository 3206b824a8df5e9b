"""`Tiles` in each form of map, against Rects, a Sokoban level, and a map in Tiled's format."""

import copy
import csv
import enum
from types import SimpleNamespace as Thing

import numpy as np
import pygame
import pytest

from sensorgym import SensorWarning
from sensorgym.deploy import Agent, export
from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Boxes, PygameScene, Sprites, Tiles
from sensorgym.sensors import (
    CameraSensor,
    FirstPersonSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    SensorSuite,
)
from sensorgym.wrappers import parallel, vector
from tests.scene.adapters.stages import Batch, Troupe
from tests.scene.adapters.test_pygame import sprite

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")

LEVEL = np.random.default_rng(0).choice([0, 0, 0, 0, 1, 2, 9], (6, 8))
Cell = enum.Enum("Cell", {"AIR": 0, "ROCK": 1, "ICE": 2, "LAVA": 9})
CELLS = {(x, y): int(LEVEL[y, x]) for y, x in np.argwhere(LEVEL).tolist()}
FORMS = {
    "array": (LEVEL, {}),
    "transposed": (LEVEL.T, {"axes": "xy"}),
    "lists": (LEVEL.tolist(), {}),
    "None": ([[it or None for it in row] for row in LEVEL.tolist()], {}),
    "enums": ([list(map(Cell, row)) for row in LEVEL.tolist()], {}),
    "digits": (["".join(map(str, row)) for row in LEVEL], {}),
    "ragged": (["".join(map(str, row)).rstrip("0") for row in LEVEL], {}),
    "dots": (["".join(map(str, row)).replace("0", ".") for row in LEVEL], {"empty": "."}),
    "csv": (list(csv.reader(", ".join(map(str, row)) + "," for row in LEVEL)), {}),
    "Tiled's csv": (np.where(LEVEL, LEVEL, -1), {"empty": -1}),
    "values": (np.where(LEVEL, LEVEL, 5), {"values": [1, 2, 9]}),
    "NaN": (np.where(LEVEL, LEVEL, np.nan), {}),
    "dict": (CELLS, {}),
    "dict with zeros": (CELLS | {(-3, 20): 0}, {}),
}


def sensors(features):
    return [
        LidarSensor(19, 70, features=features),
        NearestSensor(["wall"], 4, 60, features=features),
        GridSensor(["wall"], 5, 5, 7.3, features=features),
        CameraSensor(61, width=13, height=13),
        FirstPersonSensor(70, width=9, height=3, output="depth", shape_height=9, eye_height=4),
    ]


@pytest.mark.parametrize("feature", [None, "kind"])
@pytest.mark.parametrize("size", [10, (10, 6.5)])
@pytest.mark.parametrize("form", FORMS)
def test_a_map_that_scrolls_reads_like_a_box_for_each_cell(form, size, feature):
    (level, options), random = FORMS[form], np.random.default_rng(1)
    sides, features = np.broadcast_to(size, 2), [feature] if feature else []
    game = Thing(level=level, kinds=list(CELLS.values()))
    tiles = Tiles("env.level", cell_size=size, origin="env.scroll", feature=feature, **options)
    boxes = Boxes("env.corners", size, anchor="topleft", features={"kind": "env.kinds"})
    ours, theirs = (
        SensorSuite(sensors(features), env=game, scene=PygameScene("env.me", {"wall": it}, "env.a"))
        for it in (tiles, boxes)
    )
    for step in range(5):
        game.scroll, game.a = random.uniform(-30, 30, 2), random.uniform(0, 360)
        free = np.argwhere(LEVEL == 0)[random.integers(20), ::-1]
        game.me = game.scroll + (free + random.uniform(0.1, 0.9, 2)) * sides
        game.corners = game.scroll + np.array(list(CELLS)) * sides
        found, expected = (it.step() if step else it.reset() for it in (ours, theirs))
        assert expected["lidar"].min() < 1
        for name in found:
            np.testing.assert_allclose(found[name], expected[name], atol=1e-5, err_msg=name)


def ray(tiles, level, **attributes):
    """A game, and the suite of one ray of length 100 that goes right from (-5, 5)."""
    game = Thing(me=(-5, 5), level=level, **attributes)
    scene = PygameScene("env.me", {"wall": tiles})
    return game, SensorSuite(LidarSensor(1, 100).scale(100), env=game, scene=scene)


@pytest.mark.parametrize("level", [{(-1, 1): "grass", (3, 0): Thing()}, {(-1, 1), (3, 0)}])
def test_a_dict_or_a_set_may_have_any_cells_and_may_change(level):
    game, suite = ray(Tiles("env.level", cell_size=10), copy.copy(level))
    assert suite.reset() == pytest.approx(35)
    game.level |= {(1, 0): 4} if isinstance(level, dict) else {(1, 0)}
    assert suite.step() == pytest.approx(15)
    game.level.clear()
    assert suite.step() == 100


def test_a_static_map_keeps_its_cells_and_still_scrolls():
    tiles = Tiles("env.level", cell_size=10, origin=("env.x", 0), static=True)
    game, suite = ray(tiles, [[0, 0, 1]], x=0)
    assert suite.reset() == pytest.approx(25)
    game.level, game.x = [[1]], -3
    assert suite.step() == pytest.approx(22)
    assert suite.reset() == pytest.approx(2)


def test_a_feature_follows_its_cell():
    game = Thing(me=(-5, 5), level=np.array([[0, 3]]))
    scene = PygameScene("env.me", {"food": Tiles("env.level", cell_size=10, feature="level")})
    suite = SensorSuite(LidarSensor(1, 100, features=["level"]), env=game, scene=scene)
    assert suite.reset()[1] == 3
    game.level[0, 1] = 8
    assert suite.step()[1] == 8


def test_rows_that_share_a_map_each_have_their_own_scroll():
    sensor, level = LidarSensor(1, 100).scale(100), [[0, 0, 1]]
    scene = PygameScene("env.me", {"wall": Tiles("env.level", cell_size=10, origin="env.at")})
    batch = Batch(2, me=[(0, 5)] * 2, level=[level] * 2, at=[(0, 0), (7, 0)])
    found = vector.SensorObservation(batch, sensor, scene=scene).reset()[0]
    np.testing.assert_allclose(found, [[20], [27]], 1e-6)
    tiles = Tiles("env.level", cell_size=10, origin="env.at.{index}")
    team = Troupe("ab", me=(0, 5), level=level, at=[(0, 0), (7, 0)])
    env = parallel.SensorObservation(team, sensor, scene=PygameScene("env.me", {"wall": tiles}))
    np.testing.assert_allclose(list(env.reset()[0].values()), [[20], [27]], 1e-6)


@pytest.mark.parametrize(
    ("level", "options", "problem"),
    [
        (["#..#"], {}, "expected empty= .*cells of text"),
        ([[-1, 0, 4]], {}, "Tiled's CSV files"),
        ([["-1", "0"]], {}, "Tiled's CSV files"),
        ([list(enum.Enum("Kind", "AIR ROCK"))], {}, "members of Kind, none of which is 0"),
        (np.eye(2), {"empty": "."}, r"tiles like \('.',\)"),
        (["#."], {"empty": ".", "feature": "hp"}, "a number in each solid cell.*found str '#'"),
        ([[np.inf]], {"feature": "hp"}, "a number in each solid cell"),
        ([(3, 2)], {}, "a list of points or Rects is not"),
        ([pygame.Vector2(3, 2)], {}, "a list of points or Rects is not"),
        ([pygame.Rect(3, 2, 1, 1)], {}, "a list of points or Rects is not"),
        (np.ones((9, 2)), {}, "a list of points or Rects is not"),
        (["0 1 0", "1 0 0"], {}, r"line.split\(\)"),
        ([[(0, 0, 0), (9, 0, 0)]], {}, r"expected empty= .*only cells such as \(0, 0, 0\)"),
        ([[Thing(wall=False)] * 3], {}, "expected empty= .*only cells such as"),
        ({"3;4": 1}, {}, r"whole numbers \(x, y\).*'3;4'"),
        ({(0.5, 1): 1}, {}, r"whole numbers \(x, y\)"),
        ({(0, 0): 1, (10**6, 10**6): 1}, {}, "the map"),
        (np.ones((1025, 1025)), {"feature": "hp"}, "at most 1,048,576 solid cells"),
        ([[1]], {"origin": "env.level"}, "expected a point .* from origin='env.level'"),
        ([[1]], {"values": 1, "empty": 0}, "empty must be left out"),
        ([[1]], {"feature": "velocity"}, "is built in"),
        ([[1]], {"cell_size": (1, 0)}, "each side of cell_size"),
        ([[1]], {"cell_size": None, "values": 32}, "needs cell_size="),
    ],
)
def test_a_map_that_could_be_misread_is_refused(level, options, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        ray(Tiles("env.level", **{"cell_size": 10} | options), level)[1].reset()


@pytest.mark.parametrize(
    ("level", "options"),
    [
        ([[0, -1]], {"empty": 0}),
        ([(0, 1)], {"empty": 0}),
        ([[(0, 0, 0), (9, 0, 0)]], {"empty": (0, 0, 0)}),
        ([[None, Thing()]], {}),
        (dict.fromkeys([(1, 0)]), {}),
    ],
)
def test_the_second_cell_is_the_solid_one(level, options):
    assert ray(Tiles("env.level", cell_size=10, **options), level)[1].reset() == pytest.approx(15)


@pytest.mark.parametrize("empty", ["_", 0])
def test_an_empty_that_no_cell_of_text_holds_warns(empty):
    with pytest.warns(SensorWarning, match="matches no empty cell"):
        ray(Tiles("env.level", cell_size=10, empty=empty), ["#.."])[1].reset()
    assert ray(Tiles("env.level", cell_size=10, empty=0), [[1, 2, 3]])[1].reset() == pytest.approx(
        5
    )


def test_only_values_that_match_nothing_warn():
    assert ray(Tiles("env.level", cell_size=10), [[0]])[1].reset() == 100
    with pytest.warns(SensorWarning, match="matches no cell"):
        ray(Tiles("env.level", 7, 10), {(0, 0): 1})[1].reset()


def exported(suite, game, folder):
    """What an Agent that was exported from a suite reads in a game."""
    pytest.importorskip("ndonnx")
    export(suite, None, folder / "agent.onnx")
    return Agent(folder / "agent.onnx", env=game).reset()


class Sokoban:
    """A level in the usual text: $ is a box, . a target, * a box on one, and @ the player."""

    LEVEL = ("#######", "# .$  #", "# *@$.#", "#  $. #", "#######")

    def __init__(self):
        self.level = list(self.LEVEL)
        cells = {(x, y): it for y, line in enumerate(self.level) for x, it in enumerate(line)}
        self.boxes = {cell for cell, it in cells.items() if it in "$*"}
        (self.player,) = (cell for cell, it in cells.items() if it == "@")

    def push(self, dx, dy):
        (x, y), walls = self.player, self.planes()[..., 0]
        step, beyond = (x + dx, y + dy), (x + 2 * dx, y + 2 * dy)
        if step in self.boxes and not (beyond in self.boxes or walls[beyond[::-1]]):
            self.boxes ^= {step, beyond}
        if not (step in self.boxes or walls[step[::-1]]):
            self.player = step

    def planes(self):
        """Its own observation: walls, targets, boxes and the player."""
        return np.array(
            [
                [
                    [it == "#", it in ".*", (x, y) in self.boxes, (x, y) == self.player]
                    for x, it in enumerate(line)
                ]
                for y, line in enumerate(self.level)
            ]
        )


def test_sokoban_shows_boxes_on_targets(tmp_path):
    cells = {"cell_size": 1, "anchor": "center"}
    tags = {
        "wall": Tiles("env.level", "#", **cells, static=True),
        "target": Tiles("env.level", ".*", **cells, static=True),
        "box": Tiles("env.boxes", **cells),
        "player": Boxes("env.player", 1),
    }
    grid = GridSensor(list(tags), 9, 13, 1, rotate=False, encoding="multi_hot", see_self=True)
    save_sensors(tmp_path / "sokoban.toml", [grid], PygameScene("env.player", tags))
    sensors, scene = load_sensors(tmp_path / "sokoban.toml")
    random, placed, on_target = np.random.default_rng(0), set(), 0
    for _ in range(10):
        game = Sokoban()
        suite = SensorSuite(sensors, env=game, scene=scene)
        for step in range(40):
            found, (x, y) = (suite.step() if step else suite.reset())["grid"], game.player
            expected = np.pad(game.planes(), ((4, 4), (6, 6), (0, 0)))[y : y + 9, x : x + 13]
            np.testing.assert_array_equal(found, expected)
            placed.add((found[..., 1] * found[..., 2]).sum())
            on_target += found[4, 6, 1]
            game.push(*[(1, 0), (0, 1), (-1, 0), (0, -1)][random.integers(4)])
    assert placed >= {1, 2}
    assert on_target
    np.testing.assert_array_equal(exported(suite, game, tmp_path), suite.reset()["grid"].ravel())


FLIPPED = 1 << 31
GROUND = np.random.default_rng(2).choice([0] * 9 + [907, 12, 340], (8, 30))
TMX = """<?xml version="1.0" encoding="UTF-8"?>
<map orientation="{orientation}" width="30" height="8" tilewidth="16" tileheight="12">
 <tileset firstgid="1" name="land" tilewidth="16" tileheight="12" tilecount="1000" columns="100">
  <image source="land.png" width="1600" height="120"/>
 </tileset>
 <layer id="1" name="Ground" width="30" height="8"><data encoding="csv">
{cells}
</data></layer>
 <objectgroup id="2" name="Things"><object id="1" x="0" y="0"/></objectgroup>
</map>"""


def tiled_map(folder, orientation="orthogonal"):
    pytmx = pytest.importorskip("pytmx")
    gids = np.where((GROUND == 12) & (np.arange(30) % 2), GROUND + FLIPPED, GROUND)
    cells = ",\n".join(",".join(map(str, row)) for row in gids)
    (folder / "level.tmx").write_text(TMX.format(orientation=orientation, cells=cells))
    return pytmx.TiledMap(str(folder / "level.tmx"))


def test_a_tiled_map_that_scrolls_past_a_player(tmp_path):
    """The game moves its map and keeps the player in place. Its cells are checked with Rects."""
    player = sprite((70, 30, 30, 40), hitbox=pygame.Rect(80, 48, 16, 12))
    game = Thing(map=tiled_map(tmp_path), player=pygame.sprite.GroupSingle(player), scroll=0)
    layer = {"read": "env.map.layernames.Ground", "cell_size": (16, 12)}
    layer["origin"] = ("env.scroll", 0)
    tags = {"solid": Tiles(**layer, feature="gid"), "spikes": Tiles(**layer, values=12)}
    grid = GridSensor(
        list(tags), 7, 9, (12, 16), rotate=False, encoding="multi_hot", features=["gid"]
    )
    save_sensors(
        tmp_path / "s.toml", [grid], PygameScene(Sprites("env.player", rect=".hitbox"), tags)
    )
    sensors, scene = load_sensors(tmp_path / "s.toml")
    suite = SensorSuite(sensors, env=game, scene=scene)
    suite.reset()
    for game.scroll in range(0, -400, -4):
        found = suite.step()["grid"]
        tiles = [
            (pygame.Rect(16 * x + game.scroll, 12 * y, 16, 12), GROUND[y, x])
            for y, x in np.argwhere(GROUND).tolist()
        ]
        for row, column in np.ndindex(7, 9):
            cell = player.hitbox.move(16 * (column - 4), 12 * (row - 3))
            gids = [gid for rect, gid in tiles if rect.colliderect(cell)]
            assert found[row, column, :2].tolist() == [bool(gids), 12 in gids]
            assert found[row, column, 2] in (gids or [0])
    np.testing.assert_array_equal(exported(suite, game, tmp_path), found.ravel())


@pytest.mark.parametrize(
    ("path", "orientation", "problem"),
    [
        ("", "orthogonal", "one of its layers .*'Ground'"),
        (".layernames.Things", "orthogonal", "a tile layer of pytmx"),
        (".layernames.Ground", "staggered", "found a staggered one"),
    ],
)
def test_what_is_no_layer_of_tiles_is_named(path, orientation, problem, tmp_path):
    with pytest.raises((TypeError, ValueError), match=problem):
        ray(Tiles(f"env.level{path}", cell_size=16), tiled_map(tmp_path, orientation))[1].reset()
