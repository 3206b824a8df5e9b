"""Where a record's action lies in old and new files, and folders of them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sensorgym.cli import main
from sensorgym.mlagents import DemoReader, read_demo
from sensorgym.mlagents.demo.framing import read_framed
from tests.compatibility import samples
from tests.mlagents import wire

RELEASED = Path(samples.__file__).with_name("v0_1_0") / "recording.demo"
FIELDS = ["actions", "action_masks", "rewards", "group_rewards", "dones", "truncations"]


def stored(path):
    """A file's version, and the choice in each of its records."""
    with path.open("rb") as file:
        file.seek(33)
        brain, *records = iter(lambda: read_framed(file, path.stat().st_size), None)
    return wire.fields(brain)[1000], [wire.inside(record, 2)[7][0][0] for record in records]


def test_a_released_file_and_a_new_one_read_alike(path):
    samples.recorded(path)
    old, new = read_demo(RELEASED), read_demo(path)
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(new, name), getattr(old, name))
    for ours, theirs in zip(new.observations, old.observations, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-6)
    taken = samples.actions(old.action_space, 8).tolist()
    assert stored(RELEASED) == ([], [0, *taken[:4], 0, *taken[4:]])
    assert stored(path) == ([3], [*taken[:4], taken[3], *taken[4:], taken[7]])


def test_a_later_version_is_refused(path):
    path.write_bytes(wire.demo(wire.counting(2), wire.brain() + wire.field(1000, 4)))
    with pytest.raises(ValueError, match="up to version 3, found 4. A newer sensorgym"):
        read_demo(path)


@pytest.mark.parametrize("bounds", [[0], [0, np.nan], [0, np.inf], [1, 0]])
def test_a_damaged_range_of_actions_is_refused(path, bounds):
    marks = wire.field(1000, 3) + wire.field(1001, wire.packed(bounds))
    path.write_bytes(wire.demo(wire.counting(2), wire.brain(1) + marks))
    with pytest.raises(ValueError, match=r"run\.demo: .* its header is damaged"):
        read_demo(path)


@pytest.fixture
def folder(tmp_path):
    """Unity's layout with an unfinished episode, then ours, then Unity's again."""
    (tmp_path / "a.demo").write_bytes(wire.demo(wire.counting(5, dones=[2])))
    marked = wire.brain() + wire.field(1000, 2)
    (tmp_path / "b.DEMO").write_bytes(wire.demo(wire.counting(3, dones=[2]), marked))
    (tmp_path / "c.demo").write_bytes(wire.demo(wire.counting(2)))
    for name in "a.demo.meta", "._a.demo":
        (tmp_path / name).write_text("not a recording")
    return tmp_path


def test_a_folder_is_joined_by_name(folder, capsys):
    expected = [
        ([1, 2], True, False),
        ([1], False, True),
        ([0, 1], True, False),
        ([1], False, False),
    ]
    for episodes in read_demo(folder).episodes(), DemoReader(folder).episodes():
        assert [(e.actions.tolist(), e.terminated, e.truncated) for e in episodes] == expected
    assert [len(batch) for batch in DemoReader(folder).batches(4)] == [4, 4, 2]
    assert main(["demo", str(folder)]) == 0
    assert "3 finished (1 truncated), 1 unfinished" in capsys.readouterr().out


def test_a_damaged_file_in_a_folder(folder):
    (folder / "a.demo").write_bytes(wire.demo(wire.counting(3), trailing=False)[:-1])
    with pytest.raises(ValueError, match=r"a\.demo: record 2"):
        read_demo(folder)
    demo = read_demo(folder, partial=True)
    assert ([len(e) for e in demo.episodes()], "a.demo" in demo.damage) == ([1, 2, 1], True)


def test_folders_that_cannot_be_joined(folder):
    shutil.copy(RELEASED, folder / "d.demo")
    with pytest.raises(ValueError, match=r"d\.demo: expected the sensors and actions of a\.demo"):
        read_demo(folder)
    (folder / "d.demo").write_bytes(wire.demo(wire.counting(2), wire.brain() + wire.field(1, 1)))
    with pytest.raises(ValueError, match=r"d\.demo: .* Read it by itself"):
        read_demo(folder)
    (folder / "empty").mkdir()
    with pytest.raises(ValueError, match="empty: expected a folder with .demo files"):
        read_demo(folder / "empty")
