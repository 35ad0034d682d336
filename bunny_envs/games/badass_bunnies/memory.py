"""What a seat can work out about the decks.

Its page of the ledger gives the fewest cards of each kind that each seat owns. The supply and the
size of every deck are public, so the rest is a set of *unplaced* cards, which fill as many *gaps*
in the decks. Until somebody steals, there are none.
"""

from bunny_envs.engine import kernel
from bunny_envs.engine.ledger import PUBLIC, note_shown, note_theft, remembered
from bunny_envs.games.badass_bunnies.state import KINDS, Cards, Kind, Phase, Setup, State


@kernel
def gaps(state: State, viewer: int, owner: int) -> int:
    """How many of an owner's cards the viewer cannot name."""
    count = state.seats[owner].deck.count + state.turn.row.count * (owner == state.mover)
    for card in range(KINDS):
        count -= remembered(state.ledger, viewer, owner, card)
    return count


@kernel
def unplaced(state: State, setup: Setup, viewer: int, card: int) -> int:
    """The copies of a card that are in some deck, the viewer cannot say which."""
    copies = setup.copies[card] - state.supply.of[card]
    for owner in range(state.players):
        copies -= remembered(state.ledger, viewer, owner, card)
    return copies


@kernel
def deduce(state: State, setup: Setup, viewer: int) -> None:
    """Place the cards for which only one deck has room."""
    loose = Cards.new()
    for card in range(KINDS):
        loose.of[card] = unplaced(state, setup, viewer, card)
        loose.count += loose.of[card]
    if loose.count == 0:
        return
    for owner in range(state.players):
        room_elsewhere = loose.count - gaps(state, viewer, owner)
        for card in range(KINDS):
            state.ledger[viewer + 1, owner, card] += max(loose.of[card] - room_elsewhere, 0)


@kernel
def learn(state: State, setup: Setup, viewer: int, card: int, copies: int) -> None:
    """The viewer (or everyone, for `PUBLIC`) saw that the mover owns at least these cards."""
    if remembered(state.ledger, viewer, state.mover, card) < copies:
        note_shown(state.ledger, viewer, state.mover, card, copies)
        for thinker in range(PUBLIC, state.players):
            if viewer in (PUBLIC, thinker):
                deduce(state, setup, thinker)


@kernel
def learn_of_theft(state: State, setup: Setup, victim: int, card: int) -> None:
    """The mover has taken a card that nobody else saw, not even the victim."""
    note_theft(state.ledger, state.mover, victim, card, victim_sees=False)
    for thinker in range(PUBLIC, state.players):
        deduce(state, setup, thinker)


@kernel
def is_scouting(state: State) -> bool:
    return state.phase == Phase.REVEALING and state.turn.row.of[Kind.SCOUT] > 0


@kernel
def sees_top_card(state: State, viewer: int) -> bool:
    return viewer == state.mover and is_scouting(state)


@kernel
def known_in_deck(state: State, viewer: int, owner: int, card: int) -> int:
    """The fewest copies that can still be face down in an owner's deck."""
    revealed = state.turn.row.of[card] * (owner == state.mover)
    return remembered(state.ledger, viewer, owner, card) - revealed


@kernel
def bust_risk(state: State, setup: Setup, viewer: int) -> float:
    """The chance that the next card busts, if any unplaced card may fill any gap."""
    if state.turn.live_foxes == 0 or state.turn.free_guns > 0:
        return 0.0
    if sees_top_card(state, viewer):
        return 1.0 if state.top_card == Kind.NASTY_FOX else 0.0
    foxes = float(known_in_deck(state, viewer, state.mover, Kind.NASTY_FOX))
    own_gaps = gaps(state, viewer, state.mover)
    if own_gaps > 0:
        all_gaps = 0
        for owner in range(state.players):
            all_gaps += gaps(state, viewer, owner)
        foxes += unplaced(state, setup, viewer, Kind.NASTY_FOX) * own_gaps / all_gaps
    return foxes / state.seats[state.mover].deck.count
