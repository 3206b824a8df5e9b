"""Shapes that are changed, spawned and removed."""

import copy
import gc
import pickle
import warnings

import numpy as np
import pytest

from sensorgym.core.sensor_api import suites_of
from sensorgym.scene import Scene
from sensorgym.sensors import (
    CameraSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
    VectorSensor,
)
from sensorgym.wrappers import SensorObservation
from tests.support import numbers, scene_with_observer, sense, traced_memory

TAGS = ["a", "b"]
SENSORS = [
    RayPerceptionSensor(TAGS, length=9, rays_per_direction=20),
    GridSensor(TAGS, rows=9, columns=9, cell_size=1.5),
    CameraSensor(view_size=14, width=40, height=40),
    NearestSensor(TAGS, 12, 9),
]


def wrapped(scene, sensors):
    env = numbers(0)
    env.scene = scene
    return SensorObservation(env, sensors)


def some_thing(rng):
    """The name and the arguments of a call that adds a shape."""
    at, size = rng.uniform(-7, 7, 2), rng.uniform(0.2, 1.2, 2)
    kind, arguments = [
        ("circle", {"center": at, "radius": size[0]}),
        ("box", {"center": at, "size": size, "angle": at[0]}),
        ("segment", {"start": at, "end": at + size, "radius": 0.1}),
        ("polygon", {"points": at + rng.uniform(-1, 1, (rng.integers(3, 6), 2))}),
        ("bitmap", {"mask": rng.random(rng.integers(1, 5, 2)) < 0.6, "origin": at}),
    ][rng.integers(5)]
    look = {"tag": TAGS[rng.integers(2)], "color": rng.integers(256, size=3).tolist()}
    return f"add_{kind}", arguments | look


@pytest.mark.parametrize("population", [12, 200])  # The second has a broad phase.
def test_a_scene_that_was_changed_reads_like_one_that_was_built_so(population):
    rng = np.random.default_rng(population)
    scene, things = Scene(tags=TAGS), []

    def add():
        method, arguments = some_thing(rng)
        things.append((getattr(scene, method)(**arguments), method, arguments))

    for _ in range(population):
        add()
    things.append((scene.add_circle((0, 0), 0.2), "add_circle", {"center": (0, 0), "radius": 0.2}))
    me = things[-1][0]
    scene.add_observer(me)
    env = wrapped(scene, SENSORS)
    env.reset()
    for _ in range(10):
        for _ in range(population // 4):
            if things[i := rng.integers(len(things))][0] != me:
                things.pop(i)[0].remove()
                add()
        for shape, _, arguments in things[::3]:
            for name in {"radius", "size"} & arguments.keys():
                arguments[name] = arguments[name] * rng.uniform(0.4, 2.5)
                setattr(shape, name, arguments[name])
            shape.tag = arguments["tag"] = TAGS[rng.integers(2)]
            shape.color = arguments["color"] = rng.integers(256, size=3).tolist()
        fresh = Scene(tags=TAGS)
        for shape, method, arguments in things:
            twin = getattr(fresh, method)(**arguments)
            np.testing.assert_array_equal(shape.position, twin.position)
            if shape == me:
                fresh.add_observer(twin)
        np.testing.assert_equal(env.step(0)[0], wrapped(fresh, SENSORS).reset()[0])


def churn(scene, times):
    for _ in range(times):
        scene.add_polygon([(0, 0), (1, 0), (0, 1)]).remove()
        scene.add_bitmap(np.ones((30, 30))).remove()
        ball = scene.add_circle((0, 0), 1)
        ball["hp"] = 9
        ball.remove()


def test_memory_stays_flat():
    scene, _ = scene_with_observer()
    churn(scene, 30)
    with traced_memory() as memory:
        churn(scene, 300)
        gc.collect()
        held = memory()[0]
    assert len(pickle.dumps(scene)) < 20_000
    assert held < 100_000  # The bitmaps alone were 270,000 cells.


def test_what_a_shape_has_stays_with_it_as_others_come_and_go():
    scene = Scene(worlds=2)
    first = scene.add_circle((0, 0), 1)
    balls = [scene.add_circle((3 * i, 0), 1) for i in range(3)]
    group = scene.group(balls)
    group["hp"], group.radius, group.velocity = [[1, 2, 3], [4, 5, 6]], [[1], [0.5]], (7, 8)
    group[0, 1].active = False
    group.spawn([0])
    group.spawn([1, 1])
    first.remove()
    churn(scene, 10)
    late = scene.add_circle((0, 0), 2)
    for it, members, new in (scene, group, late), pickle.loads(pickle.dumps((scene, group, late))):
        assert members["hp"].tolist() == [[1, 0, 3], [0, 0, 6]]
        assert members.velocity[:, 2].tolist() == [[7, 8], [7, 8]]
        assert members.radius.tolist() == [[1] * 3, [0.5] * 3]
        assert (new["hp"].tolist(), new.radius.tolist()) == ([0, 0], [2, 2])
        assert members.spawn().position[:, 0].tolist() == [0, 6]
        assert it.raycast((9, 0), (-1, 0)).shape[0] == members[0, 2]


@pytest.mark.parametrize("later", [0, 10])
def test_a_removed_handle_raises(later):
    scene = Scene()
    gone, kept = scene.add_circle((0, 0), 1), scene.add_circle((5, 0), 1)
    group, handles = scene.group([gone, kept]), {gone, kept}
    gone.remove()
    churn(scene, later)
    assert scene.add_circle((0, 0), 1) not in handles
    for handle in gone, group, copy.deepcopy(gone):
        for name in "position", "angle", "active", "velocity", "radius", "tag", "color":
            with pytest.raises(ValueError, match="was removed"):
                getattr(handle, name)
            with pytest.raises(ValueError, match="was removed"):
                setattr(handle, name, getattr(kept, name))
    for use in (
        gone.remove,
        group.spawn,
        lambda: gone["hp"],
        lambda: gone.__setitem__("hp", 1),
        lambda: gone.distance((0, 0)),
        lambda: scene.group([gone]),
        lambda: scene.add_observer(gone),
        lambda: scene.raycast((0, 0), (1, 0), ignore=gone),
    ):
        with pytest.raises(ValueError, match="was removed"):
            use()
    assert group[1].position.tolist() == [5, 0]
    assert (repr(gone), gone in handles) == ("Shape(removed)", True)


def test_another_shape_can_take_the_place_of_a_removed_observer():
    scene, me = scene_with_observer()
    scene.add_box((6, 0), (2, 2))
    env = wrapped(scene, LidarSensor(1, 10))
    env.reset()
    me.remove()
    with pytest.raises(ValueError, match="needs an observer"):
        env.step(0)
    scene.add_observer(scene.add_circle((3, 0), 1))
    assert env.reset()[0] == pytest.approx([0.2])


def test_another_agents_body_does_not_stand_in_for_a_removed_observer():
    scene, me = scene_with_observer()
    scene.add_observer(scene.add_circle((5, 0), 1), agent="foe")
    suite = SensorSuite(LidarSensor(4, 9), scene=scene)
    suite.reset()
    me.remove()
    with pytest.raises(ValueError, match="needs an observer"):
        suite.step()


def test_what_all_worlds_share_is_not_changed_through_some():
    ball = Scene(worlds=3).add_circle((0, 0), 1, tag="a")
    some = ball[[0, 1, 1]]
    for change in some.remove, lambda: setattr(some, "tag", "b"), lambda: setattr(some, "color", 0):
        with pytest.raises(ValueError, match="holds for all 3 worlds"):
            change()
    assert ball.tag == "a"


def test_a_default_colour_follows_the_tag_and_a_chosen_one_stays():
    scene = Scene()
    plain, red = scene.add_circle((0, 0), 1, tag="a"), scene.add_circle((0, 0), 1, color="red")
    both, default = scene.group([plain, red]), Scene().add_circle((0, 0), 1, tag="b").color
    both.tag = "b"
    assert (plain.color, red.color, both.color) == (default, (255, 0, 0), None)
    red.color = None
    assert both.color == default


def test_spawn_fills_each_world_and_then_reuses_the_oldest():
    scene = Scene(worlds=2)
    pool = scene.group(scene.add_circle((i, 0), 0.1) for i in range(3))
    pool.active = False

    def spawn(*worlds):
        return pool.spawn(*worlds).position[..., 0].tolist()

    assert [spawn(), spawn([True, False]), spawn([0, 0, 1]), spawn([])] == [
        [0, 0],
        [1],
        [2, 0, 1],
        [],
    ]
    assert pool.active.tolist() == [[True] * 3, [True, True, False]]
    pool[0, 2].active = False
    assert [spawn(0) for _ in range(4)] == [2, 1, 0, 2]


def test_spawn_in_a_single_world_gives_one_shape():
    scene = Scene()
    pool = scene.group(scene.add_circle((i, 0), 0.1) for i in range(2))
    pool.active, pool["hp"], pool.velocity = [True, False], 3, (1, 1)
    born = pool.spawn()
    assert (born.position.tolist(), born.active, born["hp"]) == ([1, 0], True, 0)
    assert pool.velocity.tolist() == [[1, 1], [0, 0]]


def test_augmented_assignment_works_and_writing_into_a_copy_raises():
    scene = Scene(worlds=2)
    group = scene.group(scene.add_circle((i, 0), 1) for i in range(3))
    before, mask = group.position, np.array([[1, 0, 0], [0, 0, 1]], bool)
    group.position += (0, 1)
    group[mask].position *= 10
    group[mask].velocity -= (1, 2)
    group[0].angle += 0.5
    group.radius /= 2
    group[mask]["hp"] -= 1
    group.active &= ~mask
    assert group.position[0].tolist() == [[0, 10], [1, 1], [2, 1]]
    assert before[0].tolist() == [[0, 0], [1, 0], [2, 0]]
    np.testing.assert_equal(
        [group.velocity[..., 1], group["hp"], group.active, group.radius, group.angle],
        [-2.0 * mask + 0, -1.0 * mask + 0, ~mask, np.full((2, 3), 0.5), [[0.5] * 3, [0] * 3]],
    )
    for values in group.position, group.velocity, group.angle, group.radius, group["hp"]:
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 1
        with pytest.raises(ValueError, match="read-only"):
            values[0] += 1


def test_what_is_made_from_a_getter_is_a_plain_array():
    at = Scene().add_circle((3, 4), 1).position
    made = [at + 1, -at, at.copy(), at.astype("f4"), np.stack([at]), pickle.loads(pickle.dumps(at))]
    assert all(type(array) is np.ndarray and array.flags.writeable for array in made)
    assert (type(at.sum()), repr(at)) == (np.float64, "array([3., 4.])")
    alias = picked = at[[0, 1]]
    picked += 1
    assert alias.tolist() == [4, 5]


def test_declared_tags_do_not_warn():
    scene, _ = scene_with_observer(tags=["bullet"])
    with warnings.catch_warnings(action="error"):
        assert not sense(scene, NearestSensor(["bullet"], 1, 5)).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda ball, box: setattr(ball, "radius", [1, -1]),
            r"at least 0, found \[-1.0\] in world 1",
        ),
        (lambda ball, box: setattr(ball, "radius", np.inf), "radius must be finite"),
        (lambda ball, box: setattr(box, "size", (1, 0)), "size must be finite and above 0"),
        (
            lambda ball, box: setattr(box, "radius", 1),
            "a circle or a segment has a radius, found a box",
        ),
        (lambda ball, box: ball.size, "only a box has a size, found a circle"),
        (lambda ball, box: setattr(ball, "velocity", (np.nan, 0)), "velocity must be finite"),
        (lambda ball, box: setattr(ball, "tag", 3), "tag must be a string"),
        (lambda ball, box: setattr(ball, "color", "reddish"), "color must be"),
        (lambda ball, box: setattr(ball, "velocity", (0, -1e39)), "from -1e38 to 1e38"),
        (lambda ball, box: ball.__setitem__("hp", 1e300), "feature 'hp' .* to 1e38, found"),
        (lambda ball, box: ball.__setitem__("hp", [1, np.nan]), "feature 'hp' must be finite"),
        (lambda ball, box: ball.__setitem__("hp", "3"), "feature 'hp' must be numbers"),
        (lambda ball, box: ball.__setitem__("heading", 1), "from the attribute angle"),
        (lambda ball, box: ball.__setitem__(0, (1, 1)), r"group\[index\].position"),
        (lambda ball, box: ball.spawn(), "expected a group"),
        (lambda ball, box: ball[::-1, None].spawn(), "on all worlds"),
        (lambda ball, box: ball[:, None].spawn([2]), "indices below 2"),
        (lambda ball, box: ball[:, None].spawn([True]), "a mask of 2 booleans"),
        (lambda ball, box: Scene(tags="rock"), "tags must be a list"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(change, message):
    scene = Scene(worlds=2)
    ball, box = scene.add_circle((0, 0), 1), scene.add_box((0, 0), (1, 2))
    before = pickle.dumps(scene)
    with pytest.raises((TypeError, ValueError), match=message):
        change(ball, box)
    assert pickle.dumps(scene) == before


@pytest.mark.parametrize("worlds", [1, 2, 3])  # Also as many worlds as members.
def test_overlaps_pairs_shapes_within_each_world(worlds):
    scene, rng = Scene(worlds=worlds), np.random.default_rng(worlds)
    a, b = (scene.group(scene.add_circle((0, 0), 1) for _ in range(n)) for n in (2, 3))
    for group, n in (a, 2), (b, 3):
        group.position = rng.uniform(-1.5, 1.5, (worlds, n, 2))
        group.radius = rng.uniform(0.5, 1.5, (worlds, n))
    gaps = np.linalg.norm(a.position[:, :, None] - b.position[:, None], axis=3)
    expected = gaps <= a.radius[:, :, None] + b.radius[:, None]
    assert 0 < expected.mean() < 1
    for found, wanted in (
        (a[..., :, None].overlaps(b[..., None, :]), expected),
        (a[..., None].overlaps(b), expected),
        (a[:, 0].overlaps(b), expected[:, 0]),
        (a.overlaps(b[:, 1]), expected[:, :, 1]),
        (a[-1, :, None].overlaps(b[-1]), expected[-1]),
    ):
        np.testing.assert_array_equal(found, wanted, strict=True)
    assert a[0, 0].overlaps(b[0, 0]) is bool(expected[0, 0, 0])


def test_overlaps_refuses_what_cannot_be_paired():
    scene = Scene(worlds=2)
    group = scene.group(scene.add_circle((0, 0), 1) for _ in range(3))
    for a, b, message in (
        (group, group[:, :2], r"found shapes \(2, 3\) and \(2, 2\)"),
        (group[0], group[1], "each pair in one world"),
        (group, Scene().add_circle((0, 0), 1), "a shape of the same scene"),
        (group, (0, 0), "a shape of the same scene"),
    ):
        with pytest.raises(ValueError, match=message):
            a.overlaps(b)


def test_a_ray_of_your_own_stops_at_the_edge_or_comes_round():
    walled, wrapping = (
        Scene(bounds=((0, 0), (10, 4)), **it) for it in ({"edge": "wall"}, {"wrap": True})
    )
    _, ball = (scene.add_circle((2, 2), 1, tag="ball") for scene in (walled, wrapping))
    hit = walled.raycast((7, 2), (1, 0))
    assert (hit.distance, hit.tag, hit.shape) == (pytest.approx(3), "wall", None)
    hit = wrapping.raycast((7, 2), (1, 0), 20)
    assert (hit.distance, hit.tag, hit.shape) == (pytest.approx(4), "ball", ball)
    with pytest.raises(ValueError, match="length must be finite"):
        wrapping.raycast((7, 2), (1, 0))


def test_the_view_from_above_finds_the_observer_after_removals_since_the_last_reading():
    scene = Scene()
    others = scene.group(scene.add_circle((0, 0), 1) for _ in range(40))
    scene.add_observer(scene.add_circle((3, 4), 1))
    suite = SensorSuite(LidarSensor(1, 10), scene=scene)
    suite.reset()
    others.remove()
    assert suites_of(suite)[0].worlds.first.top_view(0).observers()[0].position.tolist() == [3, 4]


def test_a_path_reads_a_getter():
    env = numbers(0)
    env.ball = Scene().add_circle((3, 4), 1)
    env.ball.velocity = (1, 2)
    env = SensorObservation(env, VectorSensor("env.ball.velocity", size=2))
    assert env.reset()[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("change", "distance"),
    [
        (lambda scene, wall: setattr(wall, "radius", 1), 4),
        (lambda scene, wall: scene.add_segment((3, -1), (3, 1), 0.5), 2.5),
        (lambda scene, wall: scene.add_box((3, 0.5), (2, 4)), 2),
        (lambda scene, wall: scene.add_polygon([(1, -1), (4, 0), (1, 1)]), 1),
    ],
)
def test_rays_see_the_first_shape_that_is_neither_a_circle_nor_a_line(change, distance):
    scene, _ = scene_with_observer()
    wall, suite = scene.add_segment((5, -1), (5, 1)), SensorSuite(LidarSensor(1, 10), scene=scene)
    assert suite.reset() == pytest.approx(0.5)
    change(scene, wall)
    assert suite.step() == pytest.approx(distance / 10)
