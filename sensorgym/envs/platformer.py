"""Platformer: run and jump to the flag. It shows a grid that marks every tag, on a tile map."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.kernels import helper, kernel
from sensorgym.sensors import GridSensor, VectorSensor
from sensorgym.viewer import Viewer

# A level is the first section, some of the middle ones in a random order, and the last one.
# A tile is a #, a coin an o, and an enemy an e.
SECTIONS = """
#         |          |          |   oo     |          |          |          |          |         #
#         |    ooo   |          |          |          |    oo    |          |          |         #
#         |          |    e  e  |   ##     |     o    |          |   o  o   |    e  e  |         #
#         |          |          |  ###     |          |          |          |          |         #
#         |          |    oo    | ####     |     e    |   ##     | #   e   #|     oo   |         #
##########|####   ###|##########|#####   ##|##########|#####   ##|##########|##########|##########
##########|####   ###|##########|#####   ##|##########|#####   ##|##########|##########|##########
"""
_LINES = [line.split("|") for line in SECTIONS.strip("\n").splitlines()[::-1]]
MAPS = np.array([[list(part) for part in line] for line in _LINES]).swapaxes(0, 1)  # y is up
COUNT, HEIGHT, WIDTH = MAPS.shape
MIDDLE = 5  # how many of the middle sections a level has
START, FLAG = (3.0, 2.5), WIDTH * (MIDDLE + 1) + 4.0

WAIT, RIGHT, LEFT, JUMP, JUMP_RIGHT, JUMP_LEFT = range(6)
RUN, LEAP, GRAVITY, FALL = 0.3, 0.68, 0.08, 0.9  # in tiles and steps; FALL is the top speed
PACE = 0.06  # an enemy's speed
PATROL = 2.0  # how far it walks to each side
BODY, HIT_BOX, COIN = (0.35, 0.5), (0.4, 0.3), 0.25  # half the sizes, and a coin's radius
PER_TILE, PER_COIN, AT_FLAG, DEATH = 0.1, 0.2, 1.0, -1.0  # the rewards
EARTH = (140, 104, 80)
TOUCH = 1e-6  # Boxes that overlap by less than this only touch.


def _places(mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The section of each such mark, and the centre of its cell within that section."""
    section, y, x = np.nonzero(np.isin(MAPS, mark))
    return section, np.column_stack([x, y]) + 0.5


ENEMY_SECTIONS, ENEMY_CELLS = _places("e")
COIN_SECTIONS, COIN_CELLS = _places("o")


class Worlds(NamedTuple):
    """The state of each world."""

    tiles: np.ndarray  # (world, y, x)
    player: np.ndarray  # its centre
    rise: np.ndarray  # its speed upward
    on_ground: np.ndarray
    enemies: np.ndarray  # the centres of their hit boxes
    posts: np.ndarray  # the x around which each enemy walks
    paces: np.ndarray  # each enemy's speed to the right, or 0 if it is not there
    coins: np.ndarray
    has_coin: np.ndarray


@helper
def _is_blocked(tiles: np.ndarray, x: float, y: float) -> bool:
    """Whether the player's box would overlap a tile. The level's ends reach up for ever."""
    if not 1 + BODY[0] - TOUCH <= x <= tiles.shape[1] - 1 - BODY[0] + TOUCH:
        return True
    for row in range(max(math.floor(y - BODY[1] + TOUCH), 0), math.ceil(y + BODY[1] - TOUCH)):
        for column in range(math.floor(x - BODY[0] + TOUCH), math.ceil(x + BODY[0] - TOUCH)):
            if row < len(tiles) and tiles[row, column]:
                return True
    return False


@helper
def _move_player(w: Worlds, i: int, action: int) -> None:
    """Move along x and then along y, each as far as the tiles allow."""
    x, y, way = w.player[i, 0], w.player[i, 1], (0, 1, -1)[action % 3]
    rise = LEAP if action >= JUMP and w.on_ground[i] else w.rise[i]
    x, rise = x + way * RUN, max(rise - GRAVITY, -FALL)
    if _is_blocked(w.tiles[i], x, y):
        x = math.floor(x + BODY[0]) - BODY[0] if way > 0 else math.ceil(x - BODY[0]) + BODY[0]
    y, w.on_ground[i] = y + rise, False
    if _is_blocked(w.tiles[i], x, y):
        y = math.floor(y + BODY[1]) - BODY[1] if rise > 0 else math.ceil(y - BODY[1]) + BODY[1]
        w.on_ground[i], rise = rise < 0, 0.0
    w.player[i, 0], w.player[i, 1], w.rise[i] = x, y, rise


@helper
def _meet_enemies(w: Worlds, i: int, y_before: float) -> bool:
    """Walk the enemies. One that the player lands on is gone. Returns whether one hits it."""
    is_hit = False
    for j in range(w.paces.shape[1]):
        w.enemies[i, j, 0] += w.paces[i, j]
        if (w.enemies[i, j, 0] - w.posts[i, j]) * np.sign(w.paces[i, j]) >= PATROL:
            w.paces[i, j] *= -1
        dx, dy = w.player[i, 0] - w.enemies[i, j, 0], w.player[i, 1] - w.enemies[i, j, 1]
        if w.paces[i, j] and abs(dx) < BODY[0] + HIT_BOX[0] and abs(dy) < BODY[1] + HIT_BOX[1]:
            if y_before - BODY[1] >= w.enemies[i, j, 1] + HIT_BOX[1]:
                w.paces[i, j], w.rise[i], w.on_ground[i] = 0.0, LEAP / 2, False
            else:
                is_hit = True
    return is_hit


@kernel
def _play(w: Worlds, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take one step. Return the rewards, and in which worlds the player has died."""
    rewards, died = np.zeros(len(actions)), np.zeros(len(actions), np.bool_)
    for i in range(len(actions)):
        x, y = w.player[i, 0], w.player[i, 1]
        _move_player(w, i, actions[i])
        died[i] = _meet_enemies(w, i, y) or w.player[i, 1] < 0
        rewards[i] = PER_TILE * (w.player[i, 0] - x) + DEATH * died[i]
        for j in range(w.has_coin.shape[1]):
            dx, dy = w.player[i, 0] - w.coins[i, j, 0], w.player[i, 1] - w.coins[i, j, 1]
            if w.has_coin[i, j] and abs(dx) < BODY[0] + COIN and abs(dy) < BODY[1] + COIN:
                w.has_coin[i, j] = False
                rewards[i] += PER_COIN
    return rewards, died


class Platformer(Task):
    """A level of tiles that scrolls sideways, with pits, coins, and enemies that walk or fly.

    Each tile to the right gives 0.1, a coin 0.2 and the flag 1. A pit or an enemy's hit box gives
    −1, unless the player lands on that enemy. The flag and a death end the episode. The actions are
    wait, right, left, and each of those with a jump. The env's own observation is the player's
    position. ``info`` has the ``coins`` taken, and ``success``.
    """

    default_sensors = (
        GridSensor(
            ["ground", "enemy", "coin"], 7, 9, 1, rotate=False, offset=(0, -2), encoding="multi_hot"
        ),
        VectorSensor(["env.on_ground", "env.rise"], low=[0, -1], high=1, name="body"),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("right",): RIGHT,
        ("left",): LEFT,
        ("up",): JUMP,
        ("right", "up"): JUMP_RIGHT,
        ("left", "up"): JUMP_LEFT,
    }
    fps = 20

    @property
    def on_ground(self) -> Any:
        """Whether the player stands on a tile, and so can jump."""
        return self.per_env(self._worlds.on_ground)

    @property
    def rise(self) -> Any:
        """The player's speed upward, in tiles a step."""
        return self.per_env(self._worlds.rise)

    def build(self, worlds: int) -> None:
        scene, enemies, coins = self.scene, len(ENEMY_CELLS), len(COIN_CELLS)
        self._sections = scene.group(
            scene.add_bitmap(cells == "#", tag="ground", color=EARTH) for cells in MAPS
        )
        scene.add_segment((FLAG, 2), (FLAG, 6), tag="flag", color=palette.GOOD)
        scene.add_polygon([(FLAG, 6), (FLAG, 5), (FLAG + 1.3, 5.5)], tag="flag", color=palette.GOOD)
        self._coins = scene.group(
            scene.add_circle((0, 0), COIN, tag="coin", color=palette.GOLD) for _ in range(coins)
        )
        self._enemies = scene.group(
            scene.add_box((0, 0), np.multiply(2, HIT_BOX), tag="enemy", color=palette.BAD)
            for _ in range(enemies)
        )
        self._player = scene.add_box(START, np.multiply(2, BODY), tag="player", color=palette.AGENT)
        scene.add_observer(self._player)
        self._worlds = Worlds(
            tiles=np.zeros((worlds, HEIGHT, WIDTH * (MIDDLE + 2)), bool),
            player=np.tile(START, (worlds, 1)),
            rise=np.zeros(worlds),
            on_ground=np.zeros(worlds, bool),
            enemies=np.zeros((worlds, enemies, 2)),
            posts=np.zeros((worlds, enemies)),
            paces=np.zeros((worlds, enemies)),
            coins=np.zeros((worlds, coins, 2)),
            has_coin=np.zeros((worlds, coins), bool),
        )
        self._coins_at_start = np.zeros(worlds, int)
        self.viewer = Viewer((-7, 0), (13, 10), 36, self.fps, follow="x")
        self.single_observation_space = spaces.Box(-1, 1, (2,))
        self.single_action_space = spaces.Discrete(6)

    def restart(self, rows: np.ndarray) -> None:
        w, first = self._worlds, np.zeros((len(rows), 1), int)
        middle = 1 + self.uniform(rows, shape=(COUNT - 2,)).argsort()[:, :MIDDLE]
        order = np.hstack([first, middle, first + COUNT - 1])
        w.tiles[rows] = (MAPS[order] == "#").swapaxes(1, 2).reshape(len(rows), HEIGHT, -1)
        is_there = order[:, None] == np.arange(COUNT)[:, None]  # (world, section, place)
        is_used, corners = is_there.any(axis=2), is_there.argmax(axis=2)[..., None] * (WIDTH, 0)
        sections = self._sections[rows]
        sections.position, sections.active = corners + np.divide((WIDTH, HEIGHT), 2), is_used
        w.coins[rows] = corners[:, COIN_SECTIONS] + COIN_CELLS
        w.has_coin[rows] = is_used[:, COIN_SECTIONS]
        self._coins[rows].position = w.coins[rows]
        self._coins_at_start[rows] = w.has_coin[rows].sum(axis=1)
        w.enemies[rows] = corners[:, ENEMY_SECTIONS] + ENEMY_CELLS - (0, 0.5 - HIT_BOX[1])
        w.posts[rows] = w.enemies[rows, :, 0]
        shifts, ways = self.uniform(rows, -1, 1, (2, len(ENEMY_CELLS))).swapaxes(0, 1)
        w.enemies[rows, :, 0] += PATROL * shifts
        w.paces[rows] = np.copysign(PACE, ways) * is_used[:, ENEMY_SECTIONS]
        w.player[rows], w.rise[rows], w.on_ground[rows] = START, 0, True
        w.player[rows, 0] += self.uniform(rows, -1, 1)
        self._place_shapes()

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards, died = _play(self._worlds, actions.astype(np.int64))
        self._place_shapes()
        return rewards + AT_FLAG * self._has_won(), died | self._has_won()

    def _place_shapes(self) -> None:
        w = self._worlds
        self._player.position, self._coins.active = w.player, w.has_coin
        self._enemies.position, self._enemies.active = w.enemies, w.paces != 0

    def _has_won(self) -> np.ndarray:
        return np.asarray(self._worlds.player[:, 0] >= FLAG)

    def observe(self) -> np.ndarray:
        scaled = self._worlds.player / (WIDTH * (MIDDLE + 2), 2 * HEIGHT)
        return np.asarray(np.clip(scaled, -1, 1), np.float32)

    def report(self) -> dict[str, np.ndarray]:
        coins = self._coins_at_start - self._worlds.has_coin.sum(axis=1)
        return {"coins": coins, "success": self._has_won()}

    def caption(self, world: int) -> str:
        return f"coins {self.report()['coins'][world]}"

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player: it runs right, and jumps at a wall, a pit or an enemy."""
        ground, enemy, _ = np.moveaxis(obs["grid"] > 0.5, -1, 0)  # The player is at [3, 2].
        if obs["body"][0] > 0.5:
            is_barred = ground[3, 3] or enemy[3, 3:5].any() or not ground[4:, 3].any()
            return JUMP_RIGHT if is_barred else RIGHT
        # While it falls, it stays over the ground rather than come down in a pit or by an enemy.
        is_risky = not ground[3:, 3:5].any(axis=0).all() or enemy[3:, 4:6].any()
        return WAIT if obs["body"][1] < 0 and is_risky and ground[4:, 2].any() else RIGHT


class PlatformerEnv(Platformer, TaskEnv):
    """Platformer as one env."""


class PlatformerVectorEnv(Platformer, TaskVectorEnv):
    """Platformer as a native vector env."""
