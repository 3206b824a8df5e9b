import math

import numpy as np
import pytest
import shapely

from sensorgym.sensors import GridSensor
from tests.scene.reference import TAGS, random_scene, view_point
from tests.support import scene_with_observer, sense


def marked(grid):
    return np.argwhere(grid.any(axis=2)).tolist()


@pytest.mark.filterwarnings("ignore:.*has no tag")
@pytest.mark.parametrize("seed", range(12))
def test_cells_agree_with_shapely(seed):
    y_down, rows, columns, size = seed % 2 == 1, 9, 12, 1.3
    scene, me, things = random_scene(seed, y_down=y_down)
    counts, winners = np.zeros((rows, columns, 3)), np.zeros((rows, columns))
    for row, column in np.ndindex(rows, columns):
        corners = [(row + i, column + j) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))]
        cell = shapely.Polygon(
            [
                view_point(me, y_down, (rows / 2 - r) * size, (c - columns / 2) * size)
                for r, c in corners
            ]
        )
        inside = [
            (g, TAGS.index(tag)) for tag, g, *_ in things if tag in TAGS and g.intersects(cell)
        ]
        for _, slot in inside:
            counts[row, column, slot] += 1
        if inside:
            winners[row, column] = (
                1 + min((g.distance(shapely.Point(me.position)), s) for g, s in inside)[1]
            )
    found = sense(scene, GridSensor(TAGS, rows, columns, size, encoding="count"))
    np.testing.assert_array_equal(found, counts)
    index = sense(scene, GridSensor(TAGS, rows, columns, size, encoding="index"))[..., 0]
    one_hot = sense(scene, GridSensor(TAGS, rows, columns, size))
    np.testing.assert_array_equal(one_hot, index[..., None] == [1, 2, 3])
    # A bitmap competes by the cell of it that is there, and not as a whole.
    bitmaps = [g for _, g, handle, _ in things if scene._store.t.meta[handle._numbers()[0], 0] == 4]
    sure = counts.astype(bool).sum(axis=2) <= (1 if bitmaps else 3)
    np.testing.assert_array_equal(index[sure], winners[sure])


@pytest.mark.parametrize("as_bitmap", [False, True])
@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize("quarters", range(-1, 5))
def test_aligned_tiles_mark_one_cell_at_every_quarter_turn(quarters, y_down, as_bitmap):
    tiles = np.random.default_rng(0).random((5, 5)) < 0.4
    scene, _ = scene_with_observer((0.25, 0.25), quarters * math.pi / 2, y_down=y_down)
    if as_bitmap:
        scene.add_bitmap(tiles, 0.1, tag="tile")
    for row, column in np.argwhere(tiles & (not as_bitmap)):
        scene.add_box((0.1 * column + 0.05, 0.1 * row + 0.05), (0.1, 0.1), tag="tile")
    on_screen = tiles if y_down else tiles[::-1]
    fixed = sense(scene, GridSensor(["tile"], 5, 5, 0.1, rotate=False))
    np.testing.assert_array_equal(fixed[..., 0], on_screen)
    turned = sense(scene, GridSensor(["tile"], 5, 5, 0.1))
    np.testing.assert_array_equal(
        turned[..., 0], np.rot90(on_screen, 1 + (quarters if y_down else -quarters))
    )


def test_a_grid_that_is_not_square_is_centred_and_skips_the_observer():
    scene, _ = scene_with_observer(radius=2)
    scene.add_circle((0, 0), 0.3, tag="item")
    assert marked(sense(scene, GridSensor(["item", "agent"], 3, 7, 1))) == [[1, 3]]


def test_the_shape_nearest_the_observer_wins_a_cell():
    scene, _ = scene_with_observer()
    for x, tag in ((3, "far"), (1, "near"), (2, "far")):
        scene.add_box((x, 1), (0.5, 0.5), tag=tag)
    assert sense(scene, GridSensor(["far", "near"], 2, 2, 10))[0, 0].tolist() == [0, 1]


@pytest.mark.parametrize("kind", ["box", "segment", "bitmap"])
def test_a_wall_hides_what_is_behind_it(kind):
    scene, _ = scene_with_observer()
    scene.add_circle((0, 0), 0.45, tag="rug")  # The observer stands on it.
    for x in (1, 3):
        scene.add_circle((x, x - 2), 0.3, tag="item")
    if kind == "box":
        scene.add_box((2, 0), (1, 7), tag="wall")
    elif kind == "segment":
        scene.add_segment((2, -3.5), (2, 3.5), tag="wall")
    else:
        scene.add_bitmap(np.ones((7, 1)), origin=(1.5, -3.5), tag="wall")
    assert marked(sense(scene, GridSensor(["item"], 7, 7, 1))) == [[0, 2], [2, 4]]
    assert marked(sense(scene, GridSensor(["item"], 7, 7, 1, occlusion=True))) == [[2, 4]]
    assert sense(scene, GridSensor(["wall"], 7, 7, 1, occlusion=True))[1, :4].all()


def test_the_cells_of_a_bitmap_hide_each_other():
    scene, _ = scene_with_observer()
    scene.add_bitmap(np.tile([1, 0, 1], (7, 1)), origin=(0.5, -3.5), tag="wall")
    seen = sense(scene, GridSensor(["wall"], 7, 7, 1, occlusion=True))[..., 0]
    assert seen.sum(axis=1).tolist() == [0, 0, 7, 0, 0, 0, 0]


def test_a_shape_does_not_hide_itself():
    scene, _ = scene_with_observer()
    scene.add_circle((2.5, 0.3), 1.4, tag="item")
    plain, occluded = (
        sense(scene, GridSensor(["item"], 9, 9, 1, occlusion=o)) for o in (False, True)
    )
    np.testing.assert_array_equal(plain, occluded)
