"""Random legal play through our public interfaces."""

from collections.abc import Callable
from itertools import count
from random import Random
from typing import Any

from bunny_envs.agents import SearchAgent, make_agent
from bunny_envs.bench.meter import Contender
from bunny_envs.bench.pgx_peer import STEPS
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.factories import make, make_vec
from bunny_envs.runtime.state.variant import Variant

BATCH = 1024
_POSITIONS, _STRIDE = 16, 37


def batch(variant: Variant, games: int = BATCH, threads: int = 1) -> Contender:
    vec = make_vec(variant, games, threads=threads, copy=False)
    vec.reset(seed=0)
    agent = make_agent("random", vec, seed=0)

    def work() -> int:
        vec.step(agent.act_batch(vec))
        return games

    return Contender(work, variant.observation_size)


def in_jax(variant: Variant, games: int = BATCH) -> Contender:
    """The JAX bridge, with the choice, the step and the reset inside one `lax.scan`."""
    import jax

    from bunny_envs.bridges.jax import Env, act_randomly

    env = Env(variant, auto_reset=True)

    def step(state: Any, key: Any) -> tuple[Any, None]:
        return jax.vmap(env.step)(state, act_randomly(key, state.legal_action_mask)), None

    def play(state: Any, call: int) -> Any:
        return jax.lax.scan(step, state, jax.random.split(jax.random.key(call), STEPS))[0]

    compiled, calls = jax.jit(play, donate_argnums=0), count(1)
    state = jax.vmap(env.init)(jax.random.split(jax.random.key(0), games))

    def work() -> int:
        nonlocal state
        state = jax.block_until_ready(compiled(state, next(calls)))  # type: ignore[no-untyped-call]
        return STEPS * games

    return Contender(work, variant.observation_size)


def searches(variant: Variant, simulations: int) -> tuple[Contender, Contender]:
    """Search on positions from heuristic play, counted in simulations and in playout decisions."""
    vec = make_vec(variant, 8)
    vec.reset(seed=0)
    agent, heuristic = SearchAgent(variant, 0, simulations, 1), make_agent("heuristic", vec, 0)

    def count_simulations() -> int:
        for _ in range(_STRIDE):  # on to unrelated positions
            vec.step(heuristic.act_batch(vec))
        agent.act_batch(vec)
        return vec.num_envs * simulations

    def count_decisions() -> int:
        before = agent.simulated_steps
        count_simulations()
        return agent.simulated_steps - before

    return Contender(count_simulations), Contender(count_decisions)


def aec(variant: Variant) -> Contender:
    return Contender(aec_games(make(variant)), variant.observation_size)


def copies(variant: Variant, way: Callable[[CardEnv], object]) -> Contender:
    """One way to copy an AEC environment, at positions from all through random games."""
    positions = [make(variant) for _ in range(_POSITIONS)]
    agent = make_agent("random", positions[0], seed=0)
    for seed, env in enumerate(positions):
        env.reset(seed=seed)
        for _ in range(seed * _STRIDE):
            env.step(agent.act(env))
            if env.states.over[0]:
                env.reset()
    return Contender(lambda: sum(way(position) is not None for position in positions))


def aec_games(env: Any) -> Any:
    """PettingZoo's usual loop. It drives PettingZoo's own game too."""
    random = Random(0).random
    env.reset(seed=0)

    def work() -> int:
        decisions = 0
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = observation["action_mask"].nonzero()[0]
                env.step(legal.item(int(random() * len(legal))))
                decisions += 1
        return decisions

    return work
