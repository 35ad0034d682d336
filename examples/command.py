"""The command line of the training examples: train, then play against the baselines."""

import argparse
from collections.abc import Callable
from typing import Any

from bunny_envs import BunnyError
from bunny_envs.arena import duel
from bunny_envs.games import make_variant


def run(train: Callable[..., Any], game: str, steps: int) -> None:
    """`train(game, steps, seed, **options)` returns anything that `make_agent` takes."""
    parser = argparse.ArgumentParser(description=train.__doc__)
    parser.add_argument("game", nargs="?", default=game, help=f"or module:attribute ({game})")
    parser.add_argument("--players", type=int, help="seats at the table")
    parser.add_argument("--steps", type=int, default=steps, help=f"decisions to play ({steps})")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.steps < 1 or not 0 <= given.seed < 2**32:
        parser.error("--steps must be at least 1, and --seed from 0 to 2**32 - 1")
    options = {} if given.players is None else {"num_players": given.players}
    try:
        variant = make_variant(given.game, **options)
    except BunnyError as error:
        parser.error(str(error))

    player = train(given.game, given.steps, given.seed, **options)
    for baseline in ("random", "heuristic"):
        mean, low, high = duel(variant, player, baseline, seed=given.seed).payoff
        print(f"Mean payoff against {baseline}: {mean:+.3f} ({low:+.3f} to {high:+.3f})")
