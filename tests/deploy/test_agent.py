"""`Agent`: readings, measuring, and files that it must refuse."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pygame
import pytest

from sensorgym import ClippingWarning, SensorWarning
from sensorgym import sensors as s
from sensorgym.deploy import Agent, export
from sensorgym.envs.food_collector import Meal
from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.scene import PygameScene
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.deploy.support import SPACES, Drift, food, linear, onnx, play_beside, run_without

JOINTS = s.VectorSensor("env.joints", size=2, labels=["hip", "knee"])
SCAN = [0.5, 0.25, 1]


@pytest.fixture(scope="module")
def robot_file(tmp_path_factory):
    """It gives the last two scans, the joints, and the last action."""
    sensors = [s.LidarSensor(3, 8).stack(2), JOINTS, s.VectorSensor("action")]
    suite = s.SensorSuite(sensors, action_space=SPACES["box"], supplied=["lidar", "joints"])
    export(suite, None, path := tmp_path_factory.mktemp("robot") / "robot.onnx")
    return path


@pytest.fixture
def robot(robot_file):
    agent = Agent(robot_file)
    agent.reset(readings={"lidar": SCAN, "joints": [1, 2]})
    return agent


def step(agent, **readings):
    readings = {"lidar": [0, 0, 0], "joints": [3, 4]} | readings
    readings = {name: value for name, value in readings.items() if value is not None}
    return agent.step(readings=readings, action=[-1, 2]).tolist()


def test_readings_by_label_and_the_action_that_was_done(robot):
    lidar = {"right120": np.inf, "ahead": 0.75, "left120": 0}
    found = step(robot, lidar=lidar, joints={"knee": 6, "hip": 5})
    assert found == [*SCAN, 0.75, 0, 1, 5, 6, -1, 2]
    assert list(robot.inputs) == ["lidar", "joints"]
    assert robot.inputs["joints"] == s.ObservationSpec.vector(2, labels=["hip", "knee"])


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        ({"joints": None}, r"readings has no 'joints'.*without env=.*\['hip', 'knee'\]"),
        ({"joint": [1, 2]}, r"found 'joint'. The closest is 'joints'.*\['hip', 'knee'\]"),
        ({"joints": [1, 2, 3]}, r"'joints' has shape \(2,\).*\['hip', 'knee'\]; found shape \(3,"),
        ({"joints": {"hip": 1}}, r"'joints'.*\['hip', 'knee'\]; found no value for \['knee'\]"),
        ({"joints": {"hip": 1, "kne": 2}}, "'joints'.*found 'kne'. The closest is 'knee'"),
        ({"joints": {"hip": 1, "knee": [2, 3]}}, "'joints'.*one number for 'knee'"),
        ({"joints": "1, 2"}, r"'joints'.*\['hip', 'knee'\]"),
        ({"joints": [1, np.inf]}, "'joints': 'knee' must be finite"),
    ],
)
def test_a_bad_reading_is_named_and_leaves_the_agent_as_it_was(readings, message, robot):
    with pytest.raises(ValueError, match=message):
        step(robot, lidar=[1, 1, 1], **readings)
    with pytest.raises(ValueError, match=message):
        given = {"lidar": [1, 1, 1], "joints": [0, 0]} | readings
        robot.reset(readings={name: it for name, it in given.items() if it is not None})
    with pytest.warns(SensorWarning, match="'ahead' is NaN"):
        assert step(robot, lidar=[np.nan, 0, 0]) == [*SCAN, 0.5, 0, 0, 3, 4, -1, 2]


def test_nan_units_and_range_are_as_in_a_suite(robot_file, robot):
    with pytest.raises(ValueError, match="'lidar': every number of its first reading"):
        robot.reset(readings={"lidar": [4, 2, 8], "joints": [0, 0]})
    with pytest.warns(ClippingWarning, match="'lidar': 'ahead' must be from 0 to 1"):
        assert step(robot, lidar=[3, 0, 0])[3] == 1
    with pytest.warns(SensorWarning), pytest.raises(ValueError, match="6 steps in a row"):
        for _ in range(6):
            step(robot, joints=[np.nan, 0])
    other = Agent(robot_file, missing={"lidar": 1.0})
    assert other.reset(readings={"lidar": [np.nan, 0, 0], "joints": [0, 0]})[3] == 1
    with pytest.raises(ValueError, match="missing must name.*found 'scan'"):
        Agent(robot_file, missing={"scan": 1.0})


def test_it_needs_a_reset_and_a_fitting_action(robot_file, robot):
    readings = {"lidar": SCAN, "joints": [0, 0]}
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        Agent(robot_file).step(readings=readings)
    with pytest.raises(ValueError, match="a sensor reads the action"):
        robot.step(readings=readings)
    for action in [1], [np.nan, 1], "left":
        with pytest.raises(ValueError, match="action must be of Box"):
            robot.step(readings=readings, action=action)


def test_it_measures_what_each_call_leaves_out(robot_file):
    car = SimpleNamespace(joints=np.array([7.0, 8.0]))
    agent = Agent(robot_file, env=car)
    assert agent.reset(readings={"lidar": SCAN, "joints": [1, 2]})[6:8].tolist() == [1, 2]
    assert step(agent, joints=None)[6:8] == [7, 8]
    assert step(agent)[6:8] == [3, 4]
    del car.joints
    with pytest.raises(ValueError, match="no 'joints'.*has no attribute 'joints'"):
        step(agent, lidar=SCAN, joints=None)
    car.joints = [9, 10]
    assert step(agent, joints=None) == [0, 0, 0, 0, 0, 0, 9, 10, -1, 2]


def test_the_action_that_was_done_replaces_the_policys_own(tmp_path):
    env = SensorObservation(Drift(), s.VectorSensor("action"))
    weights = linear(tmp_path / "policy.onnx", 4, 4)
    export(env, tmp_path / "policy.onnx", tmp_path / "a.onnx")
    agent, follows = Agent(tmp_path / "a.onnx"), weights.argmax(axis=1).tolist()
    assert (agent.dt, agent.action_space, agent.inputs) == (0.05, env.action_space, {})
    assert agent.reset() == 0 and agent.step() == follows[0] and agent.step() == follows[follows[0]]
    assert [agent.step(action=action) for action in range(4)] == follows
    with pytest.raises(ValueError, match=r"action must be of Discrete\(4\), found 4"):
        agent.step(action=4)


def test_an_action_that_is_not_finite_is_refused(tmp_path):
    env = SensorObservation(Drift(gym.spaces.Box(-np.inf, np.inf, (2,))), s.VectorSensor())
    linear(tmp_path / "policy.onnx", 5, 2)
    export(env, tmp_path / "policy.onnx", tmp_path / "a.onnx")
    agent = Agent(tmp_path / "a.onnx")
    with pytest.warns(SensorWarning), pytest.raises(ValueError, match="action must be finite"):
        agent.reset(np.float32([3e38] * 5))


def test_a_sensor_of_the_observation_needs_the_envs_own(tmp_path):
    env = SensorObservation(gym.make("FrozenLake-v1"), s.EnumSensor("obs", Meal))
    export(env, None, tmp_path / "a.onnx")
    with pytest.raises(ValueError, match="no 'state'.*found obs=None"):
        Agent(tmp_path / "a.onnx").reset()
    with pytest.raises(ValueError, match="the env without that wrapper"):
        Agent(tmp_path / "a.onnx", env=env).reset(0)


def test_a_game_that_names_its_things_differently(tmp_path):
    player, wall, coin = (pygame.Rect(x, 0, 20, 20) for x in (0, 60, -40))
    env = SimpleNamespace(player=player, walls=[wall], coins=[coin])
    sensors = [s.LidarSensor(2, 100), s.CameraSensor(200, width=10, height=10)]
    scene = PygameScene("env.player", {"wall": "env.walls", "coin": "env.coins"})
    suite = s.SensorSuite(sensors, env=env, scene=scene, flatten=True)
    export(suite, None, path := tmp_path / "a.onnx")
    expected = suite.reset()
    assert expected[:2].tolist() == pytest.approx([0.5, 0.3])
    np.testing.assert_array_equal(Agent(path, env=env).reset(), expected)

    game = SimpleNamespace(hero=player, blocks=[wall], gold=[coin])
    with pytest.raises(ValueError, match="cannot read 'env.player'"):
        Agent(path, env=game).reset()
    other = PygameScene("env.hero", {"coin": "env.gold", "wall": "env.blocks"})
    np.testing.assert_array_equal(Agent(path, env=game, scene=other).reset(), expected)
    with pytest.raises(ValueError, match=r"tags of the training, \['wall', 'coin'\], found \['c"):
        Agent(path, env=game, scene=PygameScene("env.hero", {"coin": "env.gold"}))


def test_sensors_that_a_file_cannot_hold(tmp_path):
    sensor = s.VectorSensor(lambda step: step.info["x"] + 1, size=1, name="x")
    export(s.SensorSuite(sensor.scale(2)), None, path := tmp_path / "a.onnx")
    with pytest.raises(ValueError, match="no 'x'.*Pass it in sensors="):
        Agent(path).reset(info={"x": 2})
    assert Agent(path, sensors=[sensor.scale(2)]).reset(info={"x": 2}).tolist() == [6]
    with pytest.raises(ValueError, match="'x' must have the spec that was exported"):
        Agent(path, sensors=replace(sensor, high=5))
    with pytest.raises(ValueError, match=r"must measure the inputs \['x'\], found one named 'y'"):
        Agent(path, sensors=[replace(sensor, name="y")])


def test_loading_imports_nothing_that_the_file_names(tmp_path, monkeypatch):
    (tmp_path / "fuel.py").write_text(
        "from sensorgym.sensors import VectorSensor\nclass Fuel(VectorSensor): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    sensor = __import__("fuel").Fuel("info.fuel", size=1)
    export(s.SensorSuite(sensor), None, path := tmp_path / "a.onnx")
    assert Agent(path).reset(info={"fuel": 3}).tolist() == [3]
    del sys.modules["fuel"]
    agent = Agent(path)
    assert agent.reset(readings={"fuel": 4}).tolist() == [4]
    with pytest.raises(ValueError, match="write 'import fuel'"):
        agent.reset(info={"fuel": 3})
    assert "fuel" not in sys.modules


def later_version(data):
    return data.replace(b'"version": 1', b'"version": 2')


def one_flipped_bit(data):
    return data[:300] + bytes([data[300] ^ 1]) + data[301:]


def without_metadata(data):
    model = onnx.load_from_string(data)
    model.producer_name = "other"
    del model.metadata_props[:]
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data[:-1], "is damaged"),
        (one_flipped_bit, "is damaged: it has changed"),
        (lambda data: data.replace(b'"knee"', b'"knie"'), "is damaged: it has changed"),
        (later_version, "up to version 1, found version 2. Upgrade"),
        (without_metadata, "expected a file from sensorgym.deploy.export"),
        (lambda data: b"", "found an empty one"),
        (lambda data: b"version https://git-lfs", "begins with b'version https"),
    ],
)
def test_a_file_that_cannot_be_played(change, message, robot_file, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(change(robot_file.read_bytes()))
    with pytest.raises(ValueError, match=f"bad.onnx: .*{message}"):
        Agent(tmp_path / "bad.onnx")


def test_the_file_is_valid_onnx(robot_file):
    onnx.checker.check_model(robot_file, full_check=True)
    assert [it.name for it in onnx.load(robot_file).graph.output] == ["observation", "memory_out"]


def test_each_agent_of_a_team_plays_as_itself(tmp_path):
    sensors = [s.LidarSensor(6, 20).stack(2), s.VectorSensor("agent"), s.VectorSensor("action")]
    env = parallel.SensorObservation(parallel_env(agents=3), sensors, flatten=True)
    export(env, None, path := tmp_path / "a.onnx", agent=env.possible_agents[1])
    bots = {name: Agent(path, env=env, agent=name) for name in env.possible_agents}
    bots[env.possible_agents[1]] = Agent(path, env=env)
    obs, _ = env.reset(seed=0)
    found = {name: bot.reset() for name, bot in bots.items()}
    for _ in range(5):
        np.testing.assert_equal(found, obs)
        actions = {name: env.action_space(name).sample() for name in bots}
        obs = env.step(actions)[0]
        found = {name: bot.step(action=actions[name]) for name, bot in bots.items()}
    with pytest.raises(ValueError, match="agent must be one of the exported team"):
        Agent(path, agent="nobody")

    by_agent = dict.fromkeys(bots, sensors) | {env.possible_agents[0]: sensors[:1]}
    env = parallel.SensorObservation(parallel_env(agents=3), by_agent)
    with pytest.raises(ValueError, match="agent must be one of.*each team has a file"):
        export(env, None, path)
    export(env, None, path, agent=env.possible_agents[0])
    assert list(Agent(path).inputs) == ["lidar"]


def test_a_batch_is_exported_for_one_env(tmp_path):
    batch = vector.SensorObservation(gym.make_vec("sensorgym/FoodCollector-v0", 4), flatten=True)
    export(batch, None, tmp_path / "a.onnx")
    (game := food()).reset(seed=2)
    np.testing.assert_array_equal(
        Agent(tmp_path / "a.onnx", env=game).reset(), batch.reset(seed=0)[0][2]
    )


def test_it_imports_nothing_heavy_unless_it_measures_a_world(tmp_path):
    sensors = [
        s.LidarSensor(3, 8).stack(2),
        s.NearestSensor(["a"], 2, 5),
        s.ImageSensor("info.picture", width=2, height=1, grayscale=True),
        JOINTS,
    ]
    suite = s.SensorSuite(sensors, env=object(), supplied=["lidar", "nearest"])
    export(suite, None, tmp_path / "a.onnx")
    code = """
        import types, numpy as np
        from sensorgym.deploy import Agent
        agent = Agent("a.onnx", env=types.SimpleNamespace(joints=[1, 2]))
        given = {"readings": {"lidar": [1, np.inf, 0], "nearest": np.zeros((2, 4))}}
        given["info"] = {"picture": np.full((4, 6, 3), 255, np.uint8)}
        print(agent.reset(**given)[-4:], agent.step(**given)[:3])
        heavy = "numba llvmlite torch pygame mujoco onnx ndonnx PIL tqdm tomli_w"
        print(sorted(sys.modules.keys() & heavy.split()))
    """
    assert run_without([], code, tmp_path) == "[1. 1. 1. 2.] [1. 1. 0.]\n[]\n"


class Clock(s.Sensor):
    def spec(self):
        return s.ObservationSpec.vector(1)

    def write(self, step, writer):
        writer.memory["steps"] = writer.memory.get("steps", -1) + 1
        writer.add(writer.memory["steps"])


def test_a_sensor_forgets_a_call_that_failed_and_a_copy_goes_on_alone(tmp_path, clone):
    export(s.SensorSuite([Clock(), s.VectorSensor("info.k", size=1)]), None, tmp_path / "a.onnx")
    agent = Agent(tmp_path / "a.onnx")
    agent.reset(info={"k": 7})
    assert agent.step(info={"k": 7}).tolist() == [1, 7]
    for call in agent.step, agent.reset:
        with pytest.raises(ValueError, match="no 'k'"):
            call()
    for each in clone(agent), agent:
        assert each.step(info={"k": 8}).tolist() == [2, 8]


def test_the_trainings_whole_list_may_be_given_on_a_robot(tmp_path):
    sensors = [s.LidarSensor(3, 8).stack(2), Clock()]
    export(s.SensorSuite(sensors, supplied=["lidar"]), None, tmp_path / "a.onnx")
    agent = Agent(tmp_path / "a.onnx", sensors=sensors)
    assert agent.reset(readings={"lidar": SCAN}).tolist() == [0, 0, 0, *SCAN, 0]


def test_an_adapter_that_the_file_cannot_hold_is_asked_for(tmp_path):
    game = SimpleNamespace(walls=[pygame.Rect(50, -10, 20, 20)])
    scene = PygameScene(lambda step: (0, 0), {"wall": "env.walls"})
    export(s.SensorSuite(s.LidarSensor(1, 100), env=game, scene=scene), None, tmp_path / "a.onnx")
    with pytest.raises(ValueError, match="its adapter is not in the file.*scene="):
        Agent(tmp_path / "a.onnx", env=game).reset()
    assert Agent(tmp_path / "a.onnx", env=game, scene=scene).reset().tolist() == [0.5]


def test_a_lone_agent_plays_one_of_several(tmp_path):
    export(SensorObservation(food(), s.LidarSensor(6, 20)), None, tmp_path / "a.onnx")
    env = parallel.SensorObservation(parallel_env(agents=3), s.LidarSensor(6, 20))
    for name, expected in env.reset(seed=0)[0].items():
        found = Agent(tmp_path / "a.onnx", env=env.unwrapped, agent=name).reset()
        np.testing.assert_array_equal(found, expected)


def test_a_dict_of_actions_is_measured_by_the_agent(tmp_path):
    space = gym.spaces.Dict(a=gym.spaces.Discrete(2), b=gym.spaces.Box(-1, 1, (1,)))
    export(s.SensorSuite(s.VectorSensor("action"), action_space=space), None, tmp_path / "a.onnx")
    agent = Agent(tmp_path / "a.onnx")
    assert agent.reset().tolist() == [0, 0, 0]
    assert agent.step(action={"a": 1, "b": [0.5]}).tolist() == [0, 1, 0.5]
    with pytest.raises(ValueError, match="a sensor reads the action"):
        agent.step()


def test_a_number_that_has_no_one_hot_is_refused_and_the_agent_goes_on(tmp_path):
    suite = s.SensorSuite([s.VectorSensor("info.gear", size=1).one_hot(3).stack(2)])
    export(suite, None, tmp_path / "agent.onnx")
    agent = Agent(tmp_path / "agent.onnx")
    assert agent.reset(readings={"gear": 2}).tolist() == [0, 0, 0, 0, 0, 1]
    for number in 3, -1, 0.5:
        with pytest.raises(ValueError, match=r"one_hot\(n=3\).* takes whole numbers"):
            agent.step(readings={"gear": number})
    assert agent.step(readings={"gear": 0}).tolist() == [0, 0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("space", "sensor"),
    [
        ("box", s.VectorSensor(["action.1:", "action.0"])),
        ("box", s.RawSensor("action.::-1")),
        ("multi_discrete", s.VectorSensor(["action.1:", "action.0"])),
        ("multi_binary", s.VectorSensor("action.:2")),
        ("discrete", s.EnumSensor("action", [3, 1])),
    ],
)
def test_lists_and_slices_of_the_action_need_no_input(space, sensor, tmp_path):
    env = SensorObservation(Drift(SPACES[space]), [sensor], flatten=True)
    export(env, None, tmp_path / "agent.onnx")
    assert not Agent(tmp_path / "agent.onnx").inputs
    play_beside(env, Drift(SPACES[space]), tmp_path / "agent.onnx", lambda obs, began: obs)
