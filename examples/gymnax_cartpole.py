"""Train on gymnax's CartPole, with the sensors inside ``jax.lax.scan``.

The agent gets no velocities, and its positions come late and with noise. A stack makes up for that.
"""

try:
    import gymnax
    import jax
    import jax.numpy as jnp
    import optax
    from gymnax.environments.spaces import gymnax_space_to_gym_space
except ModuleNotFoundError as error:
    raise SystemExit(f"{error}. Run pip install gymnax") from None

from sensorgym.functional import Pipeline
from sensorgym.sensors import VectorSensor

ENVS, HORIZON, UPDATES, EPOCHS, DISCOUNT = 256, 64, 80, 8, 0.98

env, params = gymnax.make("CartPole-v1")
reset, step = jax.vmap(env.reset), jax.vmap(env.step)
space = gymnax_space_to_gym_space(env.observation_space(params))
positions = VectorSensor(indices=[0, 2], labels=["cart", "pole"])
sensors = positions.noise(0.001).delay(1).normalize().stack(4, padding="repeat")
optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(5e-3))


def make_network(key, inputs, outputs):
    keys, sizes = jax.random.split(key, 3), [(inputs, 32), (32, 32), (32, outputs)]
    layers = zip(keys, sizes, (1.4, 1.4, 0.01), strict=True)
    return [(jax.nn.initializers.orthogonal(g)(k, s), jnp.zeros(s[1])) for k, s, g in layers]


def apply(network, x):
    for weights, bias in network[:-1]:
        x = jnp.tanh(x @ weights + bias)
    return x @ network[-1][0] + network[-1][1]


def begin(pipeline, key):
    """The states of the envs and of the sensors, and the first readings."""
    env_key, sensor_key = jax.random.split(key)
    obs, env_state = reset(jax.random.split(env_key, ENVS))
    return env_state, *pipeline.step(pipeline.init(obs, seed=sensor_key), obs, began=True)


def rollout(pipeline, actor, carry, key, steps):
    """Play some steps. gymnax resets a finished env at once, so its obs is a first one."""

    def one_step(carry, key):
        (env_state, state, reading), (action_key, env_key) = carry, jax.random.split(key)
        action = jax.random.categorical(action_key, apply(actor, reading))
        obs, env_state, _, fell, timed_out, _ = step(
            jax.random.split(env_key, ENVS), env_state, action
        )
        state, next_reading = pipeline.step(state, obs, began=fell | timed_out)
        return (env_state, state, next_reading), (reading, action, fell, fell | timed_out)

    return jax.lax.scan(one_step, carry, jax.random.split(key, steps))


def chances(actor, readings, actions):
    return jnp.take_along_axis(jax.nn.softmax(apply(actor, readings)), actions[..., None], -1)[
        ..., 0
    ]


def improve(networks, optimizer_state, readings, actions, fell, done, last_reading):
    """PPO. The only reward is -1 for a fall."""
    values = apply(networks[1], jnp.concatenate([readings, last_reading[None]]))[..., 0]
    errors = jnp.where(
        done, jnp.where(fell, -1 - values[:-1], 0), DISCOUNT * values[1:] - values[:-1]
    )

    def add_later(later, now):
        advantage = now[0] + DISCOUNT * 0.95 * later * ~now[1]
        return advantage, advantage

    advantages = jax.lax.scan(add_later, jnp.zeros(ENVS), (errors, done), reverse=True)[1]
    returns, before = advantages + values[:-1], chances(networks[0], readings, actions)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def loss(networks):
        ratio = chances(networks[0], readings, actions) / before
        gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 0.8, 1.2) * advantages)
        return ((apply(networks[1], readings)[..., 0] - returns) ** 2 - gain).mean()

    def epoch(_, carry):
        updates, optimizer_state = optimizer.update(jax.grad(loss)(carry[0]), carry[1])
        return optax.apply_updates(carry[0], updates), optimizer_state

    return jax.lax.fori_loop(0, EPOCHS, epoch, (networks, optimizer_state))


def train(pipeline, key):
    """The whole training, as one function for ``jax.jit``. It gives the actor and the state."""
    size, keys = pipeline.observation_space.shape[0], jax.random.split(key, 4)
    networks = make_network(keys[0], size, 2), make_network(keys[1], size, 1)

    def update(carry, key):
        networks, optimizer_state, playing = carry
        playing, seen = rollout(pipeline, networks[0], playing, key, HORIZON)
        return (*improve(networks, optimizer_state, *seen, playing[2]), playing), None

    carry = networks, optimizer.init(networks), begin(pipeline, keys[2])
    (networks, _, playing), _ = jax.lax.scan(update, carry, jax.random.split(keys[3], UPDATES))
    return networks[0], playing[1]


def main():
    pipeline = Pipeline(sensors, space, learn_statistics=True)
    print(pipeline.describe())
    actor, state = jax.jit(lambda key: train(pipeline, key))(jax.random.key(0))
    pipeline.statistics(state).save("statistics.json")

    frozen, keys = (
        Pipeline(sensors, space, statistics="statistics.json"),
        jax.random.split(jax.random.key(1)),
    )
    done = rollout(frozen, actor, begin(frozen, keys[0]), keys[1], 500)[1][3]
    print(f"The pole stays up for {done.argmax(0).mean() + 1:.0f} of 500 steps.")


if __name__ == "__main__":
    main()
