"""A declaration matches what its author meant, or says why it cannot."""

import csv
import enum
import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from sensorgym import NoMatchWarning
from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Boxes, Circles, Pixels, Polygons, PygameScene, Scene, Sprites, Tiles
from sensorgym.sensors import GridSensor, LidarSensor, NearestSensor, SensorSuite
from sensorgym.wrappers import parallel

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
RAY = LidarSensor(1, 100)
SIDEWAYS = np.array([[10, 20, 20, 10], [-5, -5, 5, 5]])


class Team(enum.Enum):
    RED = "red"
    BLUE = "blue"


def suite(declared, sensor=RAY, observer=(0, 0), heading=None, **things):
    env = SimpleNamespace(**things)
    scene = PygameScene(observer, {"it": declared}, heading)
    return env, SensorSuite(sensor, env=env, scene=scene)


def ahead(reading):
    return round(100 * reading.item(), 4)


def solid(level, values):
    """Which of the first five cells of a map's first row are solid."""
    grid = GridSensor(["it"], 1, 5, 10, rotate=False)
    _, sensors = suite(Tiles("env.level", values, 10), grid, (25, 5), level=level)
    return sensors.reset().ravel().tolist()


def rows(line):
    return list(csv.reader([line]))


@pytest.mark.parametrize("line", ["0,1,12,-1,1", "0, 1, 12, -1, 1", "0.0,1.0,1.2e1,-1.,+1"])
@pytest.mark.parametrize("values", [1, 12, -1, [1, 12], {0: "floor", 12: "door"}.keys()])
def test_rows_from_a_csv_file_read_as_numbers_do(line, values):
    numbers = np.array([0, 1, 12, -1, 1])
    wanted = [values] if isinstance(values, int) else list(values)
    assert solid(rows(line), values) == np.isin(numbers, wanted).tolist()


def test_only_in_lines_of_text_is_a_value_several():
    assert solid(["01210"], "12") == [0, 1, 1, 1, 0]
    assert solid(rows("0,1,2, 12,0"), "12") == [0, 0, 0, 1, 0]
    with pytest.warns(NoMatchWarning):
        assert solid(rows("0,1,2,1,0"), "12") == [0] * 5


def test_joined_characters_for_a_map_of_lists_are_refused():
    with pytest.raises(ValueError, match=r"'env.level'.* write \['#', 'X'\]"):
        solid([list("#..X.")], "#X")
    assert solid([list("#..X.")], ["#", "X"]) == [1, 0, 0, 1, 0]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "lines", [["0,1,0\n", "1,1,1\n"], ["0,1,0", ""], ["0,1,0,", " ", "1, 1, 1"]]
)
def test_lines_of_a_csv_file_that_were_not_split_are_refused(lines, separator):
    lines = [line.replace(",", separator) for line in lines]
    with pytest.raises(ValueError, match="'env.level'.*csv.reader") as caught:
        solid(lines, 1)
    assert separator == "," or f"delimiter={separator!r}" in str(caught.value)
    assert solid(list(csv.reader(lines, delimiter=separator)), 1) == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("level", [[[".", "g", "w"]], [".gw"]])
def test_a_word_in_a_list_of_values_is_never_split(level):
    assert solid(level, ["w", "gate"]) == [0, 0, 1, 0, 0]
    assert solid(["#.Xo."], ["#X", "o"]) == [1, 0, 1, 1, 0]


@pytest.mark.parametrize(("values", "distance"), [(["w", "gate"], 20), (["gate"], 100)])
def test_the_next_level_may_lack_a_word(values, distance):
    env, sensors = suite(Tiles("env.level", values, 10), RAY, (0, 5), level=[[".", "gate", "w"]])
    assert ahead(sensors.reset()) == 10
    env.level = [[".", "g", "w"]]
    assert ahead(sensors.step()) == distance


@pytest.mark.parametrize(
    "values", [lambda tile: tile > 0, [1, bool], Team, {1: "wall"}, iter([1]), "env.WALL"]
)
def test_values_must_be_values(values):
    with pytest.raises(TypeError, match="Tiles: values must be"):
        Tiles("env.level", values, 10)


@pytest.mark.parametrize("level", [np.eye(2), [[0, 1]], ["01"], rows("0,1")])
def test_values_that_no_cell_holds_at_the_first_reset_warn(level):
    _, sensors = suite(Tiles("env.level", 7, 10), level=level)
    with pytest.warns(NoMatchWarning, match=r"Tiles\(read='env.level'.* matches no cell"):
        sensors.reset()
    sensors.reset()


@pytest.mark.usefixtures("may_start_inside")
def test_cells_and_pixels_may_run_out_without_a_warning():
    track = pygame.Surface((4, 4))
    track.fill("white")
    declared = [Tiles("env.level", 1, 10), Pixels("env.track", "white")]
    env, sensors = suite(declared, level=[[1]], track=track)
    sensors.reset()
    env.level[0][0] = 0
    track.fill("black")
    with warnings.catch_warnings(action="error"):
        assert ahead(sensors.step()) == 100


@pytest.mark.parametrize("flag", [True, False, np.True_, np.array([True])])
def test_a_bool_is_no_heading(flag):
    with pytest.raises(TypeError, match="'env.facing_right'.*a bool is no direction"):
        suite("env.it", heading="env.facing_right", facing_right=flag, it=[])[1].reset()


@pytest.mark.parametrize("angle", [".flipped", "env.flipped"])
def test_a_bool_is_no_angle_of_a_thing(angle):
    things = [{"pos": (9, 0), "flipped": True}]
    boxes = Boxes("env.it", 1, position=".pos", angle=angle)
    with pytest.raises(ValueError, match="PygameScene.*a bool is no direction"):
        suite(boxes, it=things, flipped=np.array([True]))[1].reset()


@pytest.mark.parametrize("path", [".alive", "env.alive"])
@pytest.mark.parametrize("kind", [Circles, Boxes])
def test_a_bool_is_no_size(kind, path):
    things = [{"pos": (9, 0), "alive": True}]
    with pytest.raises((TypeError, ValueError), match="to choose things by a bool, use where="):
        suite(kind("env.it", path, position=".pos"), it=things, alive=[True])[1].reset()


def teams(*names):
    return [SimpleNamespace(pos=(10 * i + 11, 0), team=name) for i, name in enumerate(names)]


def of_team(wanted):
    return Circles("env.it", 1, position=".pos", where={".team": wanted})


@pytest.mark.parametrize(
    "names", [("red", "blue"), (0, 1), tuple(Team), ((255, 0, 0), (0, 0, 255))]
)
def test_a_value_of_where_may_be_a_source(names):
    player = SimpleNamespace(team=names[1])
    _, sensors = suite(of_team("env.player.team"), it=teams(*names), player=player)
    assert ahead(sensors.reset()) == 20
    player.team = names[0]
    assert ahead(sensors.step()) == 10


@pytest.mark.parametrize(
    ("wanted", "distance"),
    [
        ("info.team", 20),
        ("obs.1", 30),
        ("info.allies", 20),
        ("info.nobody", 100),
        ([3, "obs.1"], 30),
        (["obs.1", 0], 10),
        (["info.allies", 7], 20),
        (["info.nobody", "info.allies"], 20),
        (["info.nobody", 2], 30),
    ],
)
def test_each_kind_of_source_in_where(wanted, distance):
    _, sensors = suite(of_team(wanted), it=teams(0, 1, 2, 3))
    info = {"team": 1, "allies": {1, 3}, "nobody": []}
    assert ahead(sensors.reset(np.array([0, 2]), info)) == distance


def test_sources_in_a_list_may_each_give_a_colour():
    red, green, blue = np.eye(3, dtype=int).tolist()
    env, sensors = suite(of_team(["env.a", "env.b"]), it=teams(red, blue), a=green, b=blue)
    assert ahead(sensors.reset()) == 20
    env.b = green
    assert ahead(sensors.step()) == 100


@pytest.mark.parametrize("name", ["agent", "env", "environment.x", ".png", "action.jump"])
def test_other_text_in_where_is_a_value(name):
    assert ahead(suite(of_team(name), it=teams("other", name))[1].reset()) == 20


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        ("env.sides.{agent}", ["red", "blue"]),
        ("{agent}", "ba"),
        ("{index}", [1, 0]),
        (["{agent}'s {index}", "c"], ["b's 1", "a's 0"]),
    ],
)
def test_each_agent_has_its_own_value_of_where(wanted, names):
    class Match(ParallelEnv):
        possible_agents = agents = ["a", "b"]
        it, sides = teams(*names), {"a": "blue", "b": "red"}

        def observation_space(self, agent):
            return spaces.Discrete(1)

        action_space = observation_space

        def reset(self, seed=None, options=None):
            return {"a": 0, "b": 0}, {"a": {}, "b": {}}

    scene = PygameScene((0, 0), {"it": of_team(wanted)})
    obs, _ = parallel.SensorObservation(Match(), RAY, scene=scene).reset()
    assert (ahead(obs["a"]), ahead(obs["b"])) == (20, 10)


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("{agent}", "only a PettingZoo env has agents"),
        (".pos", "compares no two fields"),
        ("RED", "give Team.RED"),
        ("env.it.pop", "no function"),
        ("env.playr.team", "has no attribute 'playr'"),
    ],
)
def test_text_in_where_that_can_match_nothing_is_refused(wanted, message):
    with pytest.raises((TypeError, ValueError), match=message):
        suite(of_team(wanted), it=teams(*Team))[1].reset()


@pytest.mark.parametrize(
    ("feature", "declared", "advice"),
    [
        ("velocity", {}, "velocity= for the things"),
        ("heading", {}, "angle= for the things"),
        ("relative_velocity", {"velocity": (1, 0)}, "velocity= for the observer"),
    ],
)
def test_a_motion_that_nothing_declares_is_refused(feature, declared, advice):
    sensor = NearestSensor(["it"], 1, 10, features=[feature])
    _, sensors = suite(Circles("env.it", 1, **declared), sensor, it=[(5, 0)])
    for _ in range(2):
        with pytest.raises(ValueError, match=f"NearestSensor 'nearest'.*'{feature}'.* {advice}"):
            sensors.reset()


@pytest.mark.parametrize("name", ["velocity", "angle"])
def test_an_observer_that_leaves_the_things_that_describe_it_is_refused(name):
    things = [SimpleNamespace(x=x, y=0, v=(0, 2)) for x in (0, 9)]
    sensor = NearestSensor(["it"], 1, 10, features=["relative_velocity"] * (name == "velocity"))
    declared = Circles("env.it", 1, **{name: ".v"})
    _, sensors = suite(declared, sensor, "env.me", me=things[0], it=things)
    sensors.reset()
    things.pop(0)
    with pytest.raises(ValueError, match=f"left the things that gave its {name}. Give it a decl"):
        sensors.step()


@pytest.mark.parametrize(
    ("declared", "advice"),
    [
        (Circles("env.sprites", 1, position=".rect"), "position='.rect.center'"),
        (Sprites("env.sprites", position=".rect"), "position='.rect.center'"),
        (Circles("env.sprites", 1, position="env.rect"), "position='env.rect.center'"),
        (Boxes("env.rects", 1), "position='.center'"),
        (Boxes("env.rect", 1), "position='.center'"),
    ],
)
def test_a_rect_as_a_position_is_told_of_its_center(declared, advice):
    rect = pygame.Rect(10, -1, 2, 2)
    things = {"rect": rect, "rects": [rect], "sprites": [SimpleNamespace(rect=rect)]}
    with pytest.raises((TypeError, ValueError), match=advice):
        suite(declared, **things)[1].reset()
    if advice == "position='.center'":
        assert ahead(suite(Boxes(declared.read, 2, position=".center"), **things)[1].reset()) == 10


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist])
@pytest.mark.parametrize(
    "use",
    [
        lambda it: suite(Polygons("env.it"), it=it)[1].reset(),
        lambda it: suite(Polygons("env.it"), it=[it])[1].reset(),
        lambda it: suite(Polygons("env.it", position=".at"), it=[{"at": it}])[1].reset(),
        lambda it: suite(Polygons("env.at", outline="env.it"), it=[it], at=[(0, 0)])[1].reset(),
        lambda it: Polygons("env.it", outline=it),
        lambda it: Scene().add_polygon(it),
        lambda it: Scene(bounds=it, edge="wall"),
        lambda it: PygameScene((0, 0), bounds=it, edge="wall"),
    ],
)
def test_corners_on_their_side_are_refused_with_their_shape(use, form):
    with pytest.raises((TypeError, ValueError), match=r"\(2, 4\)"):
        use(form(SIDEWAYS))


def test_a_sensor_file_that_names_the_agent_in_where_loads(tmp_path):
    scene = PygameScene((0, 0), {"it": of_team("{agent}")})
    save_sensors(tmp_path / "sensors.toml", [RAY], scene)
    assert load_sensors(tmp_path / "sensors.toml")[1] == scene


def test_the_new_settings_are_stored(tmp_path):
    declared = [Pixels("env.a", "red", static=True), Sprites("env.b", static=True)]
    scene = PygameScene((0, 0), {"it": [*declared, of_team("env.player.team")]})
    save_sensors(tmp_path / "sensors.toml", [RAY], scene)
    assert load_sensors(tmp_path / "sensors.toml")[1] == pickle.loads(pickle.dumps(scene)) == scene
