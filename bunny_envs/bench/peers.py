"""Random legal play in other libraries, in the usual way and in the fastest that we found.

A peer is credited with every decision of a player, forced ones too.
"""

import subprocess
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from bunny_envs.bench.meter import Contender
from bunny_envs.bench.ours import BATCH, aec_games
from bunny_envs.errors import InputError, import_extra

PLAYERS = 4


def open_spiel(reused_buffer: bool) -> Contender:
    """OpenSpiel's Crazy Eights. Chance is uniform, and the legal list stands in for a mask."""
    game = import_extra("pyspiel", "bench").load_game("crazy_eights", {"players": PLAYERS})
    observer = import_extra("open_spiel.python.observation", "bench").make_observation(game)
    observe = (
        observer.set_from if reused_buffer else type(game.new_initial_state()).observation_tensor
    )
    random = Random(0).random

    def work() -> int:
        state, decisions = game.new_initial_state(), 0
        while legal := state.legal_actions():
            if (player := state.current_player()) >= 0:
                observe(state, player)
                decisions += 1
            state.apply_action(legal[int(random() * len(legal))])
        return decisions

    return Contender(work, observer.tensor.size)


def open_spiel_search(simulations: int) -> Contender:
    """OpenSpiel's C++ ISMCTS with one random playout, on four-player Hearts. Counts simulations."""
    pyspiel = import_extra("pyspiel", "bench")
    game = pyspiel.load_game("hearts", {"pass_cards": False})
    bot = pyspiel.ISMCTSBot(
        0,
        pyspiel.RandomRolloutEvaluator(1, 0),
        2.0,
        simulations,
        -1,
        pyspiel.ISMCTSFinalPolicyType.MAX_VISIT_COUNT,
        False,
        False,
    )
    choose = Random(0).choice

    def work() -> int:
        state, searches = game.new_initial_state(), 0
        while legal := state.legal_actions():
            if state.is_chance_node() or len(legal) == 1:
                state.apply_action(choose(legal))
            else:
                state.apply_action(bot.step(state))
                searches += 1
        return searches * simulations

    return Contender(work)


def pettingzoo(wrapped: bool) -> Contender:
    """PettingZoo's Leduc Hold'em, which seats two."""
    import_extra("rlcard", "bench")
    with warnings.catch_warnings(action="ignore"):
        leduc = import_extra("pettingzoo.classic.rlcard_envs.leduc_holdem", "bench")
    env = leduc.env() if wrapped else leduc.raw_env()
    return Contender(aec_games(env), env.observation_space("player_0")["observation"].shape[0])


def rlcard() -> Contender:
    """RLCard's UNO. Its environment ignores the number of players, so the game is told directly."""
    env = import_extra("rlcard", "bench").make("uno", {"seed": 0})
    env.game.configure({"game_num_players": PLAYERS})
    random = Random(0).random

    def work() -> int:
        (state, _), decisions = env.reset(), 0
        while not env.is_over():
            legal = list(state["legal_actions"])
            state, _ = env.step(legal[int(random() * len(legal))])
            decisions += 1
        return decisions

    return Contender(work, int(np.prod(env.state_shape[0])))


def pgx(
    python: str, game: str = "leduc_holdem", games: int = BATCH
) -> AbstractContextManager[Contender]:
    """A batch of Pgx's games, in the interpreter `python`."""
    return _in_process(python, "Pgx", game, str(games))


def envpool(python: str) -> AbstractContextManager[Contender]:
    """A batch of EnvPool's Leduc, which is written in C++, in the interpreter `python`."""
    return _in_process(python, "EnvPool", str(BATCH))


@contextmanager
def _in_process(python: str, library: str, *arguments: str) -> Iterator[Contender]:
    """A library's script, which waits on a pipe between its turns."""
    package = library.lower()
    command = [python, "-P", str(Path(__file__).with_name(f"{package}_peer.py")), *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as started:
        process: Any = started

        def answer() -> int:
            if not (line := process.stdout.readline()):
                raise InputError(f"{python} could not run {library}. Install `{package}` there.")
            return int(line)

        def work() -> int:
            process.stdin.write(b"\n")
            process.stdin.flush()
            return answer()

        yield Contender(work, answer())
