import numpy as np
import pytest

from sensorgym.mlagents import export_minari
from tests.mlagents.wire import brain, counting, demo, observation, png, record

minari = pytest.importorskip("minari")


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


@pytest.mark.filterwarnings("error::UserWarning")
def test_episodes_and_lossless_images(path):
    noise = np.random.default_rng(0).integers(0, 256, (5, 40, 40, 3), np.uint8)
    records = [
        record(
            [
                observation([40, 40, 3], pngs=png(noise[t]), name="a/b"),
                observation([1], [t], name="a_b"),
                observation([0]),
            ],
            reward=t,
            done=t == 2,
            floats=[t],
            choices=[t % 3],
        )
        for t in range(5)
    ]
    path.write_bytes(demo(records, brain(1)))
    export_minari(path, "unity/test-v0")
    dataset = minari.load_dataset("unity/test-v0")
    first, second = dataset.iterate_episodes()
    np.testing.assert_array_equal(first.observations["a_b"], noise[:3], strict=True)
    assert second.observations["a_b_"].tolist() == [[3], [4]]
    assert (first.actions["discrete"].tolist(), first.rewards.tolist()) == ([1, 2], [1, 2])
    assert (first.terminations.tolist(), first.truncations.any()) == ([False, True], False)
    assert (second.terminations.tolist(), second.truncations.tolist()) == ([False], [True])
    assert {key: part[0] for key, part in second.actions.items()} in dataset.action_space
    assert {key: part[0] for key, part in second.observations.items()} in dataset.observation_space


def test_a_dataset_is_never_replaced(path):
    path.write_bytes(demo(counting(3)))
    export_minari(path, "test-v0")
    path.write_bytes(demo(counting(9)))
    with pytest.raises(FileExistsError, match="test-v0"):
        export_minari(path, "test-v0")
    assert minari.load_dataset("test-v0").total_steps == 2


def test_a_failure_leaves_no_dataset(path, datasets, monkeypatch):
    path.write_bytes(demo(counting(5), trailing=False)[:-1])
    with pytest.raises(ValueError, match="record 4"):
        export_minari(path, "test-v0")
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(minari.data_collector, "EpisodeBuffer", None)
        export_minari(path, "test-v0", partial=True)
    assert not (datasets / "test-v0").exists()
    assert export_minari(path, "test-v0", partial=True).total_steps == 3


@pytest.mark.parametrize("name", ["test", "../test-v0", "/test-v0", "my test-v0", "a/test-v0", ""])
def test_bad_ids(path, name):
    with pytest.raises(ValueError, match="a Minari id must read"):
        export_minari(path, name)


def test_a_file_without_a_step(path):
    path.write_bytes(demo(counting(1)))
    with pytest.raises(ValueError, match=r"run\.demo: it holds no step"):
        export_minari(path, "test-v0")
