"""Queries tell which shape they found, and how far away."""

import numpy as np
import pytest

from sensorgym.scene.adapter import bind_world
from sensorgym.scene.hits import NO_SHAPE, QueryResults
from sensorgym.scene.patterns import CellPattern, Mount, RayPattern
from sensorgym.scene.tags import MISSED, TagFilter
from sensorgym.sources.step_inputs import StepInputs
from tests.support import scene_with_observer


def test_rays_cells_and_lists_name_the_same_shape():
    scene, _ = scene_with_observer()
    scene.add_circle((50, 50), 1, tag="food")
    scene.add_circle((3, 0), 1, tag="food")
    world, tags = (
        bind_world(scene, StepInputs(None), ""),
        TagFilter(("food",)),
    )
    world.refresh()
    rays, listed, cells = (
        QueryResults.empty(1, 2),
        QueryResults.empty(1, 2),
        QueryResults.empty(1, 2, 1),
    )
    world.cast_rays(RayPattern.of(np.zeros((1, 2)), np.eye(2), 10.0, 0.0, True), tags, rays)
    world.nearest(10.0, True, tags, listed, np.zeros((1, 2, 2), np.float32))
    no_grids = np.zeros((0, 2, 1, 1), np.float32)
    world.find_in_cells(CellPattern(Mount(), 5.0), tags, cells, no_grids)
    for hits, distance in ((rays, 0.2), (listed, 0.3), (cells, 2)):
        assert hits.shape.ravel().tolist() == [2, NO_SHAPE]
        assert hits.slot.ravel().tolist() == [0, MISSED]
        assert hits.distance.flat[0] == pytest.approx(distance)
