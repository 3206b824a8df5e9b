import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sensorgym.mlagents import PngEncoder, decode_png
from sensorgym.sensors import ObservationSpec
from tests.mlagents.wire import png


def visual(h, w, c, dtype=np.uint8):
    return ObservationSpec.visual(h, w, c, dtype=dtype)


def pictures(data):
    start = b"\x89PNG\r\n\x1a\n"
    return [np.asarray(Image.open(io.BytesIO(start + one))) for one in data.split(start)[1:]]


@pytest.mark.parametrize(
    ("channels", "frames", "mapping"),
    [
        (1, 1, [0, 0, 0]),
        (2, 1, [0, 1, -1]),
        (2, 2, [0, 0, 0, 1, 1, 1]),
        (6, 2, [0, 1, 2, 3, 4, 5]),
        (8, 2, [0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1]),
    ],
)
def test_the_mapping_is_unitys(channels, frames, mapping):
    assert list(PngEncoder(visual(2, 2, channels), frames).mapping) == mapping


@given(
    *[st.integers(1, 7)] * 3, st.integers(1, 3), st.booleans(), st.booleans(), st.integers(0, 99)
)
def test_round_trip(h, w, c, frames, channels_first, as_floats, seed):
    shape, dims = (
        ((c * frames, h, w), (1, 2, 2)) if channels_first else ((h, w, c * frames), (2, 2, 1))
    )
    array = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    array = array / np.float32(255) if as_floats else array
    spec = ObservationSpec(shape, array.dtype, dimension_properties=dims)
    encoder = PngEncoder(spec, frames)
    decoded = decode_png(encoder.encode(array), spec, encoder.mapping)
    np.testing.assert_array_equal(decoded, array, strict=True)


def test_an_empty_slot_is_a_whole_frame_of_black():
    array = np.zeros((2, 3, 8), np.uint8)
    array[..., 4:] = [10, 20, 30, 40]
    found = pictures(PngEncoder(visual(2, 3, 8), frames=2).encode(array))
    assert [p[1, 2].tolist() for p in found] == [[0, 0, 0], [0, 0, 0], [10, 20, 30], [40, 0, 0]]


@pytest.mark.parametrize("stride", [1, 3])
def test_a_stack_encodes_only_its_newest_frame(monkeypatch, stride):
    encoder, saved, save = PngEncoder(visual(1, 1, 4), 4, stride), [], Image.Image.save

    def spy(image, *args, **options):
        saved.append(image.getpixel((0, 0))[0])
        save(image, *args, **options)

    monkeypatch.setattr(Image.Image, "save", spy)
    for t in range(1, 40):
        encoder.encode(np.uint8([[[max(t - lag * stride, 0) for lag in (3, 2, 1, 0)]]]))
    assert saved == list(range(1, 40))


def test_equal_entries_are_averaged_and_minus_one_is_dropped():
    data = png([[[10, 20, 31]]]) + png([[[1, 2, 3]]])
    assert decode_png(data, visual(1, 1, 2), [1, 1, 1, -1, 0, -1]).tolist() == [[[2, 20]]]


def test_without_a_mapping_grey_is_the_mean_and_more_are_the_first_channels():
    data = png([[[10, 20, 60]]]) + png([[[1, 2, 3]]])
    assert decode_png(data, visual(1, 1, 1)).tolist() == [[[30]]]
    assert decode_png(data, visual(1, 1, 4)).tolist() == [[[10, 20, 60, 1]]]
    assert decode_png(png([[[1, 2, 3, 4]]]), visual(1, 1, 4)).tolist() == [[[1, 2, 3, 4]]]


def test_pixels_that_look_like_the_start_of_a_png():
    row = np.frombuffer(png([[[0, 0, 0]]])[:18], np.uint8).reshape(1, 6, 3)
    body = b"IDAT" + zlib.compress(b"\0" + row.tobytes(), 0)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    data = png(row)[:33] + chunk + png(row)[-12:]
    assert data.count(b"\x89PNG") == 2
    np.testing.assert_array_equal(decode_png(data * 2, visual(1, 6, 6)), np.tile(row, 2))


ONE = png([[[1, 2, 3]]])
HUGE = b"IHDR" + struct.pack(">II", 10**6, 10**6) + ONE[24:29]


def test_every_flipped_bit_is_an_error():
    black, noise = np.zeros((3, 3, 3)), np.random.default_rng(0).integers(0, 256, (3, 3, 3))
    data, spec = png(black) + png(noise) + png(noise) + png(noise), visual(3, 3, 12)
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match="PNG"):
            decode_png(bytes(flipped), spec)


def test_a_png_with_a_damaged_signature_is_not_skipped():
    with pytest.raises(ValueError, match="PNG 1 is damaged: its signature"):
        decode_png(ONE + b"?" + ONE[1:] + png([[[7, 8, 9]]]), visual(1, 1, 6))


@pytest.mark.parametrize(
    ("data", "channels", "mapping", "message"),
    [
        (b"GIF89a", 3, (), "expected a PNG, found b'GIF89a'"),
        (ONE[:-5], 3, (), "cut short"),
        (ONE[:41] + b"\xff" * 4 + ONE[45:], 3, (), "damaged"),
        (ONE, 4, (), "must have 4 channels, found 3"),
        (ONE, 2, [0, 2, -1], "must hold each of 0 to 1"),
        (ONE, 2, [0, 1], "2 entries, but the PNGs have 3 channels"),
        (
            ONE[:12] + HUGE + struct.pack(">I", zlib.crc32(HUGE)) + ONE[33:],
            3,
            (),
            r"found \(1000000, 1",
        ),
    ],
)
def test_bad_data(data, channels, mapping, message):
    with pytest.raises(ValueError, match=message):
        decode_png(data, visual(1, 1, channels), mapping)


def test_what_png_cannot_hold_is_refused():
    for value in (2, -0.1, np.nan):
        with pytest.raises(ValueError, match=f"from 0 to 1, found {value}"):
            PngEncoder(visual(1, 1, 1, np.float32)).encode(np.full((1, 1, 1), value))
    with pytest.raises(ValueError, match="needs the spec of an image"):
        PngEncoder(ObservationSpec.vector(3))
    with pytest.raises(ValueError, match="must divide 4 channels, found 3"):
        PngEncoder(visual(1, 1, 4), 3)
