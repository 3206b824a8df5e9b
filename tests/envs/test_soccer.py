"""The rules of Soccer."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.envs import soccer
from sensorgym.files import save_sensors
from sensorgym.wrappers import vector

APART = [(-5, 3), (-5, -3), (5, -3), (5, 3)]


def batch(worlds, **options):
    env = vector.SensorObservation(gym.make_vec("sensorgym/Soccer-v0", 4 * worlds, **options))
    return env, env.unwrapped, env.reset(seed=0)[0]


def test_the_rays_name_what_they_hit_for_either_side():
    env, game, _ = batch(3)
    game.ball.position = (0, -4)
    game.players.position = [
        [(-2, 0), (2, 0), (2, 3), (-2, 3)],
        [(-2, 0), (-2, 3), (2, 0), (2, 3)],
        [(0, 1), (-3, 4), (0, -1), (3, -4)],
    ]
    game.players.angle = [(0, np.pi, np.pi, 0), (0, 0, np.pi, np.pi), (0, 0, 0, 0)]
    obs = env.step(np.zeros(12, int))[0]
    ahead = obs["rays"].reshape(12, soccer.RAYS, -1)[:, soccer.RAYS // 2]
    tags = [label.split(".")[-1] for label in env.specs["rays"].labels[:6]]
    seen = [tags[i] for i in ahead[:, :6].argmax(axis=1)]
    assert seen == ["mate"] * 4 + ["opponent"] * 4 + ["other_goal", "wall", "own_goal", "wall"]


def test_red_plays_the_same_game_as_blue_with_the_pitch_turned_round():
    env, game, _ = batch(2)
    swap = [2, 3, 0, 1]
    game.players[1].position = -game.players.position[0, swap]
    game.players[1].angle = game.players.angle[0, swap] + np.pi
    game.ball[1].position = -game.ball.position[0]
    actions, kicked = np.zeros(4, int), False
    for _ in range(25):
        obs, rewards, *_ = env.step(np.hstack([actions, actions[swap]]))
        for values in *obs.values(), rewards, game.observe().reshape(8, -1):
            np.testing.assert_allclose(values[4:], values[swap], atol=1e-5)
        actions = np.array([game.expert({k: v[i] for k, v in obs.items()}) for i in range(4)])
        kicked |= game.ball.velocity.any()
    assert kicked


@pytest.mark.parametrize("side", [1, -1])
def test_a_goal_ends_the_game_and_a_wall_turns_the_ball_back(side):
    env, game, _ = batch(2)
    game.players.position = APART
    game.ball.position, game.ball.velocity = [(side * 6.4, 1), (side * 6.4, 2.5)], (side * 0.5, 0)
    _, rewards, terminated, _, info = env.step(np.zeros(8, int))
    winners = side * np.array([1, 1, -1, -1])
    np.testing.assert_allclose(rewards, np.hstack([1.007 * winners, 0.007 * winners]))
    np.testing.assert_array_equal(info["team_reward"], rewards)
    assert info["result"].tolist() == [*winners, 0, 0, 0, 0]
    assert terminated.tolist() == [True] * 4 + [False] * 4
    np.testing.assert_allclose(game.ball.velocity[1], (-side * 0.44, 0))


def test_a_player_is_paid_alone_for_running_at_the_ball_and_kicks_it():
    env, game, _ = batch(1)
    game.players.position, game.players.angle = [(-1.3, 0), *APART[1:]], 0
    game.ball.position = (0, 0)
    rewards = env.step(np.array([soccer.FORWARD, 0, 0, 0]))[1]
    np.testing.assert_allclose(rewards, [0.02 * 0.2, 0, 0, 0])
    env.step(np.array([soccer.FORWARD, 0, 0, 0]))
    np.testing.assert_allclose(
        [game.ball.position[0], game.ball.velocity[0]], [(0.1, 0), (0.55, 0)]
    )


def test_experts_beat_random_players_on_either_side():
    env, game, obs = batch(8)
    env.action_space.seed(0)
    experts = np.tile([True, True, False, False, False, False, True, True], 4)
    results, playing = np.zeros(32), np.ones(32, bool)
    while playing.any():
        actions = env.action_space.sample()
        for row in np.flatnonzero(experts & playing):
            actions[row] = game.expert({name: values[row] for name, values in obs.items()})
        obs, _, terminated, truncated, info = env.step(actions)
        assert game.observe().reshape(32, 4) in game.observation_space
        results += playing * info["result"]
        playing &= ~(terminated | truncated)
    assert results[experts].mean() >= 0.75


def test_the_single_env_is_the_first_player_among_scripted_ones():
    env = gym.make("sensorgym/Soccer-v0")
    np.testing.assert_array_equal(env.reset(seed=0)[0], batch(1)[1].observe()[0, 0])
    before = env.unwrapped.players.position[0]
    for _ in range(8):
        env.step(soccer.WAIT)
    moved = (env.unwrapped.players.position[0] != before).any(axis=1)
    assert moved.tolist() == [False, True, True, True]


def test_its_own_modifier_is_saved_as_a_users_class(tmp_path):
    path, sensors = tmp_path / "sensors.toml", list(soccer.Pitch.default_sensors)
    save_sensors(path, sensors)
    assert 'type = "sensorgym.envs.soccer:TeamRelative"' in path.read_text()
