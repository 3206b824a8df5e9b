import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorgym import wrappers as single
from sensorgym.core.spec import CHANNELS_FIRST
from sensorgym.scene import MujocoScene
from sensorgym.sensors import (
    DimensionProperty,
    FirstPersonSensor,
    HeightScanSensor,
    NearestSensor,
    ObservationSpec,
    ObservationType,
)
from sensorgym.wrappers.vector import SensorObservation
from tests.integration.kinds import ENV_ID, KINDS, MIXED

torch = pytest.importorskip("torch")

from sensorgym.encoders import SpecEncoder  # noqa: E402

NONE, VARIABLE = DimensionProperty.NONE, DimensionProperty.VARIABLE_SIZE
SPATIAL = DimensionProperty.TRANSLATIONAL_EQUIVARIANCE
close = torch.testing.assert_close


def make(**specs):
    torch.manual_seed(0)
    return SpecEncoder(specs)


def spec_of(shape, *properties):
    return ObservationSpec(shape, dimension_properties=properties)


def test_vectors_pass_through_in_the_order_of_the_specs():
    encoder = make(z=ObservationSpec.vector(2), a=ObservationSpec((2, 2), np.uint8))
    features = encoder({"a": np.uint8([[3, 4], [5, 255]]), "z": [1, 2], "extra": None})
    assert features.tolist() == [1, 2, 3, 4, 5, 255]
    assert encoder.output_size == 6
    assert not list(encoder.parameters())


@given(st.integers(1, 140), st.integers(1, 140), st.integers(1, 5))
def test_the_cnn_sees_every_corner_of_any_size(height, width, channels):
    encoder = make(image=ObservationSpec.visual(height, width, channels))
    for weights in encoder.parameters():  # So that no ReLU hides a cell.
        weights.data.abs_()
    image = torch.ones(height, width, channels, requires_grad=True)
    features = encoder(image)
    features.sum().backward()
    assert features.shape == (64,)
    assert (image.grad > 0).all()


@pytest.mark.parametrize("kind", ObservationType)
def test_a_cnn_sees_goal_signals_and_no_other_vectors(kind):
    encoder = make(
        grid=ObservationSpec.visual(5, 7, 2), hint=ObservationSpec.vector(2, observation_type=kind)
    )
    features = encoder({"grid": torch.rand(5, 7, 2).expand(2, -1, -1, -1), "hint": torch.eye(2)})
    assert features[:, 64:].tolist() == [[1, 0], [0, 1]]
    alike = torch.allclose(features[0, :64], features[1, :64], atol=1e-6)
    assert alike == (kind == ObservationType.DEFAULT)


def test_the_weights_do_not_grow_with_the_pixels():
    encoder = make(image=ObservationSpec.visual(1080, 1920, 3))
    assert sum(weights.numel() for weights in encoder.parameters()) < 200_000


def test_bytes_floats_and_channels_first_give_the_same_features():
    image = np.random.default_rng(0).integers(0, 256, (2, 9, 12, 3), np.uint8)
    expected = make(image=ObservationSpec.visual(9, 12, 3))(image / 255)
    of_bytes = make(image=ObservationSpec.visual(9, 12, 3, dtype=np.uint8))
    close(of_bytes(image), expected)
    close(of_bytes(torch.tensor(image).float()), expected)
    first = make(image=spec_of((3, 9, 12), *CHANNELS_FIRST))
    close(first(image.transpose(0, 3, 1, 2) / 255), expected)


@pytest.mark.parametrize(
    "spec",
    [
        spec_of((30,), SPATIAL),
        spec_of((30, 2), SPATIAL, NONE),
        spec_of((5, 6), SPATIAL, SPATIAL),
        spec_of((2, 5, 6, 3), NONE, SPATIAL, SPATIAL, NONE),
        spec_of((4, 5, 6, 2), SPATIAL, SPATIAL, SPATIAL, NONE),
        spec_of((5,), VARIABLE),
        spec_of((2, 5, 3), NONE, VARIABLE, NONE),
    ],
)
@pytest.mark.parametrize("lead", [(), (0,), (2, 3)])
def test_other_layouts_keep_leading_axes(spec, lead):
    encoder = make(x=spec)
    assert list(encoder.parameters())
    assert encoder(torch.rand(*lead, *spec.shape)).shape == (*lead, encoder.output_size)


@given(st.integers(0, 6), st.permutations(range(9)))
def test_attention_ignores_order_and_padding(count, order):
    tight = make(rows=ObservationSpec.variable_length(max(count, 1), 3))
    roomy = make(rows=ObservationSpec.variable_length(9, 3))
    rows = torch.zeros(9, 3)
    rows[:count] = torch.randn(count, 3)
    close(roomy(rows[list(order)]), tight(rows[: max(count, 1)]))


def test_attention_counts_entities_and_survives_none():
    encoder = make(rows=ObservationSpec.variable_length(3, 2))
    rows = torch.zeros(3, 3, 2)
    rows[1, 0, 0] = rows[2, :2, 0] = 1  # Present, with the value 0.
    features = encoder(rows)
    assert not features[0].any()
    close(features[:, -1].expm1(), torch.tensor([0.0, 1, 2]))
    features.sum().backward()
    assert all(weights.grad.isfinite().all() for weights in encoder.parameters())


def test_attention_learns_to_find_the_entity_that_a_vector_names():
    encoder = make(key=ObservationSpec.vector(3), rows=ObservationSpec.variable_length(3, 4))
    model = torch.nn.Sequential(encoder, torch.nn.Linear(encoder.output_size, 1))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(200):
        values, wanted = torch.randn(64, 3, 1), torch.randint(3, (64,))
        rows = torch.cat([torch.eye(3).expand(64, 3, 3), values], 2)
        guess = model({"key": torch.eye(3)[wanted], "rows": rows})
        loss = (guess - values[range(64), wanted]).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.1  # Without the key, the best is 2/3.


@pytest.mark.parametrize("sensors", [MIXED, KINDS["image"], KINDS["entities"]])
def test_a_flattened_observation_gives_the_same_features(sensors):
    plain, flat = (
        SensorObservation(gym.make_vec(ENV_ID, 3), sensors, flatten=flatten)
        for flatten in (False, True)
    )
    encoder = SpecEncoder(plain.specs)
    close(encoder(flat.reset(seed=0)[0]), encoder(plain.reset(seed=0)[0]))


def test_absent_entities_stay_absent_through_the_modifiers():
    sensor = NearestSensor(["food"], 10, 6)
    plain, modified = (
        SensorObservation(gym.make_vec(ENV_ID, 8), s, learn_statistics=True)
        for s in (sensor, sensor.noise(0.1).normalize().stack(2))
    )
    counts = torch.tensor(plain.reset(seed=0)[0][..., 0].sum(1))
    assert 0 < counts.max() < 10
    close(SpecEncoder(modified.specs)(modified.reset(seed=0)[0])[:, -1].expm1(), counts)


def test_it_pickles_changes_dtype_and_takes_any_name():
    encoder = make(type=ObservationSpec.visual(4, 4, 1), keys=ObservationSpec.variable_length(2, 2))
    obs = {"type": np.ones((4, 4, 1)), "keys": np.eye(2)}
    close(pickle.loads(pickle.dumps(encoder))(obs), encoder(obs))
    close(encoder(obs).double(), encoder.double()(obs), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        (spec_of((3, 4), VARIABLE, VARIABLE), "1 variable-size axis, found 2"),
        (spec_of((3, 4), SPATIAL, VARIABLE), "axis 1 has a variable one"),
        (spec_of((3,), SPATIAL | VARIABLE), "axis 0 has a variable one"),
        (spec_of((2,) * 4, *[SPATIAL] * 4), "at most 3 .* found 4"),
    ],
)
def test_a_spec_that_cannot_be_served_is_named(spec, why):
    with pytest.raises(ValueError, match=f"sensor 'odd'.*{why}"):
        make(fine=ObservationSpec.vector(1), odd=spec)


@pytest.mark.parametrize(
    ("specs", "options", "message"),
    [
        (gym.spaces.Dict(a=gym.spaces.Box(0, 1)), {}, "must map names to ObservationSpecs"),
        (ObservationSpec.vector(1), {}, "must map names to ObservationSpecs"),
        ({}, {}, "number of specs must be at least 1"),
        ({"a": ObservationSpec.vector(1)}, {"features": 6}, "multiple of 4, found 6"),
    ],
)
def test_bad_arguments(specs, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SpecEncoder(specs, **options)


@pytest.mark.parametrize(
    ("obs", "message"),
    [
        ({"a": np.zeros(2)}, r"expected the keys \['a', 'b'\], found \['a'\]"),
        ({"a": np.zeros(2), "b": np.zeros((1, 3, 4))}, r"'b' must have shape \(3, 4, 1\)"),
        ({"a": np.zeros((5, 2)), "b": np.zeros((3, 4, 1))}, r"'b' must have shape \(5, 3, 4, 1\)"),
        (np.zeros(13), r"14 values flattened, found shape \(13,\)"),
    ],
)
def test_a_wrong_observation_is_named(obs, message):
    with pytest.raises(ValueError, match=message):
        make(a=ObservationSpec.vector(2), b=ObservationSpec.visual(3, 4, 1))(obs)


def test_a_recordings_bytes_and_lists_read_like_live_observations():
    encoder = make(grid=ObservationSpec.visual(3, 3, 2), state=ObservationSpec.vector(2))
    grid, state = np.random.default_rng(0).integers(2, size=(4, 3, 3, 2)), np.ones((4, 2))
    close(encoder([np.uint8(255 * grid), state]), encoder({"grid": grid, "state": state}))


@pytest.mark.parametrize("channels_first", [False, True])
def test_each_first_person_view_gets_a_cnn(channels_first):
    kinds = {"color": (), "depth": (), "tags": ["food", "wall"]}
    options = {"width": 24, "height": 12, "channels_first": channels_first}
    views = [FirstPersonSensor(20, output=it, tags=kinds[it], name=it, **options) for it in kinds]
    env = SensorObservation(gym.make_vec(ENV_ID, 2), views)
    encoder = make(**env.specs)
    assert [network[0].in_channels for network in encoder.networks] == [3, 1, 2]
    first, second = encoder(env.reset(seed=0)[0]).reshape(2, 3, 64)
    assert (first != second).any(dim=1).all()


def test_a_height_scan_gets_a_cnn():
    pytest.importorskip("mujoco")
    scan = HeightScanSensor(17, 11, 0.1, 2)
    env = single.SensorObservation(gym.make("Ant-v5"), scan, scene=MujocoScene("torso", {}))
    encoder = make(**env.specs)
    assert isinstance(encoder.networks[0][0], torch.nn.Conv2d)
    assert encoder({"heights": env.reset(seed=0)[0]}).shape == (64,)
