"""A sensible Badass Bunnies player: press on while it is cheap, and buy the dearest cards."""

from bunny_envs.engine import Moves, Rng, kernel, random_below, random_move
from bunny_envs.engine.ledger import remembered
from bunny_envs.games.badass_bunnies.memory import bust_risk
from bunny_envs.games.badass_bunnies.rules import can_buy
from bunny_envs.games.badass_bunnies.state import Action, Kind, Phase, Setup, State

SHOPPING_LIST = (Kind.GUN, Kind.IN_LOVE, Kind.SCOUT, Kind.HUNGRY, Kind.CARROT)
CARROTS_WORTH_KEEPING = 3
BUNNIES_WITHIN_REACH = 2  # of the target
BEARABLE_RISK = 0.13


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    if state.phase == Phase.REVEALING:
        return Action.REVEAL if goes_on(state, setup) else Action.STOP
    if state.phase == Phase.BUYING:
        has_scout = remembered(state.fewest, state.mover, state.mover, Kind.SCOUT) > 0
        for card in SHOPPING_LIST:
            if can_buy(state, card) and not (card == Kind.SCOUT and has_scout):
                return Action.BUY + card
        return Action.STOP_BUYING
    if state.phase == Phase.STEALING:  # the first move listed declines
        return moves.codes[1 + random_below(rng, moves.count - 1)]
    return random_move(moves, rng)


@kernel
def goes_on(state: State, setup: Setup) -> bool:
    turn = state.turn
    risk = bust_risk(state, state.mover)
    if risk == 0:
        return True
    leads = turn.bunnies >= max(setup.target, state.best)
    if leads or state.best > 0:  # the last round, when only this turn's count can be lost
        return not (leads and setup.bust_scores_zero)
    return risk < 1 and (
        turn.carrots < CARROTS_WORTH_KEEPING
        or turn.bunnies >= setup.target - BUNNIES_WITHIN_REACH
        or risk < BEARABLE_RISK
    )
