"""A value that does not fit gives the reading, the warning or the error that it gives on NumPy."""

import re
import warnings

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import ClippingWarning, SensorWarning
from sensorgym import sensors as s
from sensorgym.functional import Pipeline
from tests.functional.support import LIBRARIES, Gear, Keys, assert_close, maker

NAN, INF = float("nan"), float("inf")
UNIT, ANY = spaces.Box(0, 1, (2,)), spaces.Box(-INF, INF, (2,))
GREY = s.ImageSensor("obs", width=2, height=1, grayscale=True)
BYTES = s.RawSensor(space=spaces.Box(0, 200, (2,), np.uint8))


class Doubled(s.Modifier):
    def transform(self, batch, values, out):
        out[...] = 2 * values


class Saturating(Doubled):
    def transform_spec(self, inner):
        return inner


# The sensor, its source's space, a bad value, what NumPy does about it, and words of our message.
CASES = [
    (s.VectorSensor(), ANY, [1, NAN], ValueError, "'1' must be finite, found nan"),
    (s.VectorSensor(), UNIT, [-INF, 1], ValueError, "'0' must be finite, found -inf"),
    (s.VectorSensor(), UNIT, [0, 1.5], SensorWarning, "'1' must be from 0 to 1, found 1.5"),
    (s.VectorSensor(low=-1, high=2), ANY, [-3, 1], ClippingWarning, "found -3. It is clipped"),
    (s.VectorSensor(low=-1, high=2), ANY, [-INF, INF], None, ""),
    (s.VectorSensor(size=3, on_mismatch="pad"), None, [1, 2], ClippingWarning, "3 values, found 2"),
    (s.VectorSensor(size=1, on_mismatch="pad"), None, [1, 2], ClippingWarning, "1 values, found 2"),
    (s.VectorSensor(), spaces.Discrete(3), 3, ClippingWarning, "from 0 to 2, found 3"),
    (s.VectorSensor(), spaces.Discrete(3), 0.5, ClippingWarning, "from 0 to 2, found 0.5"),
    (s.VectorSensor(), spaces.Discrete(300), np.uint8(4), None, ""),
    (s.EnumSensor("obs", Gear), None, 7, None, ""),
    (s.EnumSensor("obs", Gear), None, NAN, ValueError, "a finite value, found nan"),
    (s.EnumSensor("obs", Keys), None, 1.5, ValueError, "a whole number, found 1.5"),
    (s.EnumSensor("obs", [True, False]), None, False, None, ""),
    (s.EnumSensor("obs", [2**30, 2**30 + 1, None]), None, 2**30 + 1, None, ""),
    (s.RawSensor(), spaces.Discrete(3), 5, SensorWarning, "from 0 to 2, found 5"),
    (s.RawSensor(), spaces.Box(0, 255, (2,), np.uint8), [1, 300], ValueError, "found 300"),
    (s.RawSensor(), spaces.Box(0, 1, (2,), bool), [True, False], None, ""),
    (BYTES, None, [-1, 300], ClippingWarning, "from 0 to 200, found -1"),
    (BYTES, None, [1.0, INF], None, ""),
    (BYTES, None, [1, 2.5], ValueError, r"whole numbers \(uint8\), found 2.5"),
    (GREY, None, [[0, 1.5]], ValueError, "from 0 to 1, or as whole numbers from 0 to 255, found"),
    (GREY, None, [[0, 256]], ValueError, "found 256. Pass the source's values"),
    (GREY, None, [[0, NAN]], ValueError, "pixels must be finite, found nan"),
    (GREY, None, [[True, False]], None, ""),
    (GREY, spaces.Box(0, 1, (1, 2, 4)), [[[1, 1, 1, 0.2]] * 2], SensorWarning, "not opaque"),
    (
        s.ImageSensor("obs", source_range=(0, 2)),
        spaces.Box(0, 9, (1, 2)),
        [[3, INF]],
        ClippingWarning,
        "found 3",
    ),
    (s.VectorSensor().one_hot(2), ANY, [1, 2], ValueError, "from 0 to 1, found 2"),
    (s.VectorSensor().one_hot(2), ANY, [0.5, 0], ValueError, "from 0 to 1, found 0.5"),
    (s.VectorSensor().scale(1e30).clip(0, 1), ANY, [1e30, 0], ValueError, "scale.*found inf"),
    (s.VectorSensor().map(lambda rows: rows / 0), ANY, [1, 1], ValueError, "map.*found inf"),
    (Doubled(s.VectorSensor()), UNIT, [0, 0.75], ValueError, "found 1.5. These are the bounds"),
    (Saturating(s.VectorSensor()), UNIT, [0, 0.75], ClippingWarning, "found 1.5. It is clipped"),
]


def outcome(call):
    """What a call gives, and the kind and the words of its error or of its last warning."""
    with warnings.catch_warnings(record=True, action="always") as caught, np.errstate(all="ignore"):
        try:
            result = call()
        except ValueError as error:
            return None, ValueError, str(error)
    return result, *((caught[-1].category, str(caught[-1].message)) if caught else (None, ""))


@pytest.mark.parametrize("library", ["numpy", *LIBRARIES])
@pytest.mark.parametrize(("sensor", "space", "value", "kind", "words"), CASES)
def test_a_misfit(library, sensor, space, value, kind, words):
    obs, pipeline = maker(library)(np.array([value, value])), Pipeline(sensor, space)

    def ours():
        state, reading = pipeline.step(pipeline.init(obs), obs, True)
        pipeline.check(state)
        return reading[0]

    expected, numpys, _ = outcome(lambda: s.SensorSuite(sensor, space).reset(value))
    found, found_kind, message = outcome(ours)
    assert found_kind is numpys is kind, message
    assert re.search(words, message)
    assert_close(found, expected)
    if kind is not ValueError:
        assert outcome(ours)[1] is None  # A warning comes once.


@pytest.mark.parametrize("library", ["numpy", *LIBRARIES])
def test_a_row_whose_info_lacks_the_key(library):
    make, pipeline = maker(library), Pipeline(s.VectorSensor("info.fuel", size=1))
    info = {"fuel": make([1.0, 0.0, 2.0]), "_fuel": np.array([True, False, True])}
    state = pipeline.step(pipeline.init(info["fuel"]), None, True, info=info)[0]
    info["_fuel"][1] = True
    state = pipeline.step(state, None, False, info=info)[0]
    with pytest.raises(ValueError, match="'fuel': each row's info must have .* none in row 1"):
        pipeline.statistics(state)
