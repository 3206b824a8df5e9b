"""Wrapping against copies of the world, a solid outside against walls, and sizes by world."""

import itertools

import numpy as np
import pytest

from sensorgym import wrappers
from sensorgym.scene import Scene
from sensorgym.sensors import (
    BatchSensor,
    CameraSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    ObservationSpec,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.viewer import Viewer
from tests.scene.adapters.stages import Batch
from tests.scene.reference import TAGS, add_random
from tests.support import scene_with_observer, sense

pytestmark = pytest.mark.filterwarnings("ignore:.*the scene has no tag")

LOW, HIGH = np.array([-7.0, 2.0]), np.array([13.0, 18.0])
PERIOD = HIGH - LOW
WRAP, EDGE = {"bounds": (LOW, HIGH), "wrap": True}, {"bounds": (LOW, HIGH), "edge": "c"}
OWN = ["agent"]


class Probe(BatchSensor):
    def spec(self):
        return ObservationSpec((2, 3))

    def write_batch(self, batch, out):
        out[:, 0] = batch.rays([(1, 0), (0, 1), (-1, -1)], 11, tags=TAGS).distance
        out[:, 1] = batch.nearest(TAGS, 7.9, 3).distance


SENSORS = [
    RayPerceptionSensor(TAGS, 11, rays_per_direction=12, max_degrees=170),
    RayPerceptionSensor(TAGS, 11, radius=0.4, offset=(0.5, 0.2), name="thick"),
    GridSensor(TAGS, rows=9, columns=11, cell_size=1.3),
    GridSensor(TAGS, rows=7, columns=7, cell_size=1.3, occlusion=True, name="hidden"),
    CameraSensor(15, width=24, height=24),
    NearestSensor(TAGS, 12, 7.9),
    Probe(),
]


def populate(scene, seed, count, shifts=((0, 0),), kinds=6):
    """Add random shapes, once for each shift. Every third one lies on a seam."""
    for i in range(count):
        for shift in shifts:
            rng = np.random.default_rng([seed, i])
            at = rng.uniform(LOW, HIGH)
            if i % 3 == 0:
                at[i % 2] = (LOW, HIGH)[i // 6 % 2][i % 2]
            look = {"tag": TAGS[rng.integers(3)], "color": rng.integers(1, 256, 3).tolist()}
            handle, _ = add_random(scene, rng, rng.integers(kinds), at + shift, **look)
            handle.angle = rng.uniform(-4, 4)


def tiles(turns=1):
    return PERIOD * list(itertools.product(range(-turns, turns + 1), repeat=2))


def places(seed):
    """Places for an observer: on each seam, in the corners and at random."""
    inside = np.random.default_rng(seed).uniform(LOW, HIGH, (4, 2))
    return np.array([LOW, HIGH, (LOW[0], 9.3), (1.7, HIGH[1]), *inside])


def assert_alike(ours, theirs):
    for name, values in theirs.items():
        np.testing.assert_allclose(ours[name], values, atol=1e-5, err_msg=name)


def batch_reading(scene, sensors):
    """One reading of each world."""
    env = Batch(scene.worlds, scene=scene)
    return wrappers.vector.SensorObservation(env, sensors).reset(seed=0)[0]


@pytest.mark.parametrize(("seed", "count"), [(0, 14), (1, 14), (2, 25), (3, 140)])
@pytest.mark.parametrize("y_down", [False, True])
def test_wrapping_reads_like_nine_copies(seed, count, y_down):
    scene, me = scene_with_observer(y_down=y_down, **WRAP)
    nine, twin = scene_with_observer(y_down=y_down)
    populate(scene, seed, count, kinds=6 if count < 100 else 2)
    populate(nine, seed, count, tiles(), kinds=6 if count < 100 else 2)
    ours, theirs = (SensorSuite(SENSORS, scene=it) for it in (scene, nine))
    for i, place in enumerate(places(seed)):
        me.angle = twin.angle = 0.9 * i + 0.1
        me.position, twin.position = place + PERIOD * (i % 2 * 30, i % 3 - 1), place
        assert_alike(ours.reset(), theirs.reset())
        directions = np.random.default_rng(i).normal(size=(20, 2))
        a, b = (it.raycast(place, directions, 11, radius=0.1, ignore=OWN) for it in (scene, nine))
        np.testing.assert_allclose(a.distance, b.distance, atol=1e-9)
        assert a.tag.tolist() == b.tag.tolist()
    assert (scene._store.t.cell_size > 0) == (count > 100)


def test_a_batch_reads_like_nine_copies_of_each_world():
    readings = []
    for options, shifts in [(WRAP, [(0, 0)]), ({}, tiles())]:
        scene, _ = scene_with_observer(places(5), np.arange(8) + 0.1, worlds=8, **options)
        populate(scene, 5, 14, shifts)
        for shift in shifts:
            scene.add_circle(places(5)[::-1] + shift + 0.3, 0.8, tag="a")
        readings.append(batch_reading(scene, SENSORS))
    assert_alike(*readings)


def test_a_long_reach_sees_many_copies_but_never_the_observer():
    scene, _ = scene_with_observer((1, 3), 0.3, **WRAP)
    many, _ = scene_with_observer((1, 3), 0.3)
    populate(scene, 6, 3, kinds=4)
    populate(many, 6, 3, tiles(5), kinds=4)
    sensors = [LidarSensor(90, 60), GridSensor(TAGS, 15, 15, cell_size=5.1)]
    assert_alike(sense(scene, sensors), sense(many, sensors))


def test_the_camera_draws_the_copies_of_the_observer():
    scene, _ = scene_with_observer(radius=1, bounds=((0, 0), (4, 4)), wrap=True)
    picture = sense(scene, CameraSensor(12, width=12, height=12))
    assert picture.any()
    np.testing.assert_array_equal(picture, np.tile(picture[:4, :4], (3, 3, 1)))


def test_a_large_wrapped_scene_follows_its_shapes():
    rng, side = np.random.default_rng(0), np.array([90.0, 31.0])
    scene, me = scene_with_observer(bounds=((0, 0), side), wrap=True)
    balls = scene.group(scene.add_circle(at, 0.2, tag="a") for at in rng.normal(0, 99, (900, 2)))
    suite = SensorSuite(NearestSensor(["a"], 40, 4, rotate=False), scene=scene)
    for _ in range(60):
        balls[rng.choice(900, 9, replace=False)].position = rng.normal(0, 99, (9, 2))
        me.position = rng.normal(0, 99, 2)
        gaps = np.hypot(*((balls.position - me.position + side / 2) % side - side / 2).T)
        listed = suite.reset()
        found = 4 * np.hypot(*listed[listed[:, 0] > 0, 1:3].T)
        np.testing.assert_allclose(found, np.sort(gaps[gaps <= 4]), atol=1e-5)
    assert scene._store.t.cell_size > 0


@pytest.mark.parametrize("scale", [1, 0.1, 7.3])
@pytest.mark.parametrize("reach", [20, 1e9])
def test_each_thing_and_tile_is_listed_once_even_half_a_world_away(scale, reach):
    scene, _ = scene_with_observer((0.5 * scale,) * 2, bounds=((0, 0), (4 * scale,) * 2), wrap=True)
    scene.add_bitmap(np.ones((4, 4)), scale, tag="a")
    scene.add_circle((2.5 * scale, 2.5 * scale), 0.1, tag="b")
    reach *= scale
    listed = sense(scene, NearestSensor(["a", "b"], 30, reach, rotate=False))
    found = np.rint(listed[listed[:, 0] > 0, 1:3] * reach / scale).tolist()
    expected = [*itertools.product((-1, 0, 1, 2), repeat=2), (2, 2)]
    assert sorted(map(tuple, found)) == sorted(expected)


@pytest.mark.parametrize("options", [{"wrap": True}, {"edge": "a"}])
def test_a_cell_counts_once_what_meets_itself_there(options):
    scene, _ = scene_with_observer(bounds=((0, 0), (4, 4)), **options)
    if "wrap" in options:
        scene.add_bitmap(np.ones((4, 4)), tag="a")
    counts = sense(scene, GridSensor(["a"], 3, 3, cell_size=1.0, encoding="count"))
    assert counts[1, 1, 0] == counts.max() == 1


def test_absurd_numbers_of_copies_are_refused():
    scene, me = scene_with_observer(**WRAP)
    with pytest.raises(ValueError, match=r"LidarSensor 'lidar': .*100,000 copies"):
        sense(scene, LidarSensor(4, 1e6))
    with pytest.raises(ValueError, match="length must be finite"):
        scene.raycast((0, 0), (1, 0))
    giant = scene.add_circle((0, 0), 1e9)
    for ask in (lambda: giant.distance((0, 0)), lambda: giant.overlaps(me)):
        with pytest.raises(ValueError, match="100,000 copies"):
            ask()


@pytest.mark.parametrize(("seed", "count"), [(0, 0), (1, 10), (2, 140)])
def test_the_outside_reads_like_walls(seed, count):
    walled = Scene()
    for side in [(1, 0), (-1, 0), (0, 1), (0, -1)]:
        walled.add_box((LOW + HIGH) / 2 + (PERIOD / 2 + 500) * side, (1000, 1000), tag="c")
    walled.add_observer(twin := walled.add_circle((0, 0), 0.5, tag="agent", color=(0, 0, 255)))
    scene, me = scene_with_observer(radius=0.5, **EDGE)
    for it in (scene, walled):
        populate(it, seed, count, kinds=6 if count < 100 else 2)
    sensors = [it for it in SENSORS if it.name != "hidden"]
    sensors.append(LidarSensor(16, 11, ignore=["c"]))
    ours, theirs = (SensorSuite(sensors, scene=it) for it in (scene, walled))
    for i, place in enumerate([*places(seed), (-9, 5), (200, 300), LOW + 0.01]):
        me.angle = twin.angle = 0.9 * i + 0.1
        me.position = twin.position = place
        assert_alike(ours.reset(), theirs.reset())
        directions = np.random.default_rng(i).normal(size=(20, 2))
        a, b = (it.raycast(place, directions, ignore=OWN) for it in (scene, walled))
        np.testing.assert_allclose(a.distance, b.distance, atol=1e-8)
        assert a.tag.tolist() == b.tag.tolist()


def test_the_outside_is_solid_however_far_and_no_entity():
    scene, me = scene_with_observer((0, 10), **EDGE)
    assert not sense(scene, NearestSensor(["c"], 3, 1e4)).any()
    assert sense(scene, LidarSensor(4, 1e20)) * 1e20 == pytest.approx([13, 8, 7, 8])
    hit = scene.raycast((1, 10), (1, 0), ignore=me)
    assert (hit.distance, hit.tag, hit.shape) == (pytest.approx(12), "c", None)
    me.position = (-1e9, 1e12)
    assert not sense(scene, LidarSensor(4, 5)).any()
    assert sense(scene, GridSensor(["c"], 3, 3, cell_size=1.0)).all()


def test_the_outside_hides_what_lies_in_it_but_not_itself():
    scene, _ = scene_with_observer((0.5, 0.5), bounds=((0, 0), (1, 1)), edge="c")
    scene.add_circle((2.5, 0.5), 0.3, tag="a")
    plain, hidden = (
        sense(scene, GridSensor(["a", "c"], 7, 7, cell_size=1.0, encoding="count", occlusion=it))
        for it in (False, True)
    )
    assert plain.sum(axis=(0, 1)).tolist() == [1, 48]
    assert hidden.sum(axis=(0, 1)).tolist() == [0, 48]


def sized_scene(radius, size, **options):
    scene, me = scene_with_observer((11, 4), 0.4, **options)
    ball, box = scene.add_circle((14, 7), 1, tag="a"), scene.add_box((8, 1), (1, 1), 0.3, tag="b")
    ball.radius, box.size = radius, size
    return scene, me, ball, box


@pytest.mark.parametrize("options", [{}, WRAP, EDGE])
def test_each_world_is_read_with_its_own_sizes(options):
    radii, sizes = np.array([0.3, 2.0, 4.0]), np.array([(9, 1), (0.5, 0.5), (1, 3)])
    scene, me, ball, box = sized_scene(radii, sizes, worlds=3, **options)
    readings, viewer = batch_reading(scene, SENSORS), Viewer(LOW, HIGH, 4)
    for world in range(3):
        alone, _, _, one_box = sized_scene(radii[world], sizes[world], **options)
        assert_alike({name: it[world] for name, it in readings.items()}, sense(alone, SENSORS))
        assert box.distance((0, 0))[world] == one_box.distance((0, 0))
        ours, theirs = (it.raycast((11, 4), (1, 1), 9, ignore=OWN) for it in (scene, alone))
        assert ours.distance[world] == pytest.approx(theirs.distance)
        picture = viewer.render(scene, "rgb_array", world)
        np.testing.assert_array_equal(picture, viewer.render(alone, "rgb_array"))
    assert ball.overlaps(me).tolist() == [False, False, True]


def test_the_view_from_above_shows_both_parts_of_a_shape_and_the_outside():
    scene = Scene(**WRAP)
    scene.add_box(HIGH, (4, 4), color=(255, 0, 0))
    picture = Viewer(LOW, HIGH, 10).render(scene, "rgb_array")
    assert (picture[[10, 10, 150, 150], [10, 190, 10, 190]] == (255, 0, 0)).all()
    picture = Viewer(LOW - 2, HIGH + 2, 10).render(Scene(**EDGE), "rgb_array")
    sides = picture[[5, 195, 105, 105], [115, 115, 5, 235]]
    assert (sides == sides[0]).all() and (sides[0] != picture[105, 115]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrap": True}, "wrap=True needs bounds"),
        ({"edge": "wall"}, "edge='wall' needs bounds"),
        ({"bounds": (LOW, HIGH)}, "found neither"),
        (WRAP | EDGE, "found both"),
        (EDGE | {"edge": True}, "edge must be a tag"),
        (WRAP | {"bounds": (HIGH, LOW)}, "two corners"),
        (WRAP | {"bounds": (0, 10)}, "two corners"),
        (WRAP | {"bounds": (0, 0, 10, 10)}, "bounds must be"),
        (WRAP | {"bounds": ((0, 0), (np.inf, 1))}, "finite"),
    ],
)
def test_bad_bounds_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=f"Scene: .*{message}"):
        Scene(**options)
