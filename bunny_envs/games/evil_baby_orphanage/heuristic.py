"""A sensible Time-Nanny: collect Mischief, mind the babies that cost it, and stop the leader.

Every legal move gets a score, and ties are broken at random. Passing scores zero.
"""

from bunny_envs.engine import NO_CARD, Moves, Rng, kernel, random_below, seat_after
from bunny_envs.games.evil_baby_orphanage.choices import (
    activity_effect,
    can_choose,
    place_of_copy,
    wants_toy,
)
from bunny_envs.games.evil_baby_orphanage.state import (
    KIND_BITS,
    Action,
    Effect,
    Face,
    Mark,
    Phase,
    Setup,
    State,
    Step,
    Type,
)
from bunny_envs.games.evil_baby_orphanage.zones import is_bad_toy, kind_at

BITER = Effect.BITER - Effect.BULLY  # as places in `symbols`
CREEPY = Effect.CREEPY - Effect.BULLY
POINT = 2  # the worth of one Mischief
UNSEEN_WORTH = 3  # of the Baby Deck's top card
USELESS = -1000
TIES = 16


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    best_code, best = moves.codes[0], 2 * USELESS * TIES
    for place in range(moves.count):
        code = moves.codes[place]
        value = score(state, setup, code) * TIES + random_below(rng, TIES)
        if value > best:
            best_code, best = code, value
    return best_code


@kernel
def trouble(baby: Face) -> int:
    """The symbols that cost their owner a baby."""
    return baby.symbols[BITER] + baby.symbols[CREEPY]


@kernel
def worth(baby: Face) -> int:
    """Its Mischief, less one for each Biter or Creepy symbol."""
    return POINT * (baby.mischief - trouble(baby))


@kernel
def is_winning(state: State, setup: Setup, seat: int) -> bool:
    return seat != state.mover and state.seats[seat].totals.mischief >= setup.target


@kernel
def score(state: State, setup: Setup, code: int) -> int:
    seat, task = state.mover, state.task
    if code == Action.PASS or code == Action.RIGHT_END:
        return 0
    if code == Action.LEFT_END:
        walking = seat == state.turn and state.step == Step.SUPERVISE
        baby = setup.faces[state.seats[seat].arriving & KIND_BITS]
        return 1 if walking or trouble(baby) > 0 else -1
    if code == Action.TOP_CARD:
        return UNSEEN_WORTH
    if code < Action.PLAY:
        return score_seat(state, setup, seat_after(state, seat, code - Action.SEAT))
    if code < Action.DISCARD:
        return 1 if wants_to_play(state, setup, code - Action.PLAY) else -1
    if code < Action.SPEND:
        held = setup.faces[code - Action.DISCARD]
        return 1 if held.effect == Effect.FLUSH_STREAM else -1 - held.good  # it never flushes
    if code < Action.CHOOSE:
        return 2 if wants_to_spend(state, setup, code - Action.SPEND) else -1
    if code >= Action.COPY:  # give away a baby that has yet to act
        card = state.lines[task.target].cards[place_of_copy(state, code - Action.COPY)]
        return 0 if card & Mark.RESOLVED else 1
    face = setup.faces[code - Action.CHOOSE]
    if state.phase == Phase.BABY:
        return score_baby(state, setup, task.effect, task.target, face)
    return -face.good if task.effect == Effect.DISCARD_TOY else int(face.good)


@kernel
def score_seat(state: State, setup: Setup, seat: int) -> int:
    task, totals = state.task, state.seats[seat].totals
    mischief = min(totals.mischief, -USELESS)
    if state.phase != Phase.SEAT:
        return -mischief  # gifts go to the poorest
    if task.effect == Effect.BULLY:
        return USELESS if seat == state.mover else mischief
    if wants_toy(task.effect):
        return totals.good_toys
    return best_baby(state, setup, task.effect, task.card, seat)


@kernel
def score_baby(state: State, setup: Setup, effect: int, holder: int, baby: Face) -> int:
    """What it gains to choose this card of the holder's; more than zero if it is worth doing."""
    if effect == Effect.ADOPT or effect == Effect.SWAP_WITH_STREAM:
        return worth(baby)
    if effect == Effect.BAD:
        can_bite = baby.symbols[BITER] > 0 and state.lines[holder].count > 1
        costs_a_baby = can_bite or baby.symbols[CREEPY] > 0
        return baby.mischief + 1 if costs_a_baby and is_winning(state, setup, holder) else USELESS
    if effect == Effect.BURY_BABY:
        return baby.mischief if is_winning(state, setup, holder) else USELESS
    if holder == state.mover:
        return -POINT * baby.mischief  # the smallest is given away
    return POINT * baby.mischief + is_winning(state, setup, holder)


@kernel
def best_baby(state: State, setup: Setup, effect: int, source: int, holder: int) -> int:
    line = state.lines[holder]
    best = USELESS
    for place in range(line.count):
        if can_choose(setup, effect, source, line.cards[place]):
            baby = setup.faces[kind_at(line, place)]
            best = max(best, score_baby(state, setup, effect, holder, baby))
    return best


@kernel
def gains(state: State, setup: Setup, effect: int, source: int) -> bool:
    """Whether an effect that chooses another player's baby has one worth choosing."""
    best = USELESS
    for step in range(1, state.players):
        best = max(
            best, best_baby(state, setup, effect, source, seat_after(state, state.mover, step))
        )
    if effect == Effect.SWAP_BABIES:
        return best + best_baby(state, setup, effect, source, state.mover) >= POINT
    return best > 0


@kernel
def good_toys_short(state: State, setup: Setup) -> int:
    """How many more of the mover's babies need supervising than it has Good Toys in play."""
    line, totals = state.lines[state.mover], state.seats[state.mover].totals
    needy = 0
    for place in range(int(totals.supervises_leftmost), line.count):
        needy += trouble(setup.faces[kind_at(line, place)]) > 0
    return 0 if state.all_supervised else needy - totals.good_toys


@kernel
def wants_to_play(state: State, setup: Setup, card: int) -> bool:
    seat, face = state.mover, setup.faces[card]
    line, totals = state.lines[seat], state.seats[seat].totals
    if face.type == Type.CLOCK_HAT:
        if face.effect == Effect.SUPERVISE_ANY:
            return state.owner == seat and trouble(setup.faces[state.acting]) > 0
        return state.task.target == seat
    if face.good and good_toys_short(state, setup) > 0:
        return True
    if is_bad_toy(totals, face):
        return gains(state, setup, Effect.BAD, NO_CARD)
    if face.effect == Effect.SUPERVISE_ALL:
        return good_toys_short(state, setup) > 0
    if face.effect == Effect.SUPERVISE_LEFTMOST:
        needed = line.count > 0 and trouble(setup.faces[kind_at(line, 0)]) > 0
        return needed and not totals.supervises_leftmost
    if face.effect == Effect.HAND_SIZE:
        return face.amount > totals.hand_size
    if face.effect == Effect.TAKE_TOY:
        to_be_had = 0
        for step in range(1, state.players):
            to_be_had += state.seats[seat_after(state, seat, step)].totals.good_toys
        return to_be_had > 0 and good_toys_short(state, setup) > 0
    if face.effect == Effect.GOOD or face.effect == Effect.FLUSH_STREAM:
        return False
    return gains(state, setup, face.effect, card)


@kernel
def wants_to_spend(state: State, setup: Setup, toy: int) -> bool:
    if state.phase == Phase.GOOD_TOY:
        return trouble(setup.faces[state.acting]) > 0
    effect = activity_effect(state.seats[state.mover], setup, toy)
    return effect == Effect.ADOPT_AGAIN or gains(state, setup, effect, toy)
