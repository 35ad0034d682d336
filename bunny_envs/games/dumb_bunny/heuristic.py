"""A sensible Dumb Bunny player: shed low cards, and keep the wild ones for need."""

from bunny_envs.engine import Moves, Rng, is_allowed, kernel, nonzero
from bunny_envs.games.dumb_bunny.rules import fits, play_code, playable_cards
from bunny_envs.games.dumb_bunny.state import RANKS, Action, Phase, Rank, Setup, State

WILD = (Rank.TEN, Rank.EIGHT, Rank.TWO)
WORST_FIRST = (*(rank for rank in Rank if rank not in WILD), *WILD)
BEST_FIRST = WORST_FIRST[::-1]


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    rank: int
    if state.phase != Phase.PLAYING:
        for rank in BEST_FIRST if state.phase == Phase.LAYING else WORST_FIRST:
            if is_allowed(moves, Action.TABLE + rank):
                return Action.TABLE + rank

    cards = playable_cards(state.seats[state.mover])
    for rank in nonzero(cards.of, state.to_beat, RANKS):
        if rank not in WILD:
            return play_code(rank, cards.of[rank])
    for rank in WILD:
        if cards.of[rank] > 0 and fits(state, setup, rank):
            return play_code(rank, 1)
    return Action.FLIP if cards.count == 0 else Action.PICK_UP
