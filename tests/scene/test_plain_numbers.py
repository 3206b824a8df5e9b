"""Plain numbers for one shape skip the conversion to arrays. A batch of one world never does."""

import numpy as np
import pytest

from sensorgym.scene import Scene

FORMS = [tuple, list, np.array, np.float32, lambda it: (np.float64(it[0]), np.int64(it[1]))]


@pytest.mark.parametrize("form", FORMS)
def test_one_shape_is_moved_and_hit_as_in_a_batch(form):
    random, lone, batch = np.random.default_rng(0), Scene(), Scene(worlds=1)
    centers = random.integers(-30, 30, (200, 2)).tolist()  # enough for a broad phase
    pairs = [
        (lone.add_box(form(it), (1, 2), tag=str(i)), batch.add_box([it], [1, 2], tag=str(i)))
        for i, it in enumerate(centers)
    ]
    for _ in range(100):
        (one, other), angle = pairs[random.integers(200)], random.uniform(-4, 4)
        point, start = random.integers(-30, 30, (2, 2)).tolist()
        one.position, one.angle, other.position, other.angle = form(point), angle, [point], [angle]
        assert (one.position.tolist(), one.angle) == (point, angle)
        way = point[0] - start[0], point[1] - start[1] or 1
        hit, hits = lone.raycast(form(start), form(way)), batch.raycast([start], [way])
        np.testing.assert_equal(hit[:3], [field[0] for field in hits[:3]])


@pytest.mark.parametrize("bad", [(np.nan, 0.0), [0, np.inf], np.float32([0, np.nan]), (1, "2")])
def test_a_bad_point_is_refused_and_changes_nothing(bad):
    scene = Scene()
    ball = scene.add_circle((3, 0), 1)
    for field, use in {
        "position": lambda: setattr(ball, "position", bad),
        "center": lambda: scene.add_circle(bad, 5),
        "end": lambda: scene.add_segment((0, 0), bad),
        "origin": lambda: scene.raycast(bad, (1, 0)),
    }.items():
        with pytest.raises(ValueError, match=f"{field} must be"):
            use()
    assert scene.raycast((0, 0), (1, 0)).distance == 2


def test_a_handle_that_was_never_used_follows_its_shape_through_copies_and_removals(clone):
    scene = Scene()
    scene, balls = clone((scene, [scene.add_circle((3 * i, 0), 1) for i in range(40)]))
    scene.group(balls[:30]).remove()
    newer = [scene.add_circle((0, 3 * i + 3), 1) for i in range(40)]
    balls[35].position = (-5.0, 0.0)
    assert scene.raycast((0, 0), (-1, 0)).shape == balls[35]
    assert len({*balls, *newer}) == 80
    with pytest.raises(ValueError, match="was removed"):
        balls[0].position = (0.0, 0.0)
