"""Soccer: two against two. It shows teams, and rays that let one policy play both sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv, TeamTask
from sensorgym.sensors import Batch, Modifier, NearestSensor, ObservationSpec, RayPerceptionSensor
from sensorgym.viewer import Viewer

WAIT, FORWARD, LEFT, RIGHT, BACK = range(5)
TEAMS = {"blue_0": "blue", "blue_1": "blue", "red_0": "red", "red_1": "red"}
SIDES = np.array([1, 1, -1, -1])  # the direction along x in which each player attacks
HALF, MOUTH = np.array([7.0, 4.5]), 2.0  # half the pitch's sides, and half a goal's width
PLAYER, BALL = 0.4, 0.5  # radii
STRIDE, TURN = 0.4, np.pi / 6  # a player's longest step, and its turn in one step
KICK = 0.55  # the ball's speed after a touch
ROLL = 0.88  # the fraction of its speed that the ball keeps at each step
PROGRESS = 0.07  # a team's reward for each unit that the ball moves toward the other goal
CHASE = 0.02  # a player's reward for each unit that it runs toward the ball
SIGHT, RAYS = 17, 17  # the length of the default rays, which cross the pitch, and their number
ANGLES = np.linspace(-np.pi, np.pi, 2 * RAYS + 1)[1::2]  # the rays' angles
# Each tag that the rays list, and what a blue player calls it.
TAGS = {
    "ball": "ball",
    "wall": "wall",
    "blue": "mate",
    "red": "opponent",
    "blue_goal": "own_goal",
    "red_goal": "other_goal",
}


@dataclass(frozen=True)
class TeamRelative(Modifier):
    """Turns the colours of `TAGS` into "ours" and "theirs", by swapping them for a red player."""

    def transform_spec(self, inner: ObservationSpec) -> ObservationSpec:
        parts = (label.rpartition(".") for label in inner.labels)
        return inner.replace(labels=[ray + dot + TAGS.get(tag, tag) for ray, dot, tag in parts])

    def transform(self, batch: Batch, values: np.ndarray, out: np.ndarray) -> None:
        out[:] = values
        rays, is_red = out.reshape(len(out), -1, len(TAGS) + 2), batch.read("info.side") < 0
        rays[is_red, :, 2:6] = rays[is_red][:, :, [3, 2, 5, 4]]


def length(vectors: np.ndarray) -> np.ndarray:
    """The length of each vector, as a last axis of size 1. It is at least 1e-9."""
    lengths: np.ndarray = np.maximum(np.hypot(vectors[..., :1], vectors[..., 1:]), 1e-9)
    return lengths


def steer(ball: complex, goal: complex) -> int:
    """The action that gets a player behind the ball, and pushes the ball toward the goal.

    Both points are relative to the player: the real part is ahead, and the imaginary part is left.
    """
    way = np.exp(1j * np.angle(goal - ball))
    me = -ball / way  # as seen from the ball, with the goal along +x
    if abs(me.imag) < -0.7 * me.real:
        aim = -0.6 + 0j
    else:
        aim = -1.3 + (1.2j * np.sign(me.imag) if me.real > -0.6 else 0)
    bearing = np.angle(ball + aim * way)
    return FORWARD if abs(bearing) < 0.6 * TURN else LEFT if bearing > 0 else RIGHT


class Pitch(Task):
    """The pitch and the rules, for all four players. `Soccer` and `SoccerEnv` say who plays."""

    default_sensors = (
        TeamRelative(
            RayPerceptionSensor(
                list(TAGS),
                SIGHT,
                rays_per_direction=RAYS // 2,
                max_degrees=180 - 180 / RAYS,
                order="right_to_left",
                radius=0.3,
            )
        ),
        NearestSensor(["ball"], 1, SIGHT, features=["velocity"], name="ball"),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("up",): FORWARD,
        ("down",): BACK,
        ("left",): LEFT,
        ("right",): RIGHT,
        ("left", "up"): LEFT,
        ("right", "up"): RIGHT,
    }
    fps = 12
    possible_agents: Sequence[Any] = (None,)  # The first players get an observer for each name.

    def build(self, worlds: int) -> None:
        scene, (x, y) = self.scene, HALF
        colors = {"blue": palette.AGENT, "red": palette.BAD}
        for side, team in (1, "blue"), (-1, "red"):
            end, goal = -side * x, f"{team}_goal"
            scene.add_box((end - side * 0.3, 0), (0.6, 2 * MOUTH), tag=goal, color=colors[team])
            scene.add_segment((-x, side * y), (x, side * y), tag="wall", color=palette.WALL)
            for up in 1, -1:
                scene.add_segment((end, up * MOUTH), (end, up * y), tag="wall", color=palette.WALL)
        self.ball = scene.add_circle((0, 0), BALL, tag="ball", color=palette.GOLD)
        bodies = [scene.add_circle((0, 0), PLAYER, tag=t, color=colors[t]) for t in TEAMS.values()]
        for name, body in zip(self.possible_agents, bodies, strict=False):
            scene.add_observer(body, agent=name)
        self.players = scene.group(bodies)
        self._speeds, self._team_rewards = np.zeros((2, worlds, len(TEAMS)))
        self._goals = np.zeros(worlds, np.int64)  # +1 when blue has scored, and −1 when red has
        self.viewer = Viewer(-HALF - 1, HALF + 1, 40, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (4,))
        self.single_action_space = spaces.Discrete(5)

    def restart(self, rows: np.ndarray) -> None:
        quarters = np.column_stack([-SIDES, [1, -1, -1, 1]])  # a quarter of the pitch for each
        self.players[rows].position = quarters * self.uniform(rows, (2, 0.5), HALF - 1, (4, 2))
        self.players[rows].angle = np.pi * (SIDES < 0) + self.uniform(rows, -1, 1, (4,))
        self.ball[rows].position = self.uniform(rows, (-1, -2), (1, 2), (2,))
        self.ball[rows].velocity = (0, 0)
        self._speeds[rows] = self._team_rewards[rows] = self._goals[rows] = 0

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, ball = self.players.position, self.ball.position
        self._move_players(actions)
        places = self.players.position
        self._move_ball(places)
        moved = self.ball.position[:, 0] - ball[:, 0]
        self._team_rewards = SIDES * (self._goals + PROGRESS * moved)[:, None]
        nearer = length(ball[:, None] - before) - length(ball[:, None] - places)
        return self._team_rewards + CHASE * nearer[..., 0], self._goals != 0

    def observe(self) -> np.ndarray:
        ball = np.broadcast_to(self.ball.position[:, None], self.players.position.shape)
        points = np.concatenate([self.players.position / HALF, ball / HALF], axis=2)
        return np.asarray(SIDES[:, None] * points, np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {
            "side": np.broadcast_to(SIDES, self._speeds.shape),
            "team_reward": self._team_rewards,
            "result": SIDES * self._goals[:, None],
        }

    def caption(self, world: int) -> str:
        return ("", "blue scores", "red scores")[int(self._goals[world])]

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player for either side, that finds the goal from where the rays end."""
        *_, own, other, _, fraction = obs["rays"].reshape(RAYS, -1).T
        ends = SIGHT * fraction * np.exp(1j * ANGLES)
        ball = SIGHT * complex(*obs["ball"][0, 1:3])
        if other.any():
            return steer(ball, ends[other > 0].mean())
        return steer(ball, ball - (ends[own > 0].mean() if own.any() else -ball))

    def _move_players(self, actions: np.ndarray) -> None:
        """Turn and move the players, and separate those that overlap."""
        players = self.players
        players.angle = angles = (
            players.angle + TURN * (actions == LEFT) - TURN * (actions == RIGHT)
        )
        self._speeds = 0.5 * (self._speeds + (actions == FORWARD) - 0.5 * (actions == BACK))
        ahead = np.stack([np.cos(angles), np.sin(angles)], axis=2)
        places = players.position + STRIDE * self._speeds[..., None] * ahead
        apart = places[:, :, None] - places[:, None]
        places += (apart * np.maximum(PLAYER / length(apart) - 0.5, 0)).sum(axis=2)
        players.position = np.clip(places, PLAYER - HALF, HALF - PLAYER)

    def _move_ball(self, players: np.ndarray) -> None:
        """Move the ball. Players that touch it kick it, it bounces off walls, and it may score."""
        velocity = ROLL * self.ball.velocity
        place = self.ball.position + velocity
        away = place[:, None] - players
        gaps = length(away)
        normals = away / gaps * (gaps < PLAYER + BALL)
        place += (normals * (PLAYER + BALL - gaps)).sum(axis=1)
        kick = normals.sum(axis=1)
        velocity = np.where(kick.any(axis=1, keepdims=True), KICK * kick / length(kick), velocity)
        beyond = np.sign(place) * (abs(place) > HALF - BALL)
        self._goals = (beyond[:, 0] * (abs(place[:, 1]) < MOUTH)).astype(np.int64)
        self.ball.position = np.clip(place, BALL - HALF, HALF - BALL)
        self.ball.velocity = np.where(beyond * velocity > 0, -velocity, velocity)


class Soccer(Pitch, TeamTask):
    """Blue against red. The first goal ends the game, and gives each winner +1 and each loser −1.

    A team also gets 0.07 for each unit that the ball moves toward the other goal, and a player
    0.02 for each unit that it runs toward the ball. The actions are wait, forward, turn left, turn
    right and back. The env's own observation is the position of the player and of the ball, turned
    so that the player attacks along +x. ``info`` has the player's ``side`` (+1 for blue), the
    ``team_reward``, which is part of the reward, and the ``result`` (+1 won, −1 lost).
    """

    possible_agents = tuple(TEAMS)
    teams = TEAMS


class SoccerVectorEnv(Soccer, TaskVectorEnv):
    """Soccer as a native vector env, with four rows in each world."""


class SoccerEnv(Pitch, TaskEnv):
    """Soccer as one env, for the first blue player. The other three follow a script."""

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ball, scripted = complex(*self.ball.position[0]), []
        for i in 1, 2, 3:
            me, turn = complex(*self.players.position[0, i]), np.exp(-1j * self.players.angle[0, i])
            scripted.append(steer((ball - me) * turn, (SIDES[i] * HALF[0] - me) * turn))
        rewards, terminated = super().advance(np.array([[actions[0], *scripted]]))
        return rewards[:, 0], terminated

    def observe(self) -> np.ndarray:
        return super().observe()[:, 0]

    def report(self) -> dict[str, np.ndarray]:
        return {key: values[:, 0] for key, values in super().report().items()}
