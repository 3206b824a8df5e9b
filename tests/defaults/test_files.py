"""A file runs no code, a write loses nothing, and text stays text."""

import errno
import importlib
import json
import os
import pickle
import stat
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from sensorgym.cli import main
from sensorgym.files import load_sensors, save_layout, save_sensors
from sensorgym.mlagents import RecordDemonstration, read_demo
from sensorgym.sensors import VectorSensor
from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation
from tests.mlagents import trainer as t

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's files and limits")
MARKER = """
import enum, pathlib
import gymnasium
from sensorgym.sensors import Modifier, ObservationSpec, Sensor

pathlib.Path("ran").touch()

class Gear(enum.Enum):
    LOW, HIGH = 1, 2

class Seven(Sensor):
    def spec(self):
        return ObservationSpec.vector(1)

    def write(self, step, writer):
        writer.add(7)

def env():
    return gymnasium.make("CartPole-v1")
"""
SEVEN = '[[sensors]]\ntype = "marker:Seven"\n'
VECTOR = '[[sensors]]\ntype = "VectorSensor"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with a module that leaves the file ``ran`` when it is imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    (tmp_path / "marker.py").write_text(MARKER)
    importlib.invalidate_caches()
    yield tmp_path
    sys.modules.pop("marker", None)


def file(text, name="s.toml"):
    Path(name).write_text(text, "utf-8")
    return name


def python(code):
    root = str(Path(__file__).parents[2])
    env = os.environ | {"PYTHONPATH": root, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", code]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    "text",
    [
        SEVEN,
        VECTOR + 'modifiers = [{ type = "marker:Smooth" }]',
        '[[sensors]]\ntype = "ConcatSensor"\nsensors = [{ type = "marker:Seven" }]',
        '[[sensors]]\ntype = "EnumSensor"\nread = "obs"\nenum = "marker:Gear"',
        '[[sensors]]\ntype = "ObservableSensor"\ncls = "marker:Gear"',
        VECTOR + 'low = { enum = "marker:Gear", member = 1 }',
        VECTOR
        + '[scene]\ntype = "PygameScene"\nobserver = "env.me"\ntags.wall = { type = "Tiles", '
        'read = "env.map", values = [{ enum = "marker:Gear", member = 1 }], cell_size = 1 }',
    ],
    ids=["sensor", "modifier", "inner", "enum", "cls", "member", "scene"],
)
def test_a_sensor_file_imports_nothing(folder, capsys, text):
    sys.path.insert(0, str(folder))
    with pytest.raises(ValueError, match=r"s\.toml: .*write 'import marker'"):
        load_sensors(file(text))
    assert main(["describe", "CartPole-v1", "--sensors", "s.toml"]) == 1
    assert "--import marker" in capsys.readouterr().err
    assert not Path("ran").exists()


@pytest.mark.parametrize("words", ["CartPole-v1 --import marker", "marker:env"])
def test_a_module_that_the_command_line_names_may_be_named_by_the_file(capsys, words):
    assert main(["describe", *words.split(), "--sensors", file(SEVEN)]) == 0
    assert "seven: shape (1,)" in capsys.readouterr().out


@on_linux
def test_a_launched_player_imports_it_too(folder):
    pytest.importorskip("grpc")
    line = f"launcher CartPole-v1 --rows 1 -o out --import marker --sensors {file(SEVEN)}"
    assert main(line.split()) == 0
    with t.trainer([t.hello(), t.reset()]) as trainer:
        subprocess.run(["out/player", "--mlagents-port", str(trainer.port)], check=True)
    assert t.rows(trainer.heard[2])["CartPole?team=0"][0].obs == {"seven": [7]}


def test_a_spec_in_json_imports_nothing(folder):
    sys.path.insert(0, str(folder))
    env = SensorObservation(gym.make("CartPole-v1"), importlib.import_module("marker").Seven())
    spec = EnvSpec.from_json(env.spec.to_json())
    assert gym.make(spec).reset()[0] == [7]
    del sys.modules["marker"]
    with pytest.raises(ValueError, match="write 'import marker'"):
        gym.make(spec)
    assert "marker" not in sys.modules


def test_a_worker_rebuilds_a_pickled_spec_that_has_a_users_sensor(folder):
    sys.path.insert(0, str(folder))
    importlib.import_module("marker")
    env = SensorObservation(gym.make("CartPole-v1"), file(SEVEN))
    Path("spec.pickle").write_bytes(pickle.dumps(env.spec))
    code = """if True:
        import pickle, sys, gymnasium
        sys.path.append(".")
        print(gymnasium.make(pickle.load(open("spec.pickle", "rb"))).reset()[0]["seven"])"""
    assert python(code).stdout == "[7.]\n"


def test_a_file_sets_off_no_lazy_import(monkeypatch):
    asked, lazy = [], type(sys)("lazy")
    lazy.__getattr__ = asked.append
    monkeypatch.setitem(sys.modules, "lazy", lazy)
    with pytest.raises(ValueError, match="lazy does not define 'marker'"):
        load_sensors(file('[[sensors]]\ntype = "lazy:marker.Seven"'))
    assert "marker" not in asked


def test_our_own_modules_are_imported_but_not_from_this_folder():
    enum = "sensorgym.envs.food_collector:Meal"
    file(f'[[sensors]]\ntype = "EnumSensor"\nread = "obs"\nenum = "{enum}"')
    code = """if True:
        import sys
        from sensorgym.cli import main
        status = main(["describe", "CartPole-v1", "--sensors", "s.toml"])
        print(status, "" in sys.path)"""
    assert python(code).stdout.endswith("0 False\n")


def cartpole():
    return SensorObservation(gym.make("CartPole-v1", 2), [VectorSensor()])


def render(path):
    assert main(["render", "CartPole-v1", "--steps", "1", "-o", path]) == 0


WRITERS = {
    "s.toml": lambda path: save_sensors(path, VectorSensor()),
    "layout.json": lambda path: save_layout(path, cartpole()),
    "statistics.json": lambda path: cartpole().statistics.save(path),
    "a.gif": lambda path: save_gif(path, [np.zeros((2, 2, 3), np.uint8)]),
}
STREAMED = WRITERS | {"a.png": render}


@on_linux
@pytest.mark.parametrize("name", STREAMED)
def test_a_named_pipe_is_written_to(name):
    STREAMED[name](f"plain-{name}")
    os.mkfifo(name)
    reader = os.open(name, os.O_RDONLY | os.O_NONBLOCK)  # Each of these files fits in the pipe.
    try:
        STREAMED[name](name)
        assert os.read(reader, 2**16) == Path(f"plain-{name}").read_bytes()
    finally:
        os.close(reader)
    assert stat.S_ISFIFO(os.stat(name).st_mode)


@on_linux
def test_a_recorder_refuses_a_named_pipe():
    os.mkfifo("a.demo")
    with pytest.raises(OSError, match=r"needs a plain file.*a\.demo"):
        RecordDemonstration(cartpole(), "a.demo", overwrite=True)


def record(path):
    with RecordDemonstration(cartpole(), path, overwrite=True) as env:
        env.reset(seed=0)
        env.step(0), env.step(0)


SAVERS = WRITERS | {"a.demo": record}


@pytest.mark.parametrize("name", SAVERS)
def test_a_read_only_file_is_not_replaced(name, monkeypatch):
    pytest.importorskip("google.protobuf")
    file("old", name)
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Root may write to any file.
    with pytest.raises(PermissionError, match=name):
        SAVERS[name](name)
    assert Path(name).read_text() == "old"


@on_linux
@pytest.mark.parametrize("name", SAVERS)
def test_a_write_that_finds_no_room_names_the_file_and_leaves_the_old_one(folder, name):
    import resource

    pytest.importorskip("google.protobuf")
    write = SAVERS[name]
    write(name)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as caught:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            write(name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, Path(caught.value.filename).name) == (errno.EFBIG, name)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "text", ["sensors:\n  - type: VectorSensor\n", json.dumps({"sensors": [{"type": "A"}]}), "[{}]"]
)
def test_yaml_and_json_are_told_that_toml_is_expected(text):
    with pytest.raises(ValueError, match=r"s\.toml: .*line 1.* is TOML, not YAML or JSON"):
        load_sensors(file(text))


def nested(levels):
    inner = '{ type = "ConcatSensor", sensors = [' * levels + '{ type = "VectorSensor" }'
    return f"sensors = [{inner}{'] }' * levels}]"


def modified(times):
    return VECTOR + "modifiers = [" + '{ type = "scale", factor = 1 },' * times + "]"


@pytest.mark.parametrize(
    "text",
    [modified(2000), nested(100), nested(2000), VECTOR + "low" + ".'a, b'" * 3000 + " = 1"],
    ids=["modifiers", "tables", "more tables", "key"],
)
def test_absurd_nesting_is_refused_by_name(text):
    with pytest.raises(ValueError, match=r"s\.toml: .*nested too deeply"):
        load_sensors(file(text))


@pytest.mark.parametrize("text", [modified(97), nested(49)], ids=["modifiers", "tables"])
def test_nesting_that_loads_also_works(text):
    env = gym.make(SensorObservation(gym.make("CartPole-v1"), file(text)).spec)
    (reading,) = env.reset(seed=0)[0].values()
    np.testing.assert_array_equal(reading, gym.make("CartPole-v1").reset(seed=0)[0])
    assert "shape (4,)" in env.describe()


@on_linux
def test_a_sensor_that_does_not_fit_in_memory_is_refused_by_name():
    file('[[sensors]]\ntype = "RawSensor"\nspace = { shape = [268435456] }', "loaded.toml")
    file(VECTOR + 'modifiers = [{ type = "stack", n = 67108864 }]', "bound.toml")
    code = """if True:
        import resource, sys
        from sensorgym.cli import main
        main(["describe", "CartPole-v1"])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27,) * 2)
        for name in "loaded.toml", "bound.toml":
            main(["describe", "CartPole-v1", "--sensors", name])"""
    loaded, bound = (it for it in python(code).stderr.splitlines() if "is compiling" not in it)
    assert "loaded.toml: sensor 1: it needs more memory than there is" in loaded
    assert ".stack() of 'state': it needs more memory than there is" in bound


def test_an_error_quotes_a_file_as_text(folder):
    text = '[[sensors]]\ntype = "RawSensor"\nspace = { shape = [1], "\\u001b[2J" = 1 }'
    with pytest.raises(ValueError, match=r"a\\x1b\.toml: .*\\x1b\[2J"):
        load_sensors(file(text, "a\x1b.toml"))
    pytest.importorskip("google.protobuf")
    record("a\x1b.demo")
    os.truncate("a\x1b.demo", os.path.getsize("a\x1b.demo") - 1)
    with pytest.raises(ValueError, match=r"a\\x1b\.demo: record 2"):
        read_demo(folder)


def test_the_deploy_example_turns_telemetry_off_before_it_imports_onnxruntime(tmp_path):
    stand_in = "import os; raise SystemExit(f\"off: {os.environ.get('ORT_DISABLE_TELEMETRY')}\")"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    script = Path(__file__).parents[2] / "examples" / "deploy.py"
    agent = Path(__file__).parents[1] / "compatibility" / "agents" / "version_1.onnx"
    variables = os.environ | {"PYTHONPATH": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    done = subprocess.run(
        [sys.executable, script, "drive", "--file", agent],
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.stderr.splitlines()[-1] == "off: 1"
