"""Agents that share a copy of the world read as each would with a suite of its own."""

import copy
import gc
import pickle
from types import SimpleNamespace

import numpy as np
import pygame
import pymunk
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

from sensorgym import SensorWarning
from sensorgym.core.sensor_api import suites_of
from sensorgym.scene import Boxes, Circles, Polygons, PygameScene, PymunkScene, Sprites
from sensorgym.scene.adapters.pygame.layers import Layer
from sensorgym.sensors import (
    BodySensor,
    CameraSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    SensorSuite,
)
from sensorgym.wrappers import aec, parallel


class Crowd(ParallelEnv):
    """Units in two teams that jump about. At each step one dies, and now and then one joins."""

    metadata, render_mode = {"name": "crowd"}, None

    def __init__(self, count, changes=True):
        self.possible_agents, self.changes = [f"agent_{i}" for i in range(count)], changes
        self.side = 25 * count**0.5

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.rng, self.time = np.random.default_rng(seed), 0
        self.space, self.units, self.agents = pymunk.Space(), {}, []
        self.walls = [pygame.Rect(at, (9, 14)) for at in self.rng.uniform(0, self.side, (5, 2))]
        self.places = np.zeros((len(self.possible_agents), 2))
        for agent in self.possible_agents[2 * self.changes :]:
            self.join(agent)
        for a, b in zip(self.everyone[::4], self.everyone[1::4], strict=False):
            self.space.add(pymunk.PinJoint(a.body, b.body))
        self.move()
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    @property
    def everyone(self):
        return list(self.units.values())

    def join(self, agent):
        team, body = int(self.rng.integers(2)), pymunk.Body(1, 1)
        self.units[agent] = SimpleNamespace(rect=pygame.FRect(0, 0, 8, 6), team=team, body=body)
        self.space.add(body, pymunk.Circle(body, 4))
        self.agents = [it for it in self.possible_agents if it in self.units]

    def move(self):
        self.places[:] = self.rng.uniform(0, self.side, self.places.shape)
        for unit in self.everyone:
            unit.pos = unit.rect.center = unit.body.position = [*self.rng.uniform(0, self.side, 2)]
            unit.vel = unit.body.velocity = self.rng.normal(size=2).tolist()
            unit.angle = unit.body.angle = self.rng.uniform(0, 360)
        self.leader = self.everyone[-1]

    def step(self, actions):
        self.time += 1
        if self.changes and self.time in (2, 4):
            self.join(self.possible_agents[2 - self.time // 2])
        seen, dead = list(self.agents), None
        if self.changes and self.time % 2:
            dead = self.agents.pop(self.rng.integers(len(self.agents)))
            body = self.units.pop(dead).body
            self.space.remove(body, *body.shapes, *(body.constraints & set(self.space.constraints)))
        self.move()
        ended, zeros = {it: it == dead for it in seen}, dict.fromkeys(seen, 0)
        return zeros, zeros, ended, dict.fromkeys(seen, False), {it: {} for it in seen}


def scenes(me, index):
    """For each case, the adapter of the agent whose unit has this path."""
    unit = {"position": ".pos", "velocity": ".vel", "angle": ".angle"}
    everyone, heading = {"a": "env.everyone", "b": "env.walls"}, f"{me}.angle"
    walls = {"a": "env.walls", "b": Sprites("env.walls", static=True)}
    teams = {
        "a": Circles("env.everyone", 4, **unit, same=".team"),
        "b": Boxes("env.everyone", (8, 5), **unit, other=".team"),
    }
    wrapping = {"bounds": ((0, 0), ("env.side", "env.side")), "wrap": True}
    return {
        "sprites": PygameScene(me, everyone, heading),
        "Rects of sprites": PygameScene(f"{me}.rect", everyone),
        "wrapping": PygameScene(me, everyone, heading, **wrapping),
        "teams": PygameScene(me, teams),
        "declared": PygameScene(Circles(me, 4, **unit), teams),
        "untagged": PygameScene(me, walls, heading),
        "untagged and declared": PygameScene(
            Polygons(me, outline=[(5, 0), (-3, 3), (-3, -3)], **unit), walls
        ),
        "half of them tagged": PygameScene(
            Circles(me, 3, **unit),
            {"a": Circles("env.everyone", 4, **unit, where={".team": 0}), "b": "env.walls"},
        ),
        "one observer": PygameScene("env.leader", everyone),
        "an array": PygameScene(
            f"env.places.{index}", {"a": Circles("env.places", 3), "b": "env.walls"}
        ),
        "pymunk": PymunkScene("env.space", me, {"a": "env.everyone", "b": "env.leader"}),
    }


SHARED, TAGS = scenes("env.units.{agent}", "{index}"), ["a", "b"]


def sensors_for(case):
    moving = case in ("teams", "declared", "half of them tagged", "pymunk")
    features = ["relative_velocity"] * moving
    return [
        LidarSensor(16, 40, features=features),
        LidarSensor(16, 40, see_self=True, offset=(9, 0), name="outside"),
        LidarSensor(4, 40, see_self=True, name="inside"),
        NearestSensor(TAGS, 4, 60, occlusion=True, features=features),
        GridSensor(TAGS, 5, 5, 7, see_self=True, encoding="count"),
        CameraSensor(40, width=12, height=12, see_self=True),
        *([BodySensor(["velocity"])] * moving),
    ]


def alone(game, case, agent):
    scene = scenes(f"env.units.{agent}", game.possible_agents.index(agent))[case]
    return SensorSuite(sensors_for(case), env=game, scene=scene)


def assert_same(found, expected, agent):
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-6, err_msg=f"{agent} {name}")


@pytest.mark.parametrize("count", [9, 150])  # The larger has a broad phase.
@pytest.mark.parametrize("case", SHARED)
def test_each_agent_reads_as_it_would_alone(case, count):
    game = Crowd(count)
    env = parallel.SensorObservation(game, sensors_for(case), scene=SHARED[case])
    obs, dead = env.reset(seed=0)[0], {}
    for _ in range(6):
        for agent in game.agents[:: 1 + count // 12]:
            assert_same(obs[agent], alone(game, case, agent).reset(), agent)
        last, (obs, _, dead, _, _) = obs, env.step({})
        for agent in filter(dead.get, obs if case not in ("one observer", "an array") else ()):
            assert_same(obs[agent], last[agent], agent)


@pytest.mark.parametrize("case", ["sprites", "teams", "untagged and declared", "pymunk"])
def test_agents_in_turns(case):
    game = Crowd(5, changes=False)
    env = aec.SensorObservation(parallel_to_aec(game), sensors_for(case), scene=SHARED[case])
    env.reset(seed=0)
    for agent in env.agent_iter(16):
        assert_same(env.observe(agent), alone(game, case, agent).reset(), agent)
        env.step(0)


@pytest.mark.parametrize(
    ("case", "copies"), [("sprites", 1), ("untagged", 1), ("an array", 1), ("declared", 2)]
)
def test_a_crowd_keeps_one_copy_of_the_world_for_each_team(case, copies):
    env = parallel.SensorObservation(Crowd(40, False), LidarSensor(4, 40), scene=SHARED[case])
    env.reset(seed=0)
    env.step({})
    assert len(set(suites_of(env)[0].worlds.first.stores)) == copies


def test_the_dead_keep_no_old_things_alive():
    env = parallel.SensorObservation(Crowd(40), LidarSensor(4, 40), scene=SHARED["teams"])
    env.reset(seed=0)
    counts = []
    for steps in (6, 40):
        for _ in range(steps):
            env.step({})
        gc.collect()
        counts.append(sum(type(it) is Layer for it in gc.get_objects()))
    assert counts[1] <= counts[0]


@pytest.mark.parametrize("case", ["untagged", "untagged and declared", "teams"])
def test_the_view_from_above_shows_no_untagged_body_but_its_own(case):
    game = Crowd(6, changes=False)
    env = parallel.SensorObservation(game, sensors_for(case), scene=SHARED[case])
    env.reset(seed=0)
    for row, agent in enumerate(game.agents):
        (own := alone(game, case, agent)).reset()
        views = [suites_of(it)[0].worlds.first.top_view(i) for it, i in ((env, row), (own, 0))]
        shown = [
            [it.points for it in view.outlines(*np.outer([-1, 1], [999, 999]))] for view in views
        ]
        np.testing.assert_equal(*shown)
        np.testing.assert_equal(*(view.observers() for view in views))


def test_the_view_from_above_has_an_agent_where_it_died():
    game = Crowd(6)
    env = parallel.SensorObservation(game, LidarSensor(4, 40), scene=SHARED["sprites"])
    env.reset(seed=0)
    before = {agent: (unit.rect.center, unit.angle) for agent, unit in game.units.items()}
    dead = env.step({})[2]
    (agent,) = filter(dead.get, dead)
    view = suites_of(env)[0].worlds.first.top_view(game.possible_agents.index(agent))
    position, (cos, sin), _ = view.observers()[0]
    found = (*position, np.degrees(np.arctan2(-sin, cos)) % 360)
    np.testing.assert_allclose(found, (*before[agent][0], before[agent][1]), rtol=1e-6)


@pytest.mark.parametrize("case", ["teams", "untagged and declared"])
def test_a_copy_of_a_running_crowd_goes_on_alike(case):
    env = parallel.SensorObservation(Crowd(9), sensors_for(case), scene=SHARED[case])
    env.reset(seed=0)
    env.step({})
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    for _ in range(4):
        obs = env.step({})[0]
        for twin in twins:
            np.testing.assert_equal(twin.step({})[0], obs)


def test_a_copy_of_the_last_agent_of_a_large_crowd_is_found():
    class Shadowed(Crowd):
        @property
        def shadow(self):
            return self.leader.rect.copy()

    scene = PygameScene("env.units.{agent}", {"shadow": "env.shadow"})
    env = parallel.SensorObservation(Shadowed(200, False), LidarSensor(4, 40), scene=scene)
    with pytest.warns(SensorWarning, match="agent_199"):
        env.reset(seed=0)
    with pytest.raises(ValueError, match="agent_199.*wherever it goes"):
        [env.step({}) for _ in range(12)]


def test_a_shape_that_comes_to_sit_on_the_last_agent_of_a_large_crowd_warns():
    class Shadowed(Crowd):
        @property
        def shadow(self):
            return self.leader.rect.move(0 if self.time > 2 else 9999, 0)

    scene = PygameScene("env.units.{agent}", {"shadow": "env.shadow"})
    env = parallel.SensorObservation(Shadowed(300, False), LidarSensor(4, 40), scene=scene)
    env.reset(seed=0)
    with pytest.warns(SensorWarning, match="agent_299"):
        [env.step({}) for _ in range(6)]


class Flags(Crowd):
    """Each team has a flag. Those of team 0 and team 1 start 100 and 200 from the origin."""

    def reset(self, seed=None, options=None):
        self.flags = [SimpleNamespace(pos=(100 + 100 * team, 0), team=team) for team in (0, 1)]
        return super().reset(seed, options)

    def join(self, agent):
        super().join(agent)
        self.units[agent].team = 0

    def move(self):
        super().move()
        for unit in self.everyone:
            unit.pos = (0, 0)


def flag_seekers(game):
    flags = Circles("env.flags", 1, position=".pos", same=".team", static=True)
    scene = PygameScene(Circles("env.units.{agent}", 1, position=".pos"), {"flag": flags})
    return parallel.SensorObservation(game, NearestSensor(["flag"], 1, 1000), scene=scene)


def flags_seen(obs):
    return [round(1000 * np.hypot(*it[0, 1:3])) for it in obs.values()]


@pytest.mark.parametrize("turncoat", [0, 2])
def test_each_agent_keeps_its_static_things_when_one_changes_its_team(turncoat):
    class Teams(Flags):
        def join(self, agent):
            super().join(agent)
            self.units[agent].team = int(agent[-1]) % 2

    env = flag_seekers(game := Teams(4, changes=False))
    assert flags_seen(env.reset(seed=0)[0]) == [100, 200, 100, 200]
    game.units[f"agent_{turncoat}"].team = 1
    assert flags_seen(env.step({})[0]) == [100, 200, 100, 200]


@pytest.mark.parametrize("late", [0, 2])
def test_an_agent_that_joins_late_has_the_static_things_of_that_time(late):
    class Late(Flags):
        def join(self, agent):
            if self.time or agent != f"agent_{late}":
                super().join(agent)

        def step(self, actions):
            self.time, self.flags[0].pos = self.time + 1, (300, 0)
            if f"agent_{late}" not in self.units:
                self.join(f"agent_{late}")
            return super().step(actions)

    env = flag_seekers(Late(3, changes=False))
    assert flags_seen(env.reset(seed=0)[0]) == [100, 100]
    for _ in range(2):
        assert flags_seen(env.step({})[0]) == [300 if i == late else 100 for i in range(3)]


def test_observing_an_agent_off_its_turn_changes_no_other_view_from_above():
    game = Crowd(6, changes=False)
    scene = SHARED["untagged"]
    env = aec.SensorObservation(parallel_to_aec(game), LidarSensor(4, 40), scene=scene)
    env.reset(seed=0)
    env.step(0)
    world, everywhere = suites_of(env)[0].worlds.first, np.outer([-1, 1], [999, 999])
    before = [it[:3] for it in world.top_view(1).outlines(*everywhere)]
    for agent in game.agents[2:]:
        env.observe(agent)
        np.testing.assert_equal([it[:3] for it in world.top_view(1).outlines(*everywhere)], before)


def test_a_row_is_found_in_an_array_whose_columns_are_reversed():
    class Reversed(Crowd):
        @property
        def reversed(self):
            return self.places[:, ::-1]

        def move(self):
            self.places[:] = np.arange(len(self.places))[:, None] * 10

    scene = PygameScene("env.places.{index}", {"a": Circles("env.reversed", 1)})
    env = parallel.SensorObservation(Reversed(3, False), NearestSensor(["a"], 3, 99), scene=scene)
    assert [it[:, 0].sum() for it in env.reset(seed=0)[0].values()] == [2, 2, 2]
