"""NearestSensor and BufferSensor."""

import numpy as np
import pytest
from pytest import approx

from sensorgym.sensors import BufferSensor, DimensionProperty, NearestSensor, SensorSuite
from tests.scene.reference import TAGS, random_scene, view_point
from tests.support import scene_with_observer, sense


@pytest.mark.filterwarnings("ignore:.*has no tag")
@pytest.mark.parametrize("seed", range(8))
def test_nearest_agrees_with_a_sort(seed):
    y_down = seed % 2 == 1
    scene, me, things = random_scene(seed, y_down=y_down, kinds=5)
    centers = [(np.array(g.centroid.coords[0]), tag) for tag, g, *_ in things if tag in TAGS]
    centers.sort(key=lambda entry: np.hypot(*(entry[0] - me.position)))
    centers = [entry for entry in centers if np.hypot(*(entry[0] - me.position)) <= 7][:5]
    rows = sense(scene, NearestSensor(TAGS, 5, 7))
    assert not rows[len(centers) :].any()
    for row, (center, tag) in zip(rows, centers, strict=False):
        assert view_point(me, y_down, 7 * row[1], -7 * row[2]) == approx(center, abs=1e-4)
        assert [row[0], *row[3:]] == [1, *(tag == other for other in TAGS)]


def test_nearest_lists_a_bitmaps_cells_and_never_the_observer():
    scene, _ = scene_with_observer(angle=1)
    scene.add_bitmap([[0, 0, 1], [1, 0, 0]], origin=(-0.5, -0.5), tag="agent")
    rows = sense(scene, NearestSensor(["agent"], 3, 4, rotate=False))
    assert rows.tolist() == [[1, 0, 0.25, 1], [1, 0.5, 0, 1], [0, 0, 0, 0]]


def buffer(*frames, modify=lambda sensor: sensor):
    suite = SensorSuite(modify(BufferSensor("obs", 3, 2)), learn_statistics=True)
    return [suite.reset(frames[0], seed=0), *map(suite.step, frames[1:])][-1]


def test_an_all_zero_entity_is_present():
    assert buffer([(5, 5), (6, 6)], [(0, 0)]).tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]
    spec = SensorSuite(BufferSensor("obs", 3, 2)).specs["entities"]
    assert spec.dimension_properties == (DimensionProperty.VARIABLE_SIZE, DimensionProperty.NONE)


@pytest.mark.parametrize("empty", [[], (), np.zeros((0, 2)), np.array([]), iter(())])
def test_no_entities(empty):
    assert not buffer([(1, 2)], empty).any()


def test_masked_entities_are_left_out():
    entities = np.ma.array([(1, 2), (3, 4), (5, 6)], mask=[(0, 0), (1, 1), (0, 0)])
    assert buffer(entities).tolist() == [[1, 1, 2], [1, 5, 6], [0, 0, 0]]


def test_overflow_warns_once():
    with pytest.warns(UserWarning, match="'entities'.*max_entities=3") as caught:
        rows = buffer(*[[(i, 0) for i in range(5)]] * 3)
    assert (rows[:, 1].tolist(), len(caught)) == ([0, 1, 2], 1)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([(1, 2, 3)], "2 values, found 3"),
        (None, "list of entities"),
        ({(1, 2): 3}, "list of entities"),
        ([(1, np.nan)], "finite"),
    ],
)
def test_bad_entities(value, message):
    with pytest.raises(ValueError, match=f"'entities'.*{message}"):
        buffer(value)


def test_a_list_stacks_as_rows_with_their_age():
    rows = buffer([(1, 1)], [(2, 2), (3, 3)], [(4, 4)], modify=lambda s: s.stack(3, stride=2))
    assert rows.shape == (9, 4)
    assert {i: row.tolist() for i, row in enumerate(rows) if row.any()} == {
        3: [1, 1, 1, 2],
        6: [1, 4, 4, 0],
    }


@pytest.mark.parametrize("modify", [lambda s: s.noise(1), lambda s: s.normalize()])
def test_absent_rows_stay_zero(modify):
    rows = buffer([(1, 2), (5, 9)], [(7, 7)], modify=modify)
    assert rows[0, 0] == 1
    assert (rows[0, 1:] != 7).all()
    assert not rows[1:].any()


def test_all_rows_share_their_statistics():
    rows = buffer([(1, 2), (5, 9)], [(7, 7)], modify=lambda s: s.normalize())
    seen = np.array([(1, 2), (5, 9), (7, 7)])
    assert rows[0, 1:] == approx((7 - seen.mean(axis=0)) / seen.std(axis=0))
