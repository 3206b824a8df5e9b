"""Uncompressed images that declare their channels first, which Unity has stored in two ways."""

import numpy as np
import pytest

from sensorgym.cli import main
from sensorgym.mlagents import DemoReader, describe_demo, from_proto, read_demo, to_proto
from sensorgym.sensors import ObservationSpec
from tests.mlagents.wire import demo, observation, png, record

pytestmark = pytest.mark.filterwarnings("error::sensorgym._base.warnings.SensorWarning")
PIXELS = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
STORED = {"hwc": PIXELS, "chw": PIXELS.transpose(2, 0, 1)}


def message(order):
    return observation([3, 2, 4], STORED[order], dims=[1, 2, 2], name="eye")


def write(path, order):
    path.write_bytes(demo([record([message(order)], choices=[1])] * 2))


@pytest.mark.parametrize("order", STORED)
def test_every_reader_takes_the_order(path, order):
    write(path, order)
    reader = DemoReader(path, image_order=order)
    for found in (
        from_proto(message(order), image_order=order)[2],
        read_demo(path, image_order=order).observations[0][1],
        next(reader.batches()).observations[0][1],
        next(reader.episodes()).final_observation[0],
    ):
        np.testing.assert_array_equal(found, PIXELS)
    assert "eye: shape (2, 4, 3)" in describe_demo(path, image_order=order)


def test_an_unknown_order_is_refused(path):
    with pytest.raises(ValueError, match="image_order must be one of 'chw', 'hwc'"):
        read_demo(path, image_order="CHW")


@pytest.mark.parametrize("order", [None, *STORED])
def test_images_that_are_not_ambiguous_ignore_it(order):
    for data, expected in (
        (to_proto("ours", ObservationSpec.visual(2, 4, 3), PIXELS), PIXELS),
        (observation([2, 4, 3], PIXELS, dims=[2, 2, 1]), PIXELS),
        (observation([3, 2, 4], pngs=png(PIXELS), dims=[1, 2, 2]), PIXELS),
        (observation([1, 2, 4], PIXELS[..., 0], dims=[1, 2, 2]), PIXELS[..., :1]),
        (observation([3, 1, 1], PIXELS[0, 0], dims=[1, 2, 2]), PIXELS[:1, :1]),
    ):
        np.testing.assert_array_equal(from_proto(data, image_order=order)[2], expected)


def test_the_command_exports_in_that_order(path, monkeypatch, capsys):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(path.parent / "datasets"))
    write(path, "chw")
    assert main(["demo", str(path), "--minari", "told-v0", "--image-order", "chw"]) == 0
    assert "--image-order" not in capsys.readouterr().err
    np.testing.assert_array_equal(minari.load_dataset("told-v0")[0].observations["eye"][0], PIXELS)
    assert main(["demo", str(path), "--minari", "guessed-v0"]) == 1
    assert capsys.readouterr().err.count("--image-order") == 1
