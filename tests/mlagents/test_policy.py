"""Models with ML-Agents' tensors, whose arithmetic is simple enough to know the right action."""

import functools
from collections import UserDict, UserList

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import mlagents
from sensorgym.sensors import ObservationSpec
from tests.files.foreign import Tensor

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

OnnxPolicy = functools.partial(mlagents.OnnxPolicy, rescale=False)  # The arithmetic shows as it is.
vector = ObservationSpec.vector
IMAGE = np.arange(12, dtype=np.uint8).reshape(2, 3, 2)
PLANES = (IMAGE.transpose(2, 0, 1).ravel() / 255).tolist()


def wide(size):
    return spaces.Box(-99, 99, (size,))


WIDE_MIXED = spaces.Dict(continuous=wide(5), discrete=spaces.MultiDiscrete([2, 3]))


@pytest.fixture
def export(tmp_path):
    def export(inputs, outputs, body, version=3, **constants):
        """``inputs`` maps names to shapes, and ``body`` is in ONNX's text form."""
        for name, values in {"version_number": [version], **constants}.items():
            listed = ", ".join(map(str, values))
            body += f"\n{name} = Constant<value = float[{len(values)}] {{{listed}}}>()"
            outputs = f"{outputs}, float[{len(values)}] {name}"
        given = ", ".join(f"float[N, {', '.join(map(str, s))}] {n}" for n, s in inputs.items())
        text = f'<ir_version: 4, opset_import: ["" : 9]> g ({given}) => ({outputs}) {{ {body} }}'
        onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return export


@pytest.fixture
def echo(export):
    """A model whose continuous action is its inputs, flattened and joined."""

    def echo(inputs, version=3):
        body = "".join(f"flat_{name} = Flatten({name})\n" for name in inputs)
        body += f"continuous_actions = Concat<axis = 1>({', '.join(f'flat_{n}' for n in inputs)})"
        return export(inputs, "float[N, C] continuous_actions", body, version)

    return echo


@pytest.fixture
def mixed(export):
    """Branches of 2 and 3 take the largest allowed input; the floats are a running sum."""
    return export(
        {"obs_0": [5], "action_masks": [5], "recurrent_in": [1, 5]},
        "float[N, 5] continuous_actions, int64[N, 2] discrete_actions,"
        "float[N, 1, 5] recurrent_out,"
        "float[N, 5] deterministic_continuous_actions, int64[N, 2] deterministic_discrete_actions",
        """
        before = Flatten(recurrent_in)
        continuous_actions = Add(before, obs_0)
        recurrent_out = Unsqueeze<axes = [1]>(continuous_actions)
        scores = Mul(obs_0, action_masks)
        a, b = Split<axis = 1, split = [2, 3]>(scores)
        first = ArgMax<axis = 1>(a)
        second = ArgMax<axis = 1>(b)
        discrete_actions = Concat<axis = 1>(first, second)
        deterministic_discrete_actions = Concat<axis = 1>(first, first)
        deterministic_continuous_actions = Neg(obs_0)
        """,
        discrete_action_output_shape=[2, 3],
    )


@pytest.fixture
def old_discrete(export):
    """Version 2: the observation is the logits of branches of 2 and 3."""
    return export(
        {"vector_observation": [5]},
        "float[N, 5] action",
        """
        a, b = Split<axis = 1, split = [2, 3]>(vector_observation)
        first = LogSoftmax(a)
        second = LogSoftmax(b)
        action = Concat<axis = 1>(first, second)
        """,
        version=2,
        is_continuous_control=[0],
    )


@pytest.mark.parametrize("with_specs", [True, False])
def test_sensors_go_in_by_name_and_images_as_planes(echo, with_specs):
    path = echo({"obs_0": [1], "obs_1": [2, 2, 3], "obs_2": [1]})
    camera = ObservationSpec.visual(2, 3, 2, dtype=np.uint8)
    specs = {"Speed": vector(1), "camera": camera, "angle": vector(1)}
    obs = {"Speed": np.float32([7]), "camera": IMAGE, "angle": np.float32([5])}
    batch = {name: np.stack([0 * part, part]) for name, part in obs.items()}
    one, many = (OnnxPolicy(path, specs if with_specs else None, wide(14))(o) for o in (obs, batch))
    assert one.tolist() == pytest.approx([5, *PLANES, 7])
    assert many.tolist() == [[0] * 14, one.tolist()]


def test_flattened_observations_and_channels_first(echo):
    camera = ObservationSpec((2, 2, 3), np.uint8, dimension_properties=(1, 2, 2))
    policy = OnnxPolicy(
        echo({"obs_0": [1], "obs_1": [2, 2, 3]}), {"b": camera, "a": vector(1)}, wide(13)
    )
    assert policy(np.float32([*PLANES, 5])).tolist() == pytest.approx([5, *PLANES])
    assert policy([IMAGE.transpose(2, 0, 1), np.ones(1)]).tolist() == pytest.approx([1, *PLANES])


def test_a_list_keeps_its_order_past_ten_sensors(echo):
    policy = OnnxPolicy(echo({f"obs_{i}": [1] for i in range(12)}), None, wide(12))
    assert policy([np.float32([i]) for i in range(12)]).tolist() == list(range(12))


def test_an_input_that_the_export_dropped_is_skipped(echo):
    policy = OnnxPolicy(echo({"obs_0": [1], "obs_2": [1]}))
    assert policy([np.ones(1), np.ones(4), np.zeros(1)]).tolist() == [1, 0]


def test_version_2_joins_the_vectors(echo):
    path = echo({"vector_observation": [3], "visual_observation_0": [2, 2, 3], "obs_2": [1, 2]}, 2)
    obs = {"a": np.float32([1, 2]), "b": IMAGE, "c": np.float32([[8, 9]]), "d": np.float32([3])}
    assert OnnxPolicy(path, None, wide(17))(obs).tolist() == pytest.approx([1, 2, 3, *PLANES, 8, 9])


def test_a_model_that_does_not_clip_stays_in_the_action_space(echo):
    path, obs = echo({"vector_observation": [3]}, 2), np.float32([-3, 0.5, 3])
    assert OnnxPolicy(path)(obs).tolist() == [-1, 0.5, 1]
    assert OnnxPolicy(path, None, spaces.Box(0, 4, (3,)))(obs).tolist() == [0, 0.5, 3]
    assert OnnxPolicy(path, None, spaces.Box(0, 4, (3,)), rescale=True)(obs).tolist() == [0, 3, 4]


def test_mixed_actions_and_masks(mixed):
    policy, obs = OnnxPolicy(mixed, None, WIDE_MIXED), np.float32([1, 2, 3, 5, 4])
    action = policy(obs)
    assert (action["continuous"].tolist(), action["discrete"].tolist()) == (obs.tolist(), [1, 1])
    assert OnnxPolicy(mixed).action_space["discrete"] == spaces.MultiDiscrete([2, 3])
    assert policy(obs, [1, 0, 1, 0, 1])["discrete"].tolist() == [0, 2]
    assert policy(obs, (np.int8([1, 1]), np.int8([1, 0, 0])))["discrete"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="forbids every option of branch 1"):
        policy(obs, [1, 1, 0, 0, 0])
    with pytest.raises(ValueError, match=r"must be of shape \(5,\).* found shape \(2,\)"):
        policy(obs, [1, 1])


def test_actions_take_the_form_of_the_space(mixed):
    space = spaces.Tuple(
        [spaces.Discrete(2, start=10), spaces.Box(-9, 9, (5, 1)), spaces.Discrete(3)]
    )
    action = OnnxPolicy(mixed, None, space, deterministic=True)(np.float32([1, 2, 3, 4, 5]))
    assert action in space
    assert (action[0], action[1].ravel().tolist(), action[2]) == (11, [-1, -2, -3, -4, -5], 1)


def test_each_row_has_its_own_memory(mixed):
    policy, obs = OnnxPolicy(mixed, None, WIDE_MIXED), np.float32([[1] * 5, [10] * 5])

    def sums():
        return policy(obs)["continuous"][:, 0].tolist()

    assert [sums(), sums()] == [[1, 10], [2, 20]]
    policy.reset(np.array([False, True]))
    assert sums() == [3, 10]
    policy.reset([0])
    policy.reset([])
    assert sums() == [1, 20]
    with pytest.raises(ValueError, match="memory is that of 2 agents, found a batch of 1"):
        policy(obs[0])
    policy.reset()
    assert sums() == [1, 10]


def test_version_2_draws_from_log_probabilities(old_discrete):
    space, logits = spaces.MultiDiscrete([2, 3]), np.log([0.2, 0.8, 0.5, 0.1, 0.4])
    drawn = OnnxPolicy(old_discrete, None, space, seed=0)(np.tile(logits, (5000, 1)))
    shares = np.concatenate([np.bincount(column) for column in drawn.T]) / 5000
    np.testing.assert_allclose(shares, np.exp(logits), atol=0.02)
    likeliest = OnnxPolicy(old_discrete, None, space, deterministic=True)
    assert likeliest(logits).tolist() == [1, 0]
    assert likeliest(logits, [1, 0, 0, 1, 1]).tolist() == [0, 2]
    with pytest.raises(ValueError, match="Pass action_space="):
        OnnxPolicy(old_discrete)


@pytest.mark.parametrize("sizes", [(3, 2), (2,), (2, 3, 1)])
def test_a_model_that_does_not_fit_gives_both_layouts(echo, sizes):
    path = echo({"obs_0": [2], "obs_1": [3]})
    specs = {name: vector(size) for name, size in zip("abc", sizes, strict=False)}
    message = rf"(?s)model\.onnx: .*obs_0: \(2,\).*obs_1: \(3,\).*a: \({sizes[0]},\)"
    with pytest.raises(ValueError, match=message):
        OnnxPolicy(path, specs)
    with pytest.raises(ValueError, match=message):
        OnnxPolicy(path)({name: np.zeros(spec.shape) for name, spec in specs.items()})


def test_other_mismatches(echo, export):
    path = echo({"obs_0": [2]})
    with pytest.raises(ValueError, match=r"2 continuous, branches \[\], .* branches \[4\]"):
        OnnxPolicy(path, None, spaces.Discrete(4))
    with pytest.raises(ValueError, match="deterministic_continuous_actions"):
        OnnxPolicy(path, deterministic=True)
    with pytest.raises(TypeError, match="specs must be"):
        OnnxPolicy(path, spaces.Dict(a=spaces.Discrete(2)))
    policy = OnnxPolicy(path, {"speed": vector(2)})
    for obs, message in [
        ({"speed": [1, np.nan]}, "sensor 'speed': expected finite"),
        ({"speed": [1, 2, 3]}, r"sensor 'speed': expected shape \(2,\), found \(3,\)"),
        ({"pace": [1, 2]}, r"expected the keys \['speed'\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            policy(obs)


def test_files_that_are_no_such_model(echo, export, tmp_path):
    for inputs, version, message in [
        ({"obs_0": [2]}, 4, "version 2 or 3, found 4"),
        ({"image": [2]}, 3, r"exported by ML-Agents.* found the inputs \['image'\]"),
        ({"obs_0": [2], "epsilon": [2]}, 2, "input 'epsilon'"),
        ({"obs_0": [2**30]}, 3, "at most 268,435,456 bytes"),
    ]:
        with pytest.raises(ValueError, match=rf"model\.onnx: .*{message}"):
            OnnxPolicy(echo(inputs, version))
    path = echo({"obs_0": [2]})
    for data in (path.read_bytes()[:40], b"", b"version https://git-lfs"):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=r"model\.onnx: expected an ONNX model"):
            OnnxPolicy(path)


def test_a_seed_does_not_reach_later_policies(export):
    body = "continuous_actions = RandomNormalLike(obs_0)"
    path = export({"obs_0": [3]}, "float[N, 3] continuous_actions", body)
    draws = [
        OnnxPolicy(path, None, wide(3), seed=seed)(np.zeros(3)).tolist()
        for seed in (1, 1, None, None)
    ]
    assert draws[0] == draws[1] != draws[2] != draws[3]


@pytest.mark.parametrize("drawn_by", ["the model", "the policy"])
@pytest.mark.parametrize("seed", [0, 2**64 - 1])
def test_a_reset_with_a_seed_draws_as_a_new_policy(request, export, drawn_by, seed):
    if drawn_by == "the model":
        body = "continuous_actions = RandomNormalLike(obs_0)"
        path, space = export({"obs_0": [5]}, "float[N, 5] continuous_actions", body), wide(5)
    else:
        path, space = request.getfixturevalue("old_discrete"), spaces.MultiDiscrete([2, 3])
    new, used = (OnnxPolicy(path, None, space, seed=it) for it in (seed, 7))
    obs = np.zeros((20, 5))
    expected = new(obs).tolist()
    assert used(obs).tolist() != expected
    path.unlink()
    used.reset(seed=seed)
    assert used(obs).tolist() == expected
    used.reset()
    assert used(obs).tolist() == new(obs).tolist() != expected


@pytest.mark.parametrize("form", [lambda x: x, lambda x: UserList([x]), lambda x: UserDict(a=x)])
def test_tensors_in_any_container(mixed, form):
    policy, obs = OnnxPolicy(mixed, None, WIDE_MIXED), form(Tensor([[1.0, 2, 3, 4, 5]] * 2))
    mask = UserList([Tensor([[1, 0], [1, 1]]), Tensor([[1, 1, 0], [1, 1, 1]])])
    assert policy(obs, mask)["discrete"].tolist() == [[0, 1], [1, 2]]
    policy.reset(Tensor([True, False]))
    assert policy(obs)["continuous"][:, 0].tolist() == [1, 2]
