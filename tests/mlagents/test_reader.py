import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from sensorgym.mlagents import DemoReader, describe_demo, read_demo
from tests.mlagents.wire import brain, counting, demo, field, observation, png, record, varint
from tests.support import traced_memory

ONE = [observation([1], [1])]


def read(path, data, **options):
    path.write_bytes(data)
    return read_demo(path, **options)


def steps(episodes):
    """Each step's observation, action and reward."""
    return [
        list(
            zip(
                e.observations[0][:, 0].tolist(),
                e.actions.tolist(),
                e.rewards.tolist(),
                strict=True,
            )
        )
        for e in episodes
    ]


@pytest.mark.parametrize(
    "form", [{}, {"trailing": False}, {"version": 0}, {"count": 0, "trailing": False}]
)
def test_records_are_as_recorded(path, form):
    found = read(path, demo(counting(5, dones=[2]), **form))
    assert found.observations[0].tolist() == [[0], [1], [2], [3], [4]]
    assert found.actions.tolist() == [0, 1, 2, 0, 1]
    assert found.rewards.tolist() == [0, 1, 2, 3, 4]
    assert found.dones.tolist() == [False, False, True, False, False]
    assert (found.name, found.behavior, found.damage) == ("Test", "Test?team=0", None)
    assert found.action_space == spaces.Discrete(3)
    assert found.observations[0].flags.writeable


def test_episodes_pair_an_observation_with_the_action_taken_from_it(path):
    episodes = read(path, demo(counting(8, dones=[0, 3, 4]))).episodes()
    assert steps(episodes) == [[(1, 2, 2), (2, 0, 3)], [(5, 0, 6), (6, 1, 7)]]
    assert [e.final_observation[0].tolist() for e in episodes] == [[3], [7]]
    assert [(e.terminated, e.truncated) for e in episodes] == [(True, False), (False, False)]


def test_a_converted_file_holds_the_action_taken_from_each_record(path):
    episodes = read(path, demo(counting(5, dones=[2]), field(2, 1) + field(3, [3]))).episodes()
    assert steps(episodes) == [[(0, 0, 1), (1, 1, 2)], [(2, 2, 3), (3, 0, 4)]]


def test_truncation_masks_and_group_rewards(path):
    first = record(ONE, choices=[0], mask=[0, 1, 0])
    last = record(ONE, choices=[2], done=True, stopped=True, mask=[1])
    last += field(1, field(15, 0.5))
    found = read(path, demo([first, last]))
    assert found.action_masks.tolist() == [[True, False, True], [True, True, True]]
    (episode,) = found.episodes()
    assert (episode.terminated, episode.truncated) == (False, True)
    assert episode.action_masks.tolist() == [[True, False, True]]
    assert episode.group_rewards.tolist() == [0.5]


@pytest.mark.parametrize(
    ("parameters", "action", "space", "expected"),
    [
        (brain(2, ()), {"floats": [0.5, 3]}, spaces.Box(-1, 1, (2,)), [0.5, 3]),
        (brain(0, (2, 300)), {"choices": [1, 200]}, spaces.MultiDiscrete([2, 300]), [1, 200]),
        (brain(0, (2, 3)), {"old": [1, 2]}, spaces.MultiDiscrete([2, 3]), [1, 2]),
        (field(3, [2]) + field(6, 1), {"old": [0.5, -1]}, spaces.Box(-1, 1, (2,)), [0.5, -1]),
        (field(3, [2, 3]), {"old": [1, 2]}, spaces.MultiDiscrete([2, 3]), [1, 2]),
        (field(3, [2, 3]), {}, spaces.MultiDiscrete([2, 3]), [0, 0]),
        (brain(0, ()), {}, spaces.Box(-1, 1, (0,)), []),
    ],
)
def test_actions_of_every_version(path, parameters, action, space, expected):
    found = read(path, demo([record(ONE, **action)], parameters))
    assert (found.action_space, found.actions.tolist()) == (space, [expected])
    assert found.actions.dtype == space.dtype


def test_mixed_actions(path):
    records = [record(ONE, floats=[0.5], choices=[2]), record(ONE, old=[0.25, 1])]
    found = read(path, demo(records, brain(1, (3,))))
    assert found.actions["continuous"].tolist() == [[0.5], [0.25]]
    assert found.actions["discrete"].tolist() == [2, 1]
    assert {k: a[0] for k, a in found.episodes()[0].actions.items()} in found.action_space


def test_unnamed_and_repeated_names_keep_their_places(path):
    names = ["Rays", "", "Rays", "Rays#2"]
    sensors = [observation([1], [i], name=name) for i, name in enumerate(names)]
    found = read(path, demo([record(sensors)]))
    assert list(found.specs) == ["Rays", "obs_1", "Rays#2", "Rays#2#2"]
    assert [array.item() for array in found.observations] == [0, 1, 2, 3]
    assert DemoReader(path).sensor_names == names


@given(st.sets(st.integers(0, 11)), st.integers(1, 13), st.booleans())
def test_streaming_equals_reading(tmp_path_factory, dones, size, converted):
    path = tmp_path_factory.mktemp("stream") / "a.demo"
    whole = read(path, demo(counting(12, dones), field(2, converted) + field(3, [3])))
    reader = DemoReader(path)
    batches = list(reader.batches(size))
    assert [len(batch) for batch in batches] == [min(size, 12 - at) for at in range(0, 12, size)]
    assert np.concatenate([b.observations[0] for b in batches]).tolist() == [[t] for t in range(12)]
    expected = steps(whole.episodes())
    assert steps(reader.episodes()) == expected
    pieces = [e[at : at + size] for e in expected for at in range(0, len(e), size)]
    assert steps(reader.episodes(max_steps=size)) == pieces


def test_a_cut_anywhere_names_the_record_and_partial_keeps_those_before(path):
    records = [record([observation([40], [t] * 40)]) for t in range(4)]
    data = demo(records, trailing=False)
    ends = [len(demo(records[: n + 1], trailing=False)) for n in range(4)]
    for size in range(len(data)):
        whole = sum(end <= size for end in ends)
        with pytest.raises(ValueError, match=rf"run\.demo: {f'record {whole}: ' if whole else ''}"):
            read(path, data[:size])
        if whole:
            found = read_demo(path, partial=True)
            assert found.observations[0][:, -1].tolist() == list(range(whole))
            assert f"record {whole}: the file is cut short" in found.damage


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not an ML-Agents recording.*git-lfs"),
        (png([[[0, 0, 0]]]), "not an ML-Agents recording.*PNG"),
        (bytes(100), "record 0: expected one or more observations"),
        (demo(counting(1), version=2), "version 0 or 1, found 2"),
        (demo([], trailing=False), "record 0: the file ends before"),
        (demo(counting(1), brain(0, (0,))), "branches of size 1 or more"),
        (demo(counting(1), brain(2**30, ())), "at most 65,536 actions"),
        (demo(counting(1), count=2, trailing=False) + varint(2**34), "record 1: .* 268,435,456"),
        (demo(counting(1), count=2, trailing=False) + varint(2**27), "record 1: .*cut short"),
        (demo(counting(1), count=2, trailing=False) + b"\xff" * 9, "record 1: .* 5 bytes"),
        (demo(counting(1), count=2**31 - 1), "more than max_bytes"),
        (demo([record([observation([2**16, 2**16])])]), "record 0: observation 0: .*at most"),
        (demo([record(ONE), record(ONE * 2)]), "record 1: expected 1 observations, found 2"),
        (demo([record(ONE), record(ONE, choices=[1, 1])]), "record 1: expected an action of"),
        (demo([record(ONE), record(ONE, old=[0.5])]), "record 1: .* must be whole"),
        (
            demo([record([observation(shape, [0] * 6)]) for shape in ([2, 3], [3, 2])]),
            r"record 1: sensor 'obs_0': .*\(2, 3\).* found .*\(3, 2\)",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_before_allocating(path, data, message):
    read(path, demo(counting(1)))
    with traced_memory() as memory:
        with pytest.raises(ValueError, match=rf"run\.demo: .*{message}"):
            read(path, data)
        assert memory()[1] < 2**20


@pytest.mark.parametrize("count", [0, 100])
@pytest.mark.parametrize("partial", [False, True])
def test_a_file_past_max_bytes_still_streams(path, count, partial):
    with pytest.raises(ValueError, match="max_bytes=500. Stream"):
        read(path, demo(counting(100), count=count, trailing=False), partial=partial, max_bytes=500)
    assert sum(map(len, DemoReader(path, max_bytes=500).batches(10))) == 100


def test_fuzzed_files_read_or_raise_value_error(path):
    random = np.random.default_rng(0)
    pngs = png(random.integers(0, 256, (2, 3, 3))) * 2
    sensors = [
        observation([2], [1, 2], dims=[1], name="v"),
        observation([2, 1, 2], [1, 2, 3, 4], dims=[1, 2, 2], kind=1),
        observation(
            [4, 2, 3], pngs=pngs, mapping=[0, 1, 2, 3, 3, -1], name="StackingSensor_size2_"
        ),
    ]
    records = [
        record(sensors, floats=[1], choices=[2], mask=[0, 1, 0]),
        record(sensors, old=[1, 2]),
    ]
    clean, refused = demo(records, brain(1)), 0
    for _ in range(1500):
        data = bytearray(clean)
        for at in random.integers(0, len(data), random.integers(1, 4)):
            data[at : at + random.choice([1, 1, 1, 0, 3])] = random.bytes(1)
        try:
            found = read(path, data, partial=bool(random.integers(2)), image_order="hwc")
        except ValueError as error:
            assert str(error).startswith(str(path))
            refused += 1
        else:
            shapes = [(len(found), *spec.shape) for spec in found.specs.values()]
            assert [array.shape for array in found.observations] == shapes
    assert 100 < refused < 1400


def test_summary(path):
    sensors = [observation([1], [-2], name="a\x1b[2J\nb", kind=1), observation([0])]
    ends = [{}, {"done": True}, {}, {}, {"done": True, "stopped": True}, {}, {}]
    path.write_bytes(demo([record(sensors, reward=1, **end) for end in ends], trailing=False)[:-1])
    assert describe_demo(path, partial=True).splitlines()[1:-1] == [
        "name:     Test",
        "behavior: Test?team=0",
        "records:  6",
        "episodes: 2 finished (1 truncated), 1 unfinished with reward 1",
        "reward:   mean 2.5 a finished episode, from 2 to 3",
        "actions:  Discrete(3)",
        "sensors:",
        r"  a\x1b[2J\nb: shape (1,), float32, values -2 to -2, goal signal",
        "  obs_1: shape (0,), float32, empty",
    ]
    assert "record 6: the file is cut short" in describe_demo(path, partial=True).splitlines()[-1]
