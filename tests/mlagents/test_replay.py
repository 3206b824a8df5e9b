"""Replays the messages of a run of Unity's trainer, and plays the models that it exported."""

import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from sensorgym.mlagents import OnnxPolicy, serve
from tests.mlagents import trainer as t
from tests.mlagents.wire import inside
from tests.mlagents.zoo import ACTIONS, MODELS, OPTIONS, zoo

CAPTURED = Path(__file__).with_name("captured")
with zipfile.ZipFile(CAPTURED / "messages.zip") as file:
    OURS, THEIRS = (
        [file.read(name) for name in file.namelist() if name.endswith(side)]
        for side in ("player", "trainer")
    )


@pytest.fixture(scope="module")
def replayed():
    env, parameters = zoo(), []
    with t.trainer(THEIRS) as trainer:
        serve(env, port=trainer.port, on_parameters=lambda _, p: parameters.append(p), **OPTIONS)
    return trainer.heard, env.unwrapped.taken, parameters


def test_our_messages_are_those_that_the_real_trainer_accepted(replayed):
    heard = replayed[0]
    assert len(heard) == len(OURS) > 20
    for found, expected in zip(heard, OURS, strict=True):
        assert t.rows(found) == t.rows(expected)
        assert inside(found, 2, 2) == inside(expected, 2, 2)  # versions and behaviors
        assert inside(found, 2, 1)[3] == inside(expected, 2, 1)[3]  # statistics
    assert any(b"Info/age" + struct.pack("<fi", 5, 0) in message for message in heard)


def test_its_actions_reach_the_env(replayed):
    sent = [found for found in map(t.actions, THEIRS) if found]
    for orders, taken in zip(sent, replayed[1], strict=True):
        ((floats, _),) = orders["sac?team=0"]
        np.testing.assert_allclose(taken["sac"], [5, 0] + [5, 2] * floats.clip(-1, 1), atol=1e-6)
        ((floats, choices),) = orders["memory?team=0"]
        assert taken["memory"]["move"].tolist() == floats.tolist()
        assert taken["memory"]["pick"].tolist() == choices
        assert all(taken[agent] in space for agent, space in ACTIONS.items())


def test_its_curriculum_and_samplers_reach_the_callback(replayed):
    parameters = replayed[2]
    assert list(dict.fromkeys(values["size"] for values in parameters)) == [1.5, 4]
    for values in parameters:
        assert 2 <= values["uniform"] <= 3
        assert 97 < values["gaussian"] < 103
        assert values["ranges"] // 1 in (10, 20)
    assert len({values["uniform"] for values in parameters}) == len(parameters) > 4


@pytest.mark.parametrize("agent", MODELS)
def test_an_exported_model_acts_as_the_trainers_network_did(agent):
    pytest.importorskip("onnxruntime")
    specs, name = zoo().specs[agent], f"{agent}?team=0"
    policy = OnnxPolicy(CAPTURED / f"{agent}.onnx", specs, deterministic=True, rescale=False)
    largest = compared = 0
    for ours, theirs in zip(OURS, THEIRS, strict=True):
        if name not in t.actions(theirs):
            policy.reset()
            continue
        *ended, row = t.rows(ours)[name]
        if ended:
            policy.reset()
        ((floats, choices),) = t.actions(theirs)[name]
        obs = {key: np.array(values, specs[key].dtype) for key, values in row.obs.items()}
        action = policy(obs, np.logical_not(row.forbidden) if row.forbidden else None)
        if agent == "sac":  # Unity leaves out the tanh that the policy was trained with.
            np.testing.assert_allclose(action, np.tanh(floats), atol=1e-5)
        else:
            np.testing.assert_allclose(action["continuous"], floats, atol=1e-5)
            assert np.ravel(action["discrete"]).tolist() == choices
        largest, compared = max(largest, np.abs(floats).max()), compared + 1
    assert compared >= 20
    assert largest > (1 if agent == "sac" else 1e-3)


@pytest.mark.parametrize("deterministic", [False, True])
def test_playback_rescales_as_serving_does(deterministic):
    pytest.importorskip("onnxruntime")
    obs, path = np.random.default_rng(0).uniform(-40, 40, (50, 3)), CAPTURED / "sac.onnx"
    options = {"deterministic": deterministic, "seed": 0}
    plain = OnnxPolicy(path, rescale=False, **options)(obs)
    scaled = OnnxPolicy(path, None, ACTIONS["sac"], **options)(obs)
    np.testing.assert_allclose(scaled, [5, 0] + [5, 2] * plain, atol=1e-5)
