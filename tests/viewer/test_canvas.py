import numpy as np
import pygame
import pytest

from sensorgym.viewer.canvas import Canvas

RED = (255, 0, 0)


def canvas():
    """Its fine surface is 128 pixels wide, and a unit is one of them."""
    return Canvas((0, 0), (128, 128), 0.5, y_down=True)


def painted(picture):
    return np.argwhere((pygame.surfarray.array3d(picture.surface) == RED).all(axis=2))


@pytest.mark.parametrize("width", [1, 1.5, 2, 3])
@pytest.mark.parametrize("reach", [50, 1e5, 1e12])
def test_a_line_is_whole_and_in_its_place_at_every_angle(width, reach):
    for degrees in range(-5, 355, 5):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        for middle in np.array([(64, 64), (64.6, 65.2)]):
            picture, arm = canvas(), reach * np.array([cos, sin])
            picture.line(middle - arm, middle + arm, RED, width)
            along, across = ((painted(picture) - middle) @ [[cos, -sin], [sin, cos]]).T
            counts, _ = np.histogram(along, np.arange(-45, 46, 5))
            assert counts.min() >= 4 * width, degrees
            assert abs(across).max() <= width + 2, degrees


def test_a_far_line_that_passes_by_is_not_drawn():
    picture = canvas()
    picture.line((-1e7, 1e6), (1e7, 2e6), RED)
    picture.line((-1e7, 0), (0, 1e7), RED)
    assert not len(painted(picture))


@pytest.mark.parametrize(("x", "width", "count"), [(0, 1, 0), (0, 0, 128**2), (3e12, 0, 0)])
def test_a_circle_whose_edge_is_out_of_sight(x, width, count):
    picture = canvas()
    picture.circle((x, 0), 1e12, RED, width)
    assert len(painted(picture)) == count


@pytest.mark.parametrize("count", [1, 3, 4, 5, 6, 10])
@pytest.mark.parametrize("title", ["view", "policy_heights"])
def test_every_inset_is_whole(count, title):
    picture = Canvas((0, 0), (1, 1), 480, y_down=True)
    for i in range(count):
        picture.inset(title, np.full((8, 8, 3), (255, 0, i)))
    pixels = picture.finish({})
    areas = {(pixels == (255, 0, i)).all(axis=2).sum() for i in range(count)}
    assert len(areas) == 1 and 75**2 <= areas.pop() <= 120**2
