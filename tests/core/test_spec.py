import copy
import pickle

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.sensors import ObservationSpec


def test_factories():
    assert ObservationSpec.vector(3).to_space() == spaces.Box(-np.inf, np.inf, (3,))
    image = ObservationSpec.visual(4, 6, 3, dtype=np.uint8)
    assert image.to_space() == spaces.Box(0, 255, (4, 6, 3), np.uint8)
    assert (image.dimension_properties, image.size, len(image.labels)) == ((2, 2, 1), 72, 3)
    assert ObservationSpec.variable_length(5, 2).dimension_properties == (4, 1)


@pytest.mark.parametrize(
    "clone", [lambda s: s, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_spec_is_immutable_and_equal_by_value(clone):
    low = np.float32([0, 1])
    spec = clone(ObservationSpec.vector(2, low=low, labels=["a", "b"]))
    low[0] = 1
    assert {spec} == {ObservationSpec.vector(2, low=[0, 1], labels=("a", "b"))}
    assert spec != spec.replace(labels=["b", "a"])
    assert spec != spec.replace(low=0)
    with pytest.raises(ValueError, match="read-only"):
        spec.low[0] = 5
    with pytest.raises(AttributeError):
        spec.shape = (3,)


def test_whole_numbers_are_bounded_by_their_dtype():
    spec = ObservationSpec((1,), np.int64)
    assert (spec.low[0], spec.high[0]) == (-(2**63), 2**63 - 1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": (0,)}, "at least 1"),
        ({"shape": ()}, "number of axes"),
        ({"shape": (2**16, 2**16)}, "at most 268,435,456"),
        ({"low": 1, "high": 0}, "above high"),
        ({"low": np.nan}, "low must be numbers"),
        ({"high": [1, 2, 3]}, r"fit shape \(2,\)"),
        ({"labels": ["a", "a"]}, "unique"),
        ({"labels": ["a"]}, "2 entries, found 1"),
        ({"dimension_properties": (1, 1)}, "1 entries, found 2"),
    ],
)
def test_bad_fields(fields, message):
    with pytest.raises(ValueError, match=message):
        ObservationSpec(**{"shape": (2,), **fields})
