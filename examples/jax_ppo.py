"""PPO in JAX, with the vector env behind `io_callback`: python jax_ppo.py [STEPS]

A whole update is one jitted function: the rollout, GAE and Adam. The env stays on the host.
"""

import sys

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

from garbage_env import arena

ENVS, HORIZON, MINIBATCH, EPOCHS = 512, 32, 2048, 2  # MINIBATCH must divide ENVS * HORIZON.
GAMMA, LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.9, 0.7, 0.2, 0.01, 2e-3

# Keep the default copy=True: on a CPU, JAX may use a NumPy array's memory without copying it.
envs = gym.make_vec(
    "garbage_env:Garbage-v0",
    ENVS,
    skip_forced=True,
    reward="round",
    autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,
)
INPUTS, ACTIONS = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
STEP_SHAPES = (
    jax.ShapeDtypeStruct((ENVS, INPUTS), jnp.float32),
    jax.ShapeDtypeStruct((ENVS, ACTIONS), jnp.int8),
    jax.ShapeDtypeStruct((ENVS,), jnp.float32),
    jax.ShapeDtypeStruct((ENVS,), jnp.bool_),
)


def host_step(actions: jax.Array) -> tuple:
    observations, rewards, terminated, truncated, infos = envs.step(np.asarray(actions))
    assert not truncated.any(), "GAE here does not bootstrap at a time limit"
    return observations, infos["action_mask"], rewards.astype(np.float32), terminated


def env_step(actions: jax.Array) -> tuple:
    """The env has state, so the calls must keep their order."""
    return io_callback(host_step, STEP_SHAPES, actions, ordered=True)


def network(params: tuple, observations: jax.Array, masks: jax.Array) -> tuple:
    """Each action's log-probability, and the value."""
    hidden_weight, hidden_bias, weight, bias = params
    outputs = jnp.tanh(observations @ hidden_weight + hidden_bias) @ weight + bias
    return jax.nn.log_softmax(jnp.where(masks, outputs[:, 1:], -1e8)), outputs[:, 0]


def chosen(log_probs: jax.Array, actions: jax.Array) -> jax.Array:
    return jnp.take_along_axis(log_probs, actions[:, None], axis=1)[:, 0]


def collect(params: tuple, now: tuple, key: jax.Array) -> tuple:
    """Where the envs stand after one rollout, and its samples with their advantages."""

    def act(now: tuple, key: jax.Array) -> tuple:
        log_probs, values = network(params, *now)
        actions = jax.random.categorical(key, log_probs)
        observations, masks, rewards, terminated = env_step(actions)
        sample = *now, actions, chosen(log_probs, actions)
        return (observations, masks), (sample, (values, rewards, terminated))

    def gae(later: tuple, step: tuple) -> tuple:
        (next_value, advantage), (value, reward, terminated) = later, step
        advantage = reward + GAMMA * ~terminated * (next_value + LAMBDA * advantage) - value
        return (value, advantage), (advantage, advantage + value)

    now, (samples, steps) = jax.lax.scan(act, now, jax.random.split(key, HORIZON))
    last = network(params, *now)[1], jnp.zeros(ENVS)
    _, targets = jax.lax.scan(gae, last, steps, reverse=True)
    return now, [column.reshape(-1, *column.shape[2:]) for column in (*samples, *targets)]


def loss(params: tuple, minibatch: list) -> jax.Array:
    observations, masks, actions, old, advantages, returns = minibatch
    log_probs, values = network(params, observations, masks)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(chosen(log_probs, actions) - old)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    return (0.5 * (values - returns) ** 2 - gain - ENTROPY * entropy).mean()


def adam(state: tuple, gradients: tuple) -> tuple:
    params, mean, square, count = state
    mean = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, mean, gradients)
    square = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * new**2, square, gradients)
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.999 ** (count + 1)) / (1 - 0.9 ** (count + 1))
    params = jax.tree.map(lambda p, m, s: p - rate * m / (jnp.sqrt(s) + 1e-8), params, mean, square)
    return params, mean, square, count + 1


@jax.jit
def update(state: tuple, now: tuple, key: jax.Array) -> tuple:
    def learn(state: tuple, rows: jax.Array) -> tuple:
        return adam(state, jax.grad(loss)(state[0], [column[rows] for column in rollout])), None

    rollout_key, shuffle_key = jax.random.split(key)
    now, rollout = collect(state[0], now, rollout_key)
    rows = jnp.tile(jnp.arange(ENVS * HORIZON), (EPOCHS, 1))
    rows = jax.random.permutation(shuffle_key, rows, axis=1, independent=True)
    return jax.lax.scan(learn, state, rows.reshape(-1, MINIBATCH))[0], now


def start(key: jax.Array) -> tuple:
    """The learner's first state, and the envs' first observations and masks."""
    hidden_weight = jax.random.normal(key, (INPUTS, 64)) / INPUTS**0.5
    params = hidden_weight, jnp.zeros(64), jnp.zeros((64, ACTIONS + 1)), jnp.zeros(ACTIONS + 1)
    zeros = jax.tree.map(jnp.zeros_like, params)
    observations, infos = envs.reset(seed=0)
    return (params, zeros, zeros, jnp.zeros(())), (observations, infos["action_mask"])


def main(steps: int) -> None:
    key = jax.random.key(0)
    state, now = start(key)
    for step in range(0, steps, ENVS * HORIZON):
        state, now = update(state, now, jax.random.fold_in(key, step))
    hidden_weight, hidden_bias, weight, bias = jax.device_get(state[0])

    def ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        # In NumPy, since JAX would compile again for each size of batch.
        outputs = np.tanh(observations @ hidden_weight + hidden_bias) @ weight + bias
        return np.where(masks, outputs[:, 1:], -np.inf).argmax(axis=1)

    print(arena.play([ppo, "random"], games=2000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500_000)
