"""Self-play PPO wholly inside `jit`, until it beats the heuristic: `python -m examples.jax_ppo`.

One network plays all seats. Each seat's decisions form a trajectory of their own, which ends with
that seat's payoff. It needs the `jax` extra.
"""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers

from bunny_envs.arena import duel
from bunny_envs.bridges import jax as bunny_jax
from examples.command import run

GAMES, HORIZON, MINIBATCH = 256, 128, 1024
UPDATES = 10  # in one compiled call, and so between two matches against the heuristic
HIDDEN = (128, 128)
LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.8, 0.2, 0.02, 2.0
start_adam, apply_adam, weights_of = optimizers.adam(2e-3)


def new_network(key, env):
    """The last layer gives a logit for each action, and then the value."""
    shapes = list(pairwise([*env.observation_shape, *HIDDEN, env.num_actions + 1]))
    gains = [2**0.5] * len(HIDDEN) + [0.01]
    return [
        (jax.nn.initializers.orthogonal(gain)(part, shape), jnp.zeros(shape[1]))
        for part, shape, gain in zip(jax.random.split(key, len(shapes)), shapes, gains, strict=True)
    ]


def forward(network, observations, masks):
    """The log probability of each action, and the mover's expected payoff."""
    *hidden, (weight, bias) = network
    features = observations
    for inner, shift in hidden:
        features = jax.nn.relu(features @ inner + shift)
    outputs = features @ weight + bias
    return jax.nn.log_softmax(jnp.where(masks, outputs[:, :-1], -1e9)), outputs[:, -1]


def advantages(movers, values, rewards, ended):
    """GAE for one row of games, along each seat's own decisions.

    It also says where that is known: a seat's last decision of a rollout has nothing after it.
    """

    def back(later, step):
        mover, value, payoffs, over = step
        # For each seat: its next value, its next advantage, and whether it has a next.
        at_end = payoffs, 0.0, True
        next_values, gains, known = map(jnp.where, [over] * 3, at_end, later)
        gain = (next_values[mover] - value + LAMBDA * gains[mover]) * known[mover]
        earlier = next_values.at[mover].set(value), gains.at[mover].set(gain)
        return (*earlier, known.at[mover].set(True)), (gain, known[mover])

    nothing = jnp.zeros(rewards.shape[-1])
    steps = movers, values, rewards, ended
    return jax.lax.scan(back, (nothing, nothing, nothing > 0), steps, reverse=True)[1]


def collect(env, network, state, key):
    """Play `HORIZON` decisions in every game. Returns the new state, and the samples."""

    def play(state, key):
        seen = state.observation, state.legal_action_mask
        log_probs, values = forward(network, *seen)
        actions = jax.random.categorical(key, log_probs)
        after = jax.vmap(env.step)(state, actions)
        choice = *seen, actions, log_probs[jnp.arange(GAMES), actions]
        return after, (choice, (state.current_player, values, after.rewards, after.terminated))

    state, (choices, outcomes) = jax.lax.scan(play, state, jax.random.split(key, HORIZON))
    gains, known = jax.vmap(advantages, in_axes=1, out_axes=1)(*outcomes)
    samples = *choices, gains, gains + outcomes[1], known
    return state, [part.reshape(-1, *part.shape[2:]) for part in samples]


def loss(network, observations, masks, actions, old_log_probs, gains, targets, known):
    log_probs, values = forward(network, observations, masks)
    ratios = jnp.exp(log_probs[jnp.arange(len(actions)), actions] - old_log_probs)
    gains = (gains - gains.mean(where=known)) / (gains.std(where=known) + 1e-8)
    clipped = jnp.minimum(ratios * gains, ratios.clip(1 - CLIP, 1 + CLIP) * gains)
    entropies = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    errors = (values - targets) ** 2
    return (VALUE_WEIGHT * errors - clipped - ENTROPY * entropies).mean(where=known)


def as_player(network, seed):
    """The network as a function that the arena can seat."""
    network, rng = jax.device_get(network), np.random.default_rng(seed)
    log_probs = jax.jit(lambda *seen: forward(network, *seen)[0])

    def play(observations, masks):
        rows = np.resize(
            np.arange(len(masks)), 256 * -(-len(masks) // 256)
        )  # few shapes to compile
        scores = np.asarray(log_probs(observations[rows], masks[rows]))[: len(masks)]
        return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)

    return play


def train(game, steps, seed, **options):
    """Train PPO by self-play in JAX, until it beats the heuristic or the steps are spent."""
    env = bunny_jax.make(game, auto_reset=True, **options)

    def update(carry, key):
        (count, adam), state = carry
        playing, shuffling = jax.random.split(key)
        state, samples = collect(env, weights_of(adam), state, playing)

        def learn(learner, rows):
            count, adam = learner
            gradients = jax.grad(loss)(weights_of(adam), *(part[rows] for part in samples))
            return (count + 1, apply_adam(count, optimizers.clip_grads(gradients, 1.0), adam)), None

        order = jax.random.permutation(shuffling, GAMES * HORIZON).reshape(-1, MINIBATCH)
        return (jax.lax.scan(learn, (count, adam), order)[0], state), None

    run_updates = jax.jit(
        lambda carry, key: jax.lax.scan(update, carry, jax.random.split(key, UPDATES))[0]
    )
    dealing, starting, key = jax.random.split(jax.random.key(seed), 3)
    learner = jnp.int32(0), start_adam(new_network(starting, env))
    state = jax.vmap(env.init)(jax.random.split(dealing, GAMES))
    stride = UPDATES * GAMES * HORIZON
    for done in range(stride, steps + stride, stride):
        learner, state = run_updates((learner, state), jax.random.fold_in(key, done))
        player = as_player(weights_of(learner[1]), seed)
        # These deals decide when to stop, so the final evaluation plays others.
        payoff = duel(env.variant, player, "heuristic", deals=500, seed=seed + done).payoff
        print(f"{done:,} steps, payoff against the heuristic {payoff:+.3f}", flush=True)
        if payoff.low > 0.05:
            break
    return player


if __name__ == "__main__":
    run(train, "dumb_bunny", steps=20_000_000)
