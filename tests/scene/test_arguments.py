"""Which world an argument is for, and arrays of other libraries."""

from collections import UserList

import numpy as np
import pytest

from sensorgym import SensorWarning
from sensorgym.scene import Scene


def row_of_three(worlds):
    """A batch with discs of radius 1 at x = 10, 20 and 30, and the point x = i for world i."""
    scene = Scene(worlds=worlds)
    group = scene.group(scene.add_circle((x, 0), 1) for x in (10, 20, 30))
    return scene, group, np.arange(worlds)[:, None] * (1, 0)


@pytest.mark.parametrize("worlds", [1, 2, 4])
def test_a_group_measures_from_each_worlds_own_point(worlds):
    _, group, points = row_of_three(worlds)
    assert group.distance(points).tolist() == [[9 - i, 19 - i, 29 - i] for i in range(worlds)]
    assert group.distance([(0, 0), (1, 0), (2, 0)]).tolist() == [[9, 18, 27]] * worlds


def test_as_many_worlds_as_members_is_worth_a_warning():
    _, group, _ = row_of_three(3)
    with pytest.warns(SensorWarning, match=r"active\[:, None\]") as caught:
        group.active = [True, False, True]
    assert caught[0].filename == __file__
    assert group.active.tolist() == [[True, False, True]] * 3


def test_a_fan_of_rays_starts_at_each_worlds_own_point():
    scene, _, points = row_of_three(2)
    assert scene.raycast(points, [[(1, 0)] * 3] * 2).distance.tolist() == [[9] * 3, [8] * 3]


@pytest.mark.filterwarnings("error")
def test_worlds_share_a_fan_of_as_many_rays():
    scene, _, points = row_of_three(2)
    found = scene.raycast(np.asarray(points)[:, None], [(1, 0), (0, 1)]).distance
    assert found.tolist() == [[9, np.inf], [8, np.inf]]


def test_assigning_to_as_many_worlds_as_members_warns():
    _, group, points = row_of_three(4)
    with pytest.warns(SensorWarning, match=r"position\[:, None\]"):
        group[:3].position = points[:3]


def test_a_shape_is_ignored_only_in_the_worlds_of_its_handle():
    scene, group, _ = row_of_three(2)

    def distances(ignore):
        return scene.raycast((0, 0), (1, 0), ignore=ignore).distance.tolist()

    assert distances([group[0, 0]]) == [19, 9]
    assert distances([group[:, 0], group[1, 1]]) == [19, 29]
    with pytest.raises(ValueError, match="ignore must be shapes of this scene"):
        distances([Scene(worlds=2).add_circle((0, 0), 1)])


def converter(library):
    if library == "sequence":
        return lambda value: UserList(value) if isinstance(value, list) else value
    if library == "jax":
        return pytest.importorskip("jax.numpy").asarray
    torch = pytest.importorskip("torch")
    return lambda value: torch.tensor(value, requires_grad=np.asarray(value).dtype == float)


@pytest.mark.parametrize("library", ["torch", "jax", "sequence"])
def test_a_scene_takes_other_libraries_arrays(library):
    to, scene = converter(library), Scene()
    ball = scene.add_circle(to([0.0, 0.0]), to(1.0), color=to([1, 2, 3]))
    ball.position, ball.angle, ball.active = (to(5.0), to(0.0)), to(0.5), to(True)
    scene.add_box(to([0.0, 5.0]), to([2.0, 4.0]), to(0.0))
    scene.add_segment(to([-5.0, -1.0]), to([-5.0, 1.0]), to(0.5))
    scene.add_polygon(to([[-1.0, -2.0], [1.0, -2.0], [0.0, -3.0]]))
    scene.add_bitmap(to([[1.0]]), to(2.0), to([6.0, 7.0]))
    ways = to([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0], [3.0, 4.0]])
    hit = scene.raycast(to([0.0, 0.0]), ways, to(20.0), radius=to(0.0))
    assert hit.distance == pytest.approx([4, 3, 4.5, 2, 10])
    assert ball.distance(to([1.0, 0.0])) == 3
    group = scene.group([ball])
    group[to([False])].active = False
    assert ball.active


def test_an_array_on_a_gpu_is_refused_by_name():
    class OnGpu:
        def __array__(self):
            raise AssertionError

        def __dlpack_device__(self):
            return (2, 0)

    with pytest.raises(TypeError, match="position must be an array on the CPU"):
        Scene().add_circle((0, 0), 1).position = OnGpu()
