"""Mounts, lines of sight and the order of lists, against shapely and small scenes."""

import numpy as np
import pytest
import shapely

from sensorgym import sensors as s
from sensorgym.scene import Scene
from sensorgym.wrappers import parallel
from tests.scene.adapters.stages import Troupe
from tests.scene.reference import TAGS, first_hit, random_scene
from tests.sensors.mounts import MOUNTS, Frame
from tests.support import scene_with_observer, sense

pytestmark = pytest.mark.filterwarnings("ignore:.*has no tag")


def distance_along(start, end, things):
    """How far the line toward ``end`` goes before it meets one of the things."""
    x, y = np.subtract(end, start)
    return first_hit(things, start, np.arctan2(y, x), 99)[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS)
def test_oblong_cells_agree_with_shapely(seed, mount):
    scene, me, things = random_scene(seed, y_down=seed % 2 == 1)
    sides, expected = (2.1, 0.8) if seed < 2 else (0.9, 2.4), np.zeros((8, 9, 3))
    for place, cell in Frame(scene, me, mount, screen_up=True).cells(8, 9, sides):
        for tag, geometry, *_ in things:
            expected[place] += [tag == it and geometry.intersects(cell) for it in TAGS]
    found = sense(scene, s.GridSensor(TAGS, 8, 9, sides, encoding="count", **mount))
    assert expected.any()
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS[1:])
def test_a_mounted_camera_agrees_with_shapely(seed, mount):
    scene, me, things = random_scene(seed, y_down=seed % 2 == 1)
    solid = [it for it in things if it[1].area and it[0] != "a"]
    for thing in things:
        thing[2].active = thing[1].area > 0
    cells = Frame(scene, me, mount, screen_up=True).cells(24, 32, (0.5, 0.5))
    centers, expected = [cell.centroid for _, cell in cells], np.zeros((24 * 32, 3))
    for _, geometry, _, color in solid:
        expected[shapely.contains(geometry, centers)] = color
    camera = s.CameraSensor(16, width=32, height=24, ignore=["a", "agent"], **mount)
    assert expected.any()
    np.testing.assert_array_equal(sense(scene, camera), expected.reshape(24, 32, 3))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_cell_is_unseen_if_no_line_from_the_observer_enters_it(seed, mount):
    scene, me, things = random_scene(seed, y_down=seed % 2 == 1, side=5)
    observer, expected = shapely.Point(me.position), np.zeros((6, 5))
    walls = shapely.union_all([g for tag, g, *_ in things if tag != "b" and not g.covers(observer)])
    for place, cell in Frame(scene, me, mount, screen_up=True).cells(6, 5, (2, 2.5)):
        center, corners = np.array(cell.centroid.coords), np.array(cell.exterior.coords)
        ends = np.vstack([center, center + 0.998 * (corners[:4] - center)])
        lines = [shapely.LineString([me.position, end]).difference(cell) for end in ends]
        expected[place] = all(line.intersects(walls) for line in lines)
    grid = s.GridSensor(
        ["none"], 6, 5, (2, 2.5), occlusion=True, unseen=True, ignore=["b"], **mount
    )
    assert 0 < expected.sum() < 30
    np.testing.assert_array_equal(sense(scene, grid)[..., -1], expected)


@pytest.mark.parametrize("seed", range(6))
def test_a_wall_is_marked_only_in_a_cell_that_is_partly_in_sight(seed):
    rng = np.random.default_rng(seed)
    tiles, place = rng.random((8, 8)) < 0.25, rng.uniform(0, 1, 2)
    tiles[0, 0] = False
    scene, me = scene_with_observer(place, rng.uniform(-4, 4), bounds=((0, 0), (8, 8)), wrap=True)
    scene.add_bitmap(tiles, tag="a")
    corners = np.argwhere(np.tile(tiles, (2, 2)).T) - 8
    walls = shapely.union_all(shapely.box(*corners.T, *(corners.T + 1)))
    # Each side of a wall casts a shadow, which ends far outside the grid.
    rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(walls)))
    sides = np.vstack([np.stack([ring[:-1], ring[1:]], 1) for ring in rings])
    shadows = shapely.polygons(np.hstack([sides, place + 1e4 * (sides[:, ::-1] - place)]))
    dark = shapely.union_all(shadows).buffer(-1e-3)
    marked = sense(scene, s.GridSensor(["a"], 9, 9, 0.8, occlusion=True))[..., 0] > 0
    hidden, solid = np.zeros((2, 9, 9), bool)
    for at, cell in Frame(scene, me, {}, screen_up=True).cells(9, 9, (0.8, 0.8)):
        hidden[at], solid[at] = dark.covers(cell), walls.intersects(cell)
    assert marked.any() and (solid & hidden).any()
    assert not (marked & (hidden | ~solid)).any()


def test_a_wall_beside_the_grid_hides_it_and_unseen_comes_after_the_features():
    scene, _ = scene_with_observer()
    wall = scene.add_box((2, 0), (1, 9), tag="wall")
    scene.add_circle((20, 0), 0.3, tag="item")["hp"] = 4
    options = {"offset": (20, 0), "occlusion": True}
    grid = s.GridSensor(["item"], 1, 1, 1, unseen=True, features=["hp"], **options)
    nearest = s.NearestSensor(["item"], 1, 1, **options)
    assert sense(scene, grid).tolist() == [[[0, 0, 1]]]
    assert not sense(scene, nearest).any()
    wall.active = False
    assert sense(scene, grid).tolist() == [[[1, 4, 0]]]
    assert sense(scene, nearest).tolist() == [[1, 0, 0, 1]]


def test_the_face_of_a_wall_is_seen_whether_or_not_it_is_listed():
    scene, _ = scene_with_observer()
    scene.add_bitmap(np.ones((3, 2)), origin=(1.5, -1.5), tag="wall")
    for tag in ("wall", "other"):
        grid = s.GridSensor([tag], 5, 3, 1, offset=(2, 0), occlusion=True, unseen=True)
        assert sense(scene, grid)[..., 1].sum(axis=1).tolist() == [3, 3, 0, 0, 0]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("mount", MOUNTS)
def test_entities_in_sight_keep_their_rows(seed, mount):
    scene, me, things = random_scene(seed, 20, side=6, y_down=seed % 2 == 1, kinds=5)
    frame, observer, expected = Frame(scene, me, mount), shapely.Point(me.position), []
    walls = [it for it in things if it[0] != "b" and not it[1].covers(observer)]
    for tag in ("c", "a"):
        for thing in (it for it in things if it[0] == tag):
            center = np.array(thing[2].position)
            ahead, left = frame.along(center - frame.origin) / 7
            own = min(distance_along(me.position, center, [thing]), np.hypot(*center - me.position))
            clear = own <= distance_along(me.position, center, [w for w in walls if w is not thing])
            seen = clear and np.hypot(ahead, left) <= 1 and abs(np.arctan2(left, ahead)) <= 2
            expected.append(np.multiply(seen, [1, ahead, left, tag == "c", tag == "a"]))
    options = {"fov_degrees": np.degrees(4), "occlusion": True, "ignore": ["b"], **mount}
    kept = sense(scene, s.NearestSensor(["c", "a"], len(expected), 7, order="scene", **options))
    np.testing.assert_allclose(kept, expected, atol=1e-6)
    by_distance = sorted(kept.tolist(), key=lambda row: (-row[0], np.hypot(*row[1:3])))
    assert (
        sense(scene, s.NearestSensor(["c", "a"], len(kept), 7, **options)).tolist() == by_distance
    )


@pytest.mark.parametrize("seed", range(3))
def test_what_is_in_sight_in_a_large_field(seed):
    rng, (scene, me) = np.random.default_rng(seed), scene_with_observer((0.3, -0.2))
    centers, radii = rng.uniform(-60, 60, (600, 2)), rng.choice([0.001, 0.1, 0.5], 600)
    centers[:40] = me.position + np.outer(rng.uniform(2, 60, 40), (0, -1))  # where a turn begins
    centers[:40, 0] += rng.choice([0, 1e-12, -1e-12, 0.05, -0.05], 40)
    radii[:40], radii[40] = 0.01, 70  # The observer is inside the last, so that hides nothing.
    centers[40] = 1, 1
    for center, radius in zip(centers, radii, strict=True):
        scene.add_circle(center, radius, tag="a")
    offsets = centers - me.position
    distances = np.hypot(*offsets.T)
    along = offsets / distances[:, None] @ offsets.T  # (target, other)
    depth = radii**2 - (distances**2 - along**2)
    enters = np.where(depth > 0, along - np.sqrt(abs(depth)), -1)
    is_hidden = ((enters > 0) & (enters < (distances - radii - 1e-5)[:, None])).any(axis=1)
    found = sense(scene, s.NearestSensor(["a"], 600, 100, occlusion=True, order="scene"))
    np.testing.assert_array_equal(found[:, 0], ~is_hidden)
    assert 100 < is_hidden.sum() < 500


def test_the_edge_of_the_field_of_view_is_inside_it():
    scene, _ = scene_with_observer()
    for place in ((0, 0), (1, 1), (2, -2), (1, 1.001), (-1, 0)):
        scene.add_circle(place, 0.01, tag="a")
    found = sense(scene, s.NearestSensor(["a"], 5, 4, fov_degrees=90))
    assert (4 * found[:, :3]).tolist() == [[4, 0, 0], [4, 1, 1], [4, 2, -2], [0] * 3, [0] * 3]


def test_cells_of_a_bitmap_keep_their_rows_and_hide_each_other():
    scene, _ = scene_with_observer()
    scene.add_bitmap([[1, 0, 0, 1, 1], [0, 0, 1, 0, 0]], origin=(-2.5, -0.5), tag="a")
    scene.add_circle((0, -2), 0.1, tag="a")
    found = sense(scene, s.NearestSensor(["a"], 6, 4, order="scene", occlusion=True))
    assert (4 * found[:, 1:3]).tolist() == [[-2, 0], [1, 0], [0, 0], [0, 1], [0, -2], [0, 0]]


def test_an_inactive_thing_keeps_its_row_and_a_removed_one_and_the_observer_have_none():
    scene, env = Scene(), Troupe(["p", "q"])
    things = [scene.add_circle((x, 0), 0.1, tag="a") for x in range(5)]
    scene.add_observer(things[0], "p")
    scene.add_observer(things[3], "q")
    env.scene, things[1].active = scene, False
    env = parallel.SensorObservation(env, s.NearestSensor(["a"], 4, 8, order="scene"))

    def ahead():
        return [(8 * rows[:, 1]).tolist() for rows in env.reset()[0].values()]

    assert ahead() == [[0, 2, 3, 4], [-3, 0, -1, 1]]
    things[1].remove()
    scene.add_circle((6, 0), 0.1, tag="a")
    assert ahead() == [[2, 3, 4, 6], [-3, -1, 1, 3]]


def test_listed_angles_give_the_rays_of_a_count():
    scene, _, _ = random_scene(0)
    listed = s.LidarSensor(length=9, angles_degrees=np.array([-30, 0, 30]), direction_degrees=10)
    counted = s.LidarSensor(3, 9, fov_degrees=60, direction_degrees=10)
    np.testing.assert_array_equal(sense(scene, listed), sense(scene, counted))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: s.LidarSensor(3), "needs the option 'length'"),
        (lambda: s.LidarSensor(length=3), "'rays', or else 'angles_degrees'"),
        (lambda: s.LidarSensor(2, 3, angles_degrees=[0, 1]), "so rays must be left out, found 2"),
        (lambda: s.LidarSensor(length=3, angles_degrees=[]), "number of angles_degrees"),
        (lambda: s.LidarSensor(length=3, angles_degrees=30), "list of angles, found 30"),
        (lambda: s.LidarSensor(length=3, angles_degrees=[np.nan]), "must be finite"),
        (lambda: s.RayPerceptionSensor([], 3, angles_degrees=[0], max_degrees=9), "max_degrees"),
        (lambda: s.GridSensor(["a"], 1, 1, 1, unseen=True), "needs occlusion=True"),
        (lambda: s.GridSensor(["a"], 1, 1, (1, 2, 3)), r"a number or \(ahead, across\)"),
        (lambda: s.GridSensor(["a"], 1, 1, (1, 0)), "each side of cell_size must be above 0"),
        (lambda: s.GridSensor(["a"], 1, 1, 1, ignore=["a"]), "both tags and ignore"),
        (lambda: s.CameraSensor(1, offset=(1, 2, 3)), r"offset must be \(ahead, left\)"),
        (lambda: s.NearestSensor(["a"], 1, 1, fov_degrees=0), "fov_degrees must be above 0"),
        (lambda: s.NearestSensor(["a"], 1, 1, order="near"), "one of 'distance', 'scene'"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
