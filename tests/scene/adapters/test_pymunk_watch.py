"""The two ways to notice that a pymunk shape was edited."""

import pymunk
import pytest

from sensorgym.scene.adapters.physics import pymunk_watch
from sensorgym.scene.adapters.physics.pymunk_watch import MemoryWatch, ShapeWatch, watch_class
from tests.defaults.test_worlds import PYMUNK_EDITS


def test_this_build_of_pymunk_is_watched_the_quick_way():
    assert watch_class() is MemoryWatch


@pytest.mark.parametrize("shift", [-8, 8])
@pytest.mark.parametrize("kind", [pymunk.Circle, pymunk.Segment, pymunk.Poly])
def test_another_layout_is_asked_through_pymunk(kind, shift, monkeypatch):
    memory = pymunk_watch._memory

    def shifted(shape, offset, size):
        return memory(shape, offset + shift * isinstance(shape, kind), size)

    monkeypatch.setattr(pymunk_watch, "_memory", shifted)
    assert watch_class.__wrapped__() is ShapeWatch


@pytest.mark.parametrize("name", PYMUNK_EDITS)
@pytest.mark.parametrize("kind", [MemoryWatch, ShapeWatch])
def test_a_watch_notices_an_edit_and_no_motion(kind, name):
    make, edit = PYMUNK_EDITS[name]
    space, body = pymunk.Space(), pymunk.Body(1, 1)
    space.add(body, shape := make(body))
    body.velocity, body.angular_velocity = (1, 2), 3
    watch = kind([shape])
    space.step(0.1)
    assert watch.is_unchanged()
    edit(shape)
    assert not watch.is_unchanged()
