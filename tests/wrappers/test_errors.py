"""An error in a step or a reset never leaves readings that look right and are not."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

from sensorgym import SensorWarning
from sensorgym.sensors import SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.support import FORMS, Counter
from tests.wrappers.test_parallel import Shifts


class Fuse:
    """Raises once, at the given call after it is set."""

    def __init__(self, error):
        self.error, self.left = error, 0

    def __call__(self, step=None):
        self.left -= 1
        if self.left == 0:
            raise self.error
        return 0


@pytest.fixture(params=[OSError, KeyboardInterrupt])
def fuse(request):
    return Fuse(request.param)


def guarded(env, fuse):
    """An env that may raise after it has stepped or reset."""
    for name in "step", "reset":
        method = getattr(env, name)
        setattr(env, name, lambda *a, method=method, **k: (method(*a, **k), fuse())[0])
    return env


def sensors(fuse):
    return [VectorSensor(fuse, size=1, name="fuse"), VectorSensor().stack(3)]


def blow(fuse, calls, method, *args, **kwargs):
    fuse.left = calls
    with pytest.raises(fuse.error):
        method(*args, **kwargs)


def refuses(method, *args, **kwargs):
    with pytest.raises(RuntimeError, match=r"call reset\(\).*an error cut"):
        method(*args, **kwargs)


@pytest.mark.parametrize(("in_reset", "calls"), [(True, 1), (True, 2), (False, 2)])
def test_one_env(fuse, calls, in_reset):
    inner = guarded(Counter(), fuse)
    env = SensorObservation(inner, sensors(fuse))
    env.reset(), env.step(0)
    blow(fuse, calls, env.reset if in_reset else lambda: env.step(0))
    count = inner.count
    refuses(env.step, 0), refuses(env.observation)
    assert inner.count == count
    env.reset()
    assert env.step(0)[0]["state"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", ["reset", "step"])
def test_a_suite(fuse, method):
    suite = SensorSuite(sensors(fuse), gym.spaces.Box(0, 200, (1,)))
    suite.reset([100])
    blow(fuse, 1, getattr(suite, method), [101])
    refuses(suite.step, [102]), refuses(suite.read)
    assert suite.reset([102])["state"].tolist() == [0, 0, 102]


@pytest.mark.parametrize(("inner_mode", "mode"), FORMS)
@pytest.mark.parametrize("call", ["step", "reset", "partial reset"])
def test_a_vector_env_at_every_point(fuse, inner_mode, mode, call):
    makers = [lambda n=n: guarded(Counter(n), fuse) for n in (3, 9)]
    inner = SyncVectorEnv(makers, autoreset_mode=inner_mode)
    env = vector.SensorObservation(inner, sensors(fuse), autoreset_mode=mode)
    first = {"reset_mask": np.array([True, False])}
    failing = {
        "step": lambda: env.step([0, 0]),
        "reset": env.reset,
        "partial reset": lambda: env.reset(options=first),
    }[call]
    env.reset(), env.step([0, 0])
    fuse.left = 0
    failing()
    points = -fuse.left
    assert points >= 2
    for calls in range(1, points + 1):
        env.reset()
        assert env.step([0, 0])[0]["state"].tolist() == [[0, 1, 2]] * 2
        blow(fuse, calls, failing)
        refuses(env.step, [0, 0]), refuses(env.reset, options=first), refuses(env.step, [0, 0])


def test_a_bad_mask_leaves_the_episode_running():
    env = vector.SensorObservation(SyncVectorEnv([Counter] * 2), VectorSensor().stack(2))
    env.reset()
    with pytest.raises(ValueError, match="2 booleans"):
        env.reset(options={"reset_mask": [True]})
    assert env.step([0, 0])[0].tolist() == [[1, 2]] * 2


@pytest.mark.parametrize(("in_reset", "calls"), [(True, 1), (True, 3), (False, 2), (False, 3)])
def test_a_team(fuse, in_reset, calls):
    own = {"early": sensors(fuse), "late": sensors(fuse)[::-1]}
    env = parallel.SensorObservation(guarded(Shifts(), fuse), own)
    env.reset(), env.step({})
    blow(fuse, calls, env.reset if in_reset else lambda: env.step({}))
    refuses(env.step, {})
    env.reset()
    assert env.step({})[0]["early"]["state"].tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("error")
def test_an_action_that_the_env_rejects_may_be_tried_again(fuse):
    def picky(env):
        step = env.step
        env.step = lambda action: (fuse(), step(action))[1]
        return env

    one = SensorObservation(picky(Counter()), VectorSensor().stack(3))
    team = parallel.SensorObservation(picky(Shifts()), VectorSensor().stack(3))
    one.reset(), team.reset()
    blow(fuse, 1, one.step, 0), blow(fuse, 1, team.step, {})
    with pytest.warns(SensorWarning, match=r"call reset\(\)") as caught:
        assert one.step(0)[0].tolist() == team.step({})[0]["early"].tolist() == [0, 1, 2]
    assert len(caught) == 2
    blow(fuse, 1, one.step, 0), blow(fuse, 1, team.step, {})
    one.reset(), team.reset(), one.step(0), team.step({})


def test_a_step_before_any_reset_raises_what_gymnasium_raises():
    with pytest.raises(gym.error.ResetNeeded, match=r"call reset\(\) before step\(\)$"):
        SensorObservation(gym.make("CartPole-v1"), VectorSensor()).step(0)
