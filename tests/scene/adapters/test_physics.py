"""PymunkScene and Box2DScene against their engines' own ray casts."""

import math
from types import SimpleNamespace

import Box2D
import gymnasium as gym
import numpy as np
import pymunk
import pytest
from gymnasium.envs.registration import EnvSpec

from sensorgym.scene import Box2DScene, PymunkScene
from sensorgym.scene.adapters.physics import box2d
from sensorgym.sensors import LidarSensor, RawSensor, RayPerceptionSensor, SensorSuite
from sensorgym.wrappers import SensorObservation

TRIANGLE = [(0.2, 0.1), (2, 0.4), (0.7, 1.5)]


def suite(world, me, sensor, tags=None, exclude=None):
    env = SimpleNamespace(world=world, me=me, tags=tags or {}, exclude=exclude)
    kind = PymunkScene if isinstance(world, pymunk.Space) else Box2DScene
    paths = {tag: f"env.tags.{tag}" for tag in env.tags}
    return SensorSuite(
        sensor, env=env, scene=kind("env.world", "env.me", paths, exclude="env.exclude")
    )


def poses(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        turn, away = rng.uniform(0, 7), rng.uniform(5, 18)
        yield (away * math.cos(turn), away * math.sin(turn)), rng.uniform(-7, 7)


def ends(angle, rays=180, length=20):
    turns = angle + np.linspace(0, 2 * np.pi, rays, endpoint=False)
    return (length * np.column_stack([np.cos(turns), np.sin(turns)])).tolist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("radius", [0, 0.3])
def test_agrees_with_pymunk(seed, radius):
    space, me = pymunk.Space(), pymunk.Body(1, 1)
    me.angle = seed + 0.1
    space.add(me)
    for i, (position, angle) in enumerate(poses(seed)):
        body = pymunk.Body(1, 1)
        body.center_of_gravity = (0.3, 0.2)
        body.angle, body.position = angle, position
        shape = [
            pymunk.Circle(body, 0.6, (0.5, -1)),
            pymunk.Segment(body, (0, 1), (2, 0), 0.1 * (i % 2)),
            pymunk.Poly(body, TRIANGLE, radius=0.2 * (i % 2)),
        ][i % 3]
        space.add(body, shape)
    space.add(pymunk.Segment(space.static_body, (-30, -12), (30, -9), 0.5))
    # Space's own query culls as if the ray were thin, so ask each shape.
    hits = [[s.segment_query((0, 0), end, radius) for s in space.shapes] for end in ends(me.angle)]
    theirs = [min((hit.alpha for hit in row if hit), default=1) for row in hits]
    assert 0.3 < np.mean(np.less(theirs, 1)) < 1
    ours = suite(space, me, LidarSensor(180, 20, radius=radius)).reset()
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


class Nearest(Box2D.b2RayCastCallback):
    fraction = 1.0

    def ReportFixture(self, fixture, point, normal, fraction):
        self.fraction = fraction
        return fraction


@pytest.fixture
def unchecked():
    box2d.best_reader_class.cache_clear()
    yield
    box2d.best_reader_class.cache_clear()


@pytest.fixture(params=["this build", "another layout"])
def any_layout(request, monkeypatch, unchecked):
    """Another build is played by memory that holds nothing where it is looked for."""
    if request.param == "another layout":
        monkeypatch.setattr(box2d, "_memory", lambda thing, size: memoryview(bytes(size)))


def test_this_build_of_box2d_is_read_the_quick_way():
    assert box2d.best_reader_class() is box2d.WatchingBox2DReader


@pytest.mark.parametrize("shift", [-4, 4])
@pytest.mark.parametrize(
    "kind",
    ["Transform", "Fixture", "CircleShape", "EdgeShape", "PolygonShape", "ChainShape", "Vec2"],
)
def test_each_box2d_structure_is_checked(kind, shift, monkeypatch, unchecked):
    memory = box2d._memory

    def shifted(thing, size):
        moved = SimpleNamespace(this=int(thing.this) + shift)
        return memory(moved if isinstance(thing, getattr(Box2D, f"b2{kind}")) else thing, size)

    monkeypatch.setattr(box2d, "_memory", shifted)
    assert box2d.best_reader_class() is box2d.Box2DReader


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_box2d(seed, any_layout):
    world = Box2D.b2World(gravity=(0, 0))
    me = world.CreateDynamicBody(angle=seed + 0.1)
    for i, (position, angle) in enumerate(poses(seed)):
        body = world.CreateDynamicBody(position=position, angle=angle, angularVelocity=1)
        shape = [
            Box2D.b2CircleShape(radius=0.6, pos=(0.5, -1)),
            Box2D.b2EdgeShape(vertices=[(0, 1), (2, 0)]),
            Box2D.b2PolygonShape(vertices=TRIANGLE),
            Box2D.b2ChainShape(vertices_chain=TRIANGLE),
            Box2D.b2ChainShape(vertices_loop=TRIANGLE),
        ][i % 5]
        body.CreateFixture(shape=shape, density=1, groupIndex=-1)
    lidar = suite(world, me, LidarSensor(180, 20))
    lidar.reset()
    for _ in range(3):
        world.Step(0.2, 1, 1)
        theirs = []
        for end in ends(me.angle):
            world.RayCast(nearest := Nearest(), (0, 0), end)
            theirs.append(nearest.fraction)
        assert 0.2 < np.mean(np.less(theirs, 1)) < 1
        np.testing.assert_allclose(lidar.step(), theirs, atol=1e-4)


@pytest.mark.parametrize("hardcore", [False, True])
def test_reproduces_the_lidar_of_bipedal_walker(hardcore):
    fan = math.degrees(1.35)
    lidar = LidarSensor(10, 160 / 30, fov_degrees=fan, direction_degrees=fan / 2 - 90, rotate=False)
    scene = Box2DScene("env.world", "env.hull", {"ground": "env.terrain"})
    inner = gym.make("BipedalWalker-v3", hardcore=hardcore)
    env = SensorObservation(inner, [lidar, RawSensor()], scene=scene)
    env.action_space.seed(0)
    for seed in range(2):
        env.reset(seed=seed)
        for step in range(40):
            if step % 10 == 9:  # On, to the rough ground.
                for body in (env.unwrapped.hull, *env.unwrapped.legs):
                    body.position += (9, 1)
            obs = env.step(env.action_space.sample())[0]
            if obs["lidar"].any():  # Box2D's rays miss a stump that they start in.
                np.testing.assert_allclose(obs["lidar"], obs["state"][14:], atol=1e-4)
        assert 0 < obs["lidar"].min() < 1


def test_lunar_lander_reads_the_same_with_and_without_a_render_mode():
    def flight(render_mode, exclude):
        scene = Box2DScene("env.world", "env.lander", {"moon": "env.moon"}, exclude=exclude)
        inner = gym.make("LunarLander-v3", render_mode=render_mode)
        env = SensorObservation(inner, LidarSensor(90, 15), scene=scene)
        env.reset(seed=0)
        return np.array([env.step(step % 4)[0] for step in range(50)])

    plain = flight(None, "env.particles")
    assert plain.min() > 0.1  # It does not see its own legs.
    assert plain.min(axis=1).max() < 1
    np.testing.assert_array_equal(flight("rgb_array", "env.particles"), plain)
    assert (flight("rgb_array", ()) != plain).any()


def test_an_env_spec_in_json_rebuilds_the_adapter():
    scene = Box2DScene("env.world", "env.lander", {"moon": "env.moon"}, exclude=["env.particles"])
    env = SensorObservation(gym.make("LunarLander-v3"), LidarSensor(8, 15), scene=scene)
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    obs = env.reset(seed=0)[0]
    assert obs.min() < 1
    np.testing.assert_array_equal(twin.reset(seed=0)[0], obs)


class Munk:
    def __init__(self):
        self.world = pymunk.Space()

    def ball(self, x, static=False):
        body = pymunk.Body(body_type=pymunk.Body.STATIC) if static else pymunk.Body(1, 1)
        body.position = (x, 0)
        self.world.add(body, shape := pymunk.Circle(body, 0.5))
        return body, shape

    def join(self, a, b):
        self.world.add(joint := pymunk.PinJoint(a, b))
        return joint

    def part(self, joint):
        self.world.remove(joint)

    def destroy(self, body):
        self.world.remove(*body.shapes, body)


class Box:
    def __init__(self):
        self.world = Box2D.b2World()

    def ball(self, x, static=False):
        body = self.world.CreateBody(type=0 if static else 2, position=(x, 0))
        return body, body.CreateCircleFixture(radius=0.5)

    def join(self, a, b):
        return self.world.CreateDistanceJoint(bodyA=a, bodyB=b)

    def part(self, joint):
        self.world.DestroyJoint(joint)

    def destroy(self, body):
        self.world.DestroyBody(body)


@pytest.fixture(params=[Munk, Box])
def engine(request):
    return request.param()


def test_own_body_is_the_dynamic_bodies_jointed_to_it(engine):
    me, arm, hand = (engine.ball(x)[0] for x in (0, 2, 4))
    post = engine.ball(6, static=True)[0]
    wrist = engine.join(hand, arm)
    engine.join(me, arm)
    engine.join(me, post)
    lidar = suite(engine.world, me, LidarSensor(1, 10))
    assert lidar.reset() == pytest.approx(0.55)
    engine.part(wrist)
    assert lidar.step() == pytest.approx(0.35)


def test_tags_and_exclusions_are_read_at_every_step(engine):
    (me, _), (body, shape), _ = engine.ball(0), engine.ball(3), engine.ball(6)
    tags, exclude = {"a": [], "b": {}}, []
    rays = RayPerceptionSensor(["a", "b"], 10, rays_per_direction=0)
    rays = suite(engine.world, SimpleNamespace(body=me), rays, tags, exclude)
    assert rays.reset() == pytest.approx([0, 0, 0, 0.25])
    tags["a"].append(SimpleNamespace(body=body))
    assert rays.step() == pytest.approx([1, 0, 0, 0.25])
    tags["b"]["key"] = shape
    assert rays.step() == pytest.approx([0, 1, 0, 0.25])
    exclude.append(body)
    assert rays.step() == pytest.approx([0, 0, 0, 0.55])


@pytest.mark.parametrize(("make", "place"), [(lambda it: [it], 0), (lambda it: {"k": it}, "k")])
def test_an_item_that_is_replaced_in_its_list_loses_its_tag(engine, make, place):
    me, near, far = (engine.ball(x)[0] for x in (0, 3, 6))
    things, holder = make(near), SimpleNamespace(body=near)
    rays = RayPerceptionSensor(["a"], 10, rays_per_direction=0)
    rays = suite(engine.world, me, rays, {"a": things})
    assert rays.reset()[0] == 1
    for item, expected in ((far, 0), (near, 1), (holder, 1), (holder, 0), (near, 1)):
        things[place], holder.body = item, near if expected else far
        assert rays.step()[0] == expected


def test_bad_worlds_and_observers(engine):
    me = engine.ball(0)[0]
    with pytest.raises(TypeError, match=r"'env.me': expected a (b2)?Body.*found tuple"):
        suite(engine.world, (1, 2), LidarSensor(1, 10)).reset()
    with pytest.raises(TypeError, match=r"'env.world': expected a b2World, found int"):
        suite(3, me, LidarSensor(1, 10)).reset()
    lidar = suite(engine.world, me, LidarSensor(1, 10))
    lidar.reset()
    engine.destroy(me)
    with pytest.raises(ValueError, match="a body that is in the world"):
        lidar.step()


def test_pymunk_radius_changed_in_place_and_a_pose_that_blew_up():
    engine = Munk()
    (me, _), (body, shape) = engine.ball(0), engine.ball(5)
    lidar = suite(engine.world, me, LidarSensor(1, 10))
    assert lidar.reset() == pytest.approx(0.45)
    shape.unsafe_set_radius(2)
    assert lidar.step() == pytest.approx(0.3)
    body.position = (math.nan, 0)
    with pytest.raises(ValueError, match=r"'env.world'.*finite.*nan"):
        lidar.step()


@pytest.mark.parametrize(
    "make",
    [
        lambda x: Box2D.b2CircleShape(radius=1, pos=(x + 1, 0)),
        lambda x: Box2D.b2EdgeShape(vertices=[(x, -1), (x, 1)]),
        lambda x: Box2D.b2PolygonShape(vertices=[(x, -1), (x, 1), (9, 0)]),
        lambda x: Box2D.b2ChainShape(vertices_chain=[(9, 9), (x, 1), (x, -1)]),
    ],
)
def test_box2d_fixtures_that_are_swapped_or_switched_off(make, any_layout):
    engine = Box()
    body, me = engine.world.CreateStaticBody(), engine.ball(0)[0]
    fixture = body.CreateFixture(shape=make(3))
    lidar = suite(engine.world, me, LidarSensor(1, 10))
    assert lidar.reset() == pytest.approx(0.3)
    shape = make(7)
    body.DestroyFixture(fixture)
    body.CreateFixture(shape=shape)  # It takes the old one's address.
    assert lidar.step() == pytest.approx(0.7)
    other = engine.ball(5)[0]
    other.active = False
    assert lidar.step() == pytest.approx(0.7)
    body.active, other.active = False, True
    assert lidar.step() == pytest.approx(0.45)


def test_pymunk_bodies_that_fall_asleep():
    engine = Munk()
    engine.world.sleep_time_threshold = 1
    sleeper, me, _ = (engine.ball(x)[0] for x in (5, 0, -3))
    lidar = suite(engine.world, me, LidarSensor(2, 10))
    assert lidar.reset() == pytest.approx([0.45, 0.25])
    sleeper.sleep()
    assert lidar.step() == pytest.approx([0.45, 0.25])


def test_box2d_observer_without_fixtures_is_replaced(any_layout):
    engine = Box()
    me, _ = engine.world.CreateStaticBody(), engine.ball(5)
    lidar = suite(engine.world, me, LidarSensor(1, 10))
    assert lidar.reset() == pytest.approx(0.45)
    lidar._suite.inputs.env.me = engine.world.CreateStaticBody(position=(2, 0))
    engine.destroy(me)
    assert lidar.step() == pytest.approx(0.25)
