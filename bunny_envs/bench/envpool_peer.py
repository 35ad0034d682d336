"""Plays EnvPool's Leduc for `peers.envpool`, in an environment that need not have bunny-envs.

It prints the observation's size, and then for each line of input the decisions that it played.
"""

import importlib
import sys

import numpy as np

STEPS = 10  # for each line, so that the pipe costs nothing to speak of


def main(games: int) -> None:
    # With a second batch in flight, its worker never spins while Python chooses.
    pool = importlib.import_module("envpool").make_gymnasium(
        "LeducHoldem-v1", num_envs=2 * games, batch_size=games, num_threads=1, seed=0
    )
    pool.async_reset()
    random = np.random.default_rng(0).random
    print(pool.observation_space.shape[-1], flush=True)
    for _ in sys.stdin:
        decisions = 0
        for _ in range(STEPS):
            info = pool.recv()[-1]
            masks = info["legal_action_mask"]
            pool.send((masks + random(masks.shape, np.float32)).argmax(axis=1), info["env_id"])
            # A reset takes a step of its own, which is no decision.
            decisions += int(np.count_nonzero(info["elapsed_step"]))
        print(decisions, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
