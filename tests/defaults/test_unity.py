"""Actions, masks and pictures mean the same in a recording, under `serve` and in playback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import SensorWarning
from sensorgym.cli import main
from sensorgym.mlagents import (
    DemoReader,
    OnnxPolicy,
    RecordDemonstration,
    describe_demo,
    export_minari,
    from_proto,
    read_demo,
    serve,
)
from sensorgym.sensors import RawSensor, VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.mlagents import trainer as t
from tests.mlagents import wire

pytest.importorskip("google.protobuf")
TESTS = Path(__file__).parents[1]
VERSION_1 = TESTS / "compatibility" / "v0_1_0" / "recording.demo"
VERSION_2 = TESTS / "mlagents" / "captured" / "pendulum_v2.demo"  # Its torques are TORQUES.
TORQUES = [[1], [-2], [0.5]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path


def pendulum():
    return SensorObservation(gym.make("Pendulum-v1", 3), [VectorSensor()])


def record(env, path, actions, **options):
    with RecordDemonstration(env, path, **options) as recorder:
        recorder.reset(seed=0)
        for action in actions:
            recorder.step(action)


def as_unity_reads(path):
    """The continuous action in each record, by Unity's own field."""
    records = wire.fields(_tagged(Path(path).read_bytes()[33:]))[1][1:]
    return [np.frombuffer(wire.inside(it, 2)[6][0], "<f4").tolist() for it in records]


def _tagged(data):
    """Messages that each follow a length, as the repeated field 1 of one message."""
    out = b""
    while data:
        size = next(i for i, byte in enumerate(data, 1) if byte < 128)
        end = size + sum((byte & 127) << 7 * i for i, byte in enumerate(data[:size]))
        out, data = out + b"\n" + data[:end], data[end:]
    return out


def model(inputs, outputs, body):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    text = f"""<ir_version: 4, opset_import: ["" : 9]>
    agent ({inputs}) => ({outputs}, float[1] version_number) {{
        version_number = Constant<value = float[1] {{3}}>()
        {body}
    }}"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    return "model.onnx"


def always_half():
    body = """weights = Constant<value = float[3, 1] {0, 0, 0}>()
        half = Constant<value = float[1] {0.5}>()
        zero = MatMul(obs_0, weights)
        continuous_actions = Add(zero, half)"""
    return model("float[N, 3] obs_0", "float[N, 1] continuous_actions", body)


def test_a_recorded_torque_that_is_imitated_through_serve_is_the_same_torque():
    record(pendulum(), "a.demo", np.float32(TORQUES))
    imitated = as_unity_reads("a.demo")[0]
    env = pendulum()
    with t.trainer([t.hello(), t.reset(), t.answer_all(imitated, ())]) as trainer:
        serve(env, port=trainer.port)
    assert (imitated, env.unwrapped.last_u) == ([0.5], 1)


def test_a_model_plays_the_torque_that_serve_gave_it():
    env, path = pendulum(), always_half()
    obs = env.reset(seed=0)[0]
    assert OnnxPolicy(path, env.specs, env.action_space)(obs).tolist() == [1]
    assert OnnxPolicy(path, env.specs, env.action_space, rescale=False)(obs).tolist() == [0.5]
    with pytest.raises(ValueError, match=r"model\.onnx: .*action_space=, or rescale=False"):
        OnnxPolicy(path, env.specs)


def push(obs):
    return np.float32([1])


@pytest.mark.parametrize(("option", "stored"), [("", 0.5), ("--rescale", 0.5), ("--no-rescale", 1)])
def test_the_commands_rescale_as_serve_does(capsys, option, stored):
    common = f"Pendulum-v1 --episodes 2 --max-steps 3 --policy {__name__}:push"
    assert main(f"record {common} -o a.demo {option}".split()) == 0
    assert as_unity_reads("a.demo")[0] == [stored]

    def mean_return(words):
        capsys.readouterr()
        assert main(f"importance {common} --json {words}".split()) == 0
        return json.loads(capsys.readouterr().out)["mean_return"]

    plays_one = mean_return(f"--policy {always_half()} {option}") == mean_return("")
    assert plays_one == (option != "--no-rescale")


def test_a_recording_reads_exactly_as_the_env_took_it():
    env, actions = pendulum(), np.float32([[1e-3, 0.1, 7], [1e9, 2, -3]])
    env = gym.wrappers.TransformAction(
        env, lambda a: a[1:2], spaces.Box(np.float32([0, -2, -np.inf]), np.float32([1e9, 2, 9]))
    )
    record(env, "a.demo", actions)
    demo = read_demo("a.demo")
    np.testing.assert_array_equal(demo.episodes()[0].actions, actions, strict=True)
    assert demo.action_space == spaces.Box(np.float32([0, -2, -1]), np.float32([1e9, 2, 1]))
    np.testing.assert_allclose(as_unity_reads("a.demo")[:2], [[-1, 0.05, 7], [1, 1, -3]])


def test_earlier_recordings_read_as_they_did():
    old = read_demo(VERSION_2)
    assert (old.actions.tolist(), old.action_space) == ([[0], *TORQUES], spaces.Box(-1, 1, (1,)))
    assert read_demo(VERSION_1).actions.tolist() == [0, 2, 1, 0, 0, 0, 3, 3, 2, 2]


@pytest.mark.parametrize("rescale", [True, False])
@pytest.mark.parametrize("name", ["a.demo", "c.demo"])
@pytest.mark.parametrize("partial", [True, False])
def test_a_folder_does_not_mix_actions_whose_units_may_differ(folder, rescale, name, partial):
    shutil.copy(VERSION_2, "b.demo")
    record(pendulum(), name, np.float32(TORQUES), rescale=rescale)
    with pytest.raises(ValueError, match=r"b\.demo.*keep them in separate folders\.$"):
        read_demo(folder, partial=partial)


@pytest.mark.parametrize("rescale", [True, False])
def test_a_folder_joins_actions_that_rescaling_leaves_alone(folder, rescale):
    shutil.copy(VERSION_2, "a.demo")
    shutil.copy(VERSION_2, "b.demo")
    env = gym.wrappers.RescaleAction(pendulum(), np.float32(-1), np.float32(1))
    record(env, "c.demo", np.float32([[1]]), rescale=rescale)
    assert [it.actions.tolist() for it in read_demo(folder).episodes()] == [TORQUES, TORQUES, [[1]]]


@pytest.mark.parametrize("rescale", [True, False])
@pytest.mark.parametrize("name", ["a.demo", "c.demo"])
def test_what_a_killed_recorder_of_0_2_left_does_not_block_its_folder(folder, rescale, name):
    uncounted = b"\2\x08\1".ljust(33, b"\0")  # a header that has only its version
    Path(name).write_bytes(uncounted + VERSION_2.read_bytes()[33:-9])
    record(pendulum(), "b.demo", np.float32(TORQUES), rescale=rescale)
    with pytest.raises(ValueError, match="separate folders. partial=True"):
        read_demo(folder)
    demo = read_demo(folder, partial=True)
    assert [it.actions.tolist() for it in demo.episodes()] == [TORQUES]
    assert name in demo.damage


def test_minari_gets_the_envs_own_actions():
    pytest.importorskip("minari")
    record(pendulum(), "a.demo", np.float32(TORQUES))
    dataset = export_minari("a.demo", "torque-v0")
    assert (dataset[0].actions.tolist(), dataset.action_space) == (TORQUES, pendulum().action_space)


class Turns(gym.Env):
    """It allows option t at time t, and says so in its observation. At the end it allows none."""

    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(3))
    action_space = spaces.Discrete(3)

    def __init__(self, **info):
        self.info = info

    def reset(self, *, seed=None, options=None):
        self.time = -1
        return self.step(-1)[0], self.info

    def step(self, action):
        reward, self.time = float(action == self.time), self.time + 1
        obs = {"action_mask": np.int8(np.arange(3) == self.time)}
        return obs, reward, self.time == 3, False, self.info


MASK = RawSensor("obs.action_mask")


def first_allowed():
    """A model that takes the first option that its mask allows, whatever it senses."""
    inputs = "float[N, 3] obs_0, float[N, 3] action_masks"
    outputs = "int64[N, 1] discrete_actions, float[1] discrete_action_output_shape"
    body = """discrete_actions = ArgMax<axis = 1>(action_masks)
        discrete_action_output_shape = Constant<value = float[1] {3}>()"""
    return model(inputs, outputs, body)


@pytest.mark.parametrize("flatten", [False, True])
def test_playback_keeps_to_a_mask_sensor(flatten):
    env = SensorObservation(Turns(), [MASK], flatten=flatten)
    policy = OnnxPolicy(first_allowed(), env.specs, env.action_space)
    seen = [env.reset()[0], env.step(0)[0], env.step(0)[0]]
    assert [policy(obs) for obs in seen] == [0, 1, 2]
    assert policy(seen[2], action_mask=[0, 1, 0]) == 1


def test_playback_of_a_batch_goes_on_past_a_last_mask_that_allows_nothing():
    env = vector.SensorObservation(gym.vector.SyncVectorEnv([Turns] * 2), [MASK])
    policy, obs, rewards = OnnxPolicy(first_allowed()), env.reset()[0], []
    for _ in range(6):
        obs, reward, *_ = env.step(policy(obs))
        rewards.append(reward[1])
    assert rewards == [1, 1, 1, 0, 1, 1]


def test_importance_never_replaces_the_mask_that_a_model_keeps_to(capsys):
    line = f"importance {__name__}:Turns --policy {first_allowed()} --episodes 4 --json"
    assert main(line.split()) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["mean_return"], report["rows"][0]["loss"]) == (3, 0)


def test_a_mask_sensor_is_recorded_and_exported():
    record(SensorObservation(Turns(), [MASK]), "a.demo", [0, 1, 2])
    np.testing.assert_array_equal(read_demo("a.demo").episodes()[0].action_masks, np.eye(3))
    pytest.importorskip("minari")
    infos = export_minari("a.demo", "turns-v0")[0].infos
    np.testing.assert_array_equal(infos["action_mask"][:3], np.eye(3))


def test_minari_keeps_the_groups_reward():
    pytest.importorskip("minari")
    first, last = wire.counting(2, dones=[1])
    Path("a.demo").write_bytes(wire.demo([first, last + wire.field(1, wire.field(15, 0.5))]))
    infos = export_minari("a.demo", "team-v0")[0].infos
    assert {key: rows.tolist() for key, rows in infos.items()} == {"group_reward": [0, 0.5]}


@pytest.mark.parametrize(
    ("sensor", "info", "message"),
    [
        (MASK.delay(1), {}, "sensor 'action_mask' .*rename it: a modifier"),
        (VectorSensor("obs.action_mask", indices=[0]), {}, r"rename it: .*shape \(3,\)"),
    ],
)
def test_a_mask_that_cannot_be_used_is_not_dropped(sensor, info, message):
    with pytest.raises(ValueError, match=message):
        record(SensorObservation(Turns(**info), [sensor]), "a.demo", [0])
    with t.trainer([t.hello()]) as trainer, pytest.raises(ValueError, match=message):
        serve(SensorObservation(Turns(**info), [sensor]), port=trainer.port)


@pytest.mark.parametrize("entry", [[0, 2], [0, 1, 2], {"left": True}, "all", None])
def test_the_recorder_ignores_an_info_entry_that_is_no_mask(entry):
    for name, masks in ("other", np.ones((3, 3))), ("action_mask", np.eye(3)):
        env = SensorObservation(Turns(action_mask=entry), [RawSensor("obs.action_mask", name=name)])
        record(env, f"{name}.demo", [0, 1, 2])
        np.testing.assert_array_equal(read_demo(f"{name}.demo").episodes()[0].action_masks, masks)


def test_serve_refuses_an_info_entry_that_is_no_mask():
    env = SensorObservation(Turns(action_mask=[1, 1]), [MASK])
    with t.trainer([t.hello()]) as trainer, pytest.raises(ValueError, match=r"shape \(3,\)"):
        serve(env, port=trainer.port)


def test_a_curriculum_that_nothing_applies_is_refused():
    with (
        t.trainer([t.hello(), t.reset(t.parameter("gravity", "if", 0, 2))]) as trainer,
        pytest.raises(ValueError, match=r"\['gravity'\].*on_parameters="),
    ):
        serve(pendulum(), port=trainer.port)


def test_a_picture_whose_order_is_unknown_is_refused(folder, capsys):
    pixels = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    message = wire.observation([3, 2, 4], pixels.transpose(2, 0, 1), dims=[1, 2, 2], name="eye")
    Path("a.demo").write_bytes(wire.demo([wire.record([message], choices=[1])] * 2))
    for read in read_demo, DemoReader, lambda _: read_demo(folder, partial=True):
        with pytest.raises(ValueError, match=r"a\.demo: .*\['eye'\].*image_order='hwc'"):
            read("a.demo")
    with pytest.raises(ValueError, match="image_order"):
        from_proto(message)
    np.testing.assert_array_equal(read_demo("a.demo", image_order="chw").observations[0][0], pixels)
    assert "eye: shape (2, 4, 3), float32, values 0 to 23" in describe_demo("a.demo")


KILLED = """
import os, signal, sys
from tests.defaults.test_unity import RecordDemonstration, pendulum
for name in "old.demo", "new.demo":
    env = RecordDemonstration(pendulum(), name, overwrite=True)
    env.reset()
    env.step([0])
os.kill(os.getpid(), signal.SIGTERM)
"""


def python(code, **variables):
    paths = os.pathsep.join([str(TESTS.parent), os.environ.get("PYTHONPATH", "")])
    env = {k: v for k, v in (os.environ | {"PYTHONPATH": paths} | variables).items() if v}
    return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)


def test_a_recorder_that_is_killed_in_its_first_episode_changes_nothing(folder):
    shutil.copy(VERSION_2, "old.demo")
    killed = python(KILLED)
    assert killed.returncode and "Traceback" not in killed.stderr
    assert [path.name for path in folder.glob("*.demo")] == ["old.demo"]
    assert read_demo(folder).episodes()[0].actions.tolist() == TORQUES


def interrupt(obs, seen=[]):  # noqa: B006
    seen.append(obs)
    if len(seen) % 3 == 0:
        raise KeyboardInterrupt
    return np.float32([1])


def test_ctrl_c_in_the_first_episode_replaces_no_recording(folder, capsys):
    shutil.copy(VERSION_2, "old.demo")
    line = f"record Pendulum-v1 --overwrite --policy {__name__}:interrupt -o"
    assert main(f"{line} old.demo".split()) == 130
    said, (draft,) = capsys.readouterr(), folder.glob(".*.part")
    assert "old.demo stays as it was" in said.out and draft.name in said.err
    assert Path("old.demo").read_bytes() == VERSION_2.read_bytes()
    assert main(f"{line} new.demo".split()) == 130
    assert len(read_demo("new.demo")) == 3


def test_close_replaces_a_recording_only_once_an_episode_has_ended(folder):
    shutil.copy(VERSION_2, "old.demo")
    env = RecordDemonstration(pendulum(), "old.demo", overwrite=True)
    env.reset(), env.step([1])
    with pytest.warns(SensorWarning, match=r"old\.demo stays as it was") as caught:
        env.close()
    (draft,) = folder.glob(".*.part")
    assert str(draft) in str(caught[0].message)
    assert read_demo(draft).episodes()[0].actions.tolist() == [[1]]
    assert Path("old.demo").read_bytes() == VERSION_2.read_bytes()
    with RecordDemonstration(pendulum(), "old.demo", overwrite=True) as env:
        env.reset(), env.step([2]), env.reset()
    assert read_demo("old.demo").episodes()[0].actions.tolist() == [[2]]


def test_an_unfinished_episode_fills_an_empty_file():
    Path("a.demo").touch()
    record(pendulum(), "a.demo", [[1]], overwrite=True)
    assert len(read_demo("a.demo")) == 2


def test_two_recorders_that_begin_together_lose_neither_episode(folder):
    first, second = (RecordDemonstration(pendulum(), "a.demo") for _ in range(2))
    for env, torque in (first, 1), (second, 2):
        env.reset()
        env.step([torque])
    first.close()
    with pytest.raises(FileExistsError, match="kept as") as caught:
        second.close()
    (kept,) = (path for path in folder.iterdir() if path.name != "a.demo")
    assert str(kept) in str(caught.value)
    assert [read_demo(path).actions[1, 0] for path in ("a.demo", kept)] == [1, 2]


def test_a_stub_or_a_broken_file_leaves_the_rest_of_its_folder_readable(folder):
    Path("a.demo").write_bytes(wire.demo([], trailing=False))
    Path("c.demo").write_bytes(wire.demo(wire.counting(3)))
    assert (len(read_demo(folder)), read_demo(folder).damage) == (3, None)
    Path("b.demo").write_bytes(b"")
    with pytest.raises(ValueError, match=r"b\.demo: .*partial=True"):
        read_demo(folder)
    demo = read_demo(folder, partial=True)
    assert (len(demo), "b.demo" in demo.damage) == (3, True)


QUIET = """
import os, sys, types
runtime = sys.modules["onnxruntime"] = types.ModuleType("onnxruntime")
runtime.disable_telemetry_events = lambda: sys.exit(os.environ["ORT_DISABLE_TELEMETRY"] + " off")
from sensorgym.mlagents import OnnxPolicy
OnnxPolicy(sys.executable)
"""


def test_telemetry_is_off_even_if_onnxruntime_was_imported_before():
    assert python(QUIET, ORT_DISABLE_TELEMETRY="").stderr.strip() == "1 off"


@pytest.mark.skipif(sys.platform != "linux", reason="the launcher is for Linux")
def test_the_launcher_says_where_the_trainer_listens(capsys):
    pytest.importorskip("grpc")
    assert main(["launcher", "CartPole-v1", "--rows", "1", "-o", "out"]) == 0
    said = capsys.readouterr().out
    assert "listens on every network interface" in said and "unshare -rn" in said
