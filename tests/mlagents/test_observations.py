import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sensorgym.mlagents import from_proto, to_proto
from sensorgym.sensors import ObservationSpec, ObservationType
from tests.mlagents.wire import field, observation, png

PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)


@given(
    st.text(),
    arrays.arrays(
        np.float32, arrays.array_shapes(max_dims=4), elements=st.floats(-1e9, 1e9, width=32)
    ),
    st.booleans(),
    st.booleans(),
)
def test_floats_round_trip(name, array, goal, channels_first):
    dims = {2: (4, 1), 3: (2, 2, 1)}.get(array.ndim)
    spec = ObservationSpec(array.shape, dimension_properties=dims, observation_type=goal)
    found = from_proto(to_proto(name, spec, array, channels_first=channels_first))
    assert found[:2] == (name, spec)
    np.testing.assert_array_equal(found[2], array, strict=True)


@given(arrays.arrays(np.uint8, arrays.array_shapes(min_dims=3, max_dims=3)), *[st.booleans()] * 3)
def test_images_round_trip_to_channels_last(pixels, compressed, ours_first, theirs_first):
    array, dims = (pixels.transpose(2, 0, 1), (1, 2, 2)) if ours_first else (pixels, (2, 2, 1))
    spec = ObservationSpec(array.shape, np.uint8, dimension_properties=dims)
    _, spec, found = from_proto(
        to_proto("a", spec, array, png=compressed, channels_first=theirs_first)
    )
    assert spec.dimension_properties == (2, 2, 1)
    expected = pixels if compressed else pixels / np.float32(255)
    np.testing.assert_array_equal(found, expected, strict=True)


def test_the_bytes_are_unitys():
    spec = ObservationSpec.variable_length(2, 1, observation_type=ObservationType.GOAL_SIGNAL)
    expected = observation([2, 1], [5, 6], dims=[4, 1], kind=1, name="Æble")
    assert to_proto("Æble", spec, np.array([[5], [6]])) == expected
    old = observation([2, 4, 3], PIXELS, dims=[2, 2, 1], name="a")
    spec = ObservationSpec.visual(2, 4, 3)
    assert to_proto("a", spec, np.float32(PIXELS), channels_first=False) == old


@pytest.mark.parametrize(
    ("shape", "dims"), [([2, 4, 3], []), ([2, 4, 3], [2, 2, 1]), ([3, 2, 4], [1, 2, 2])]
)
def test_unity_before_4_0_1_stores_floats_with_the_channels_last(shape, dims):
    _, spec, array = from_proto(observation(shape, PIXELS, dims=dims), image_order="hwc")
    assert spec.dimension_properties == (2, 2, 1)
    np.testing.assert_array_equal(array, PIXELS)


@pytest.mark.parametrize("shape", [[2, 4, 3], [3, 2, 4]])
@pytest.mark.parametrize("dims", [[], [0, 0, 0], [1, 1, 1]])
def test_the_size_of_a_png_tells_the_axis_order(shape, dims):
    np.testing.assert_array_equal(
        from_proto(observation(shape, pngs=png(PIXELS), dims=dims))[2], PIXELS
    )


def test_unitys_single_black_png_for_an_empty_slot_of_four_channels():
    mapping = [c if c < 0 else c + 4 * t for t in range(3) for c in (0, 1, 2, 3, -1, -1)]
    frame, black = png([[[1, 2, 3]]]) + png([[[4, 0, 0]]]), png([[[0, 0, 0]]])
    options = {"mapping": mapping, "dims": [1, 2, 2], "name": "StackingSensor_size3_Grid"}
    for filled in (1, 2, 3):
        data = observation([12, 1, 1], pngs=black * (3 - filled) + frame * filled, **options)
        assert (
            from_proto(data)[2].ravel().tolist() == [0] * 4 * (3 - filled) + [1, 2, 3, 4] * filled
        )
    with pytest.raises(ValueError, match="18 entries, but the PNGs have 12"):
        from_proto(observation([12, 1, 1], pngs=frame * 2, **options))


def test_a_sensor_without_values():
    _, spec, array = from_proto(observation([0]))
    assert (spec.shape, spec.size, array.shape) == ((0,), 0, (0,))
    assert pickle.loads(pickle.dumps(spec)) == spec


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xff\xff", "expected a protobuf Observation"),
        (b"", "1 to 4 sizes"),
        (observation([-1], [1]), "1 to 4 sizes of 0 or more"),
        (observation([3], [1, 2]), r"shape \(3,\) needs 3 floats, found 2"),
        (observation([2**30, 2**30]), "at most 33,554,432 elements"),
        (observation([0, 2**30]), "at most 33,554,432 elements"),
        (observation([1], [1], dims=[1, 1]), "a dimension property"),
        (observation([1], [1]) + field(2, 5), "compression must be 0 or 1, found 5"),
        (observation([24], pngs=png(PIXELS)), "three axes"),
        (observation([5, 5, 3], pngs=png(PIXELS)), r"does not fit a PNG .* \(2, 4\)"),
        (observation([2, 4, 10**6], pngs=png(PIXELS)), "at most 4,096 channels"),
    ],
)
def test_bad_messages(data, message):
    with pytest.raises(ValueError, match=message):
        from_proto(data)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1], r"expected shape \(2,\), found \(1,\)"),
        ([1, np.nan], "finite"),
        (["a", "b"], "numbers"),
    ],
)
def test_bad_arrays_name_the_sensor(value, message):
    with pytest.raises(ValueError, match=f"sensor 'speed': .*{message}"):
        to_proto("speed", ObservationSpec.vector(2), value)
