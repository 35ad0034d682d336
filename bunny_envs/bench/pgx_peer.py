"""Plays one of Pgx's games for `peers.pgx`, in an environment that need not have bunny-envs.

It prints the observation's size, and then for each line of input the decisions that it played.
"""

import importlib
import sys
from typing import Any

STEPS = 50  # for each line, so that the pipe costs nothing to speak of


def main(game: str, games: int) -> None:
    jax, pgx, extras = map(importlib.import_module, ("jax", "pgx", "pgx.experimental"))
    env = pgx.make(game)
    step = jax.vmap(extras.auto_reset(env.step, env.init))

    def play(state: Any, key: Any) -> Any:
        choosing, dealing = jax.random.split(key)
        actions = extras.act_randomly(choosing, state.legal_action_mask)
        return step(state, actions, jax.random.split(dealing, games)), None

    scan = jax.jit(lambda state, key: jax.lax.scan(play, state, jax.random.split(key, STEPS))[0])
    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))
    print(state.observation[0].size, flush=True)
    for line, _ in enumerate(sys.stdin):
        state = jax.block_until_ready(scan(state, jax.random.fold_in(key, line)))
        print(STEPS * games, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
