"""A small game with partners and points: `bunny check examples.whist:GAME`."""

from typing import Annotated

from bunny_envs import engine
from bunny_envs.engine import Array, Axis, Fact, Grid, kernel, piles
from bunny_envs.engine.scene import card_faces

RULES = (
    "Four players hold four cards each, of two suits, and play a card each to a trick. Follow the "
    "suit that was led if you can. Its highest card takes the trick, and that player leads next. "
    "Partners sit opposite each other, and score their tricks less those of the other two."
)
SEATS, SUITS, RANKS, TRICKS = 4, 2, 8, 4
CARDS = SUITS * RANKS  # a card is suit * RANKS + rank, which is also the action that plays it
PLAYS, TAKES = range(2)


class State(engine.BaseState):
    hands: Annotated[Array[engine.Hand], SEATS]
    played: engine.Pile  # in order, so the trick is on top
    leader: int
    lacks: Annotated[Grid[bool], SEATS, SUITS]
    tricks: Annotated[Array[int], 2]  # of seats 0 and 2, then of seats 1 and 3


class Setup(engine.Record):
    pass


SEAT, CARD = Axis("players", SEATS), Axis("cards", CARDS, first_card=0)


class CardsView(engine.Record):
    hand: Annotated[Array[int], Fact("Your cards", 1, CARD)]
    trick: Annotated[Grid[int], Fact("Each seat's card in this trick", 1, SEAT, CARD)]


class View(CardsView):
    played: Annotated[Array[int], Fact("Cards played", 1, CARD, told=True)]
    lacks: Annotated[Grid[int], Fact("Suits not followed", 1, SEAT, Axis("suit", SUITS), told=True)]
    leader: Annotated[Array[int], Fact("Who leads, one-hot", 1, SEAT)]
    tricks: Annotated[Array[int], Fact("Your tricks, then theirs", TRICKS, Axis("teams", 2))]


@kernel
def deal(state: State, setup: Setup) -> None:
    for hand in state.hands:
        hand.count = TRICKS
    redraw(state, setup, engine.NOBODY)
    state.leader = state.mover = engine.random_below(state.rng, SEATS)


@kernel
def laid(state: State) -> int:
    """The number of cards in the unfinished trick."""
    return state.played.count % SEATS


@kernel
def best_place(state: State, cards: int) -> int:
    """Which of the last so many `cards` is winning their trick, from 0 for the lead."""
    first, best = state.played.count - cards, 0
    for place in range(1, cards):
        if beats(state.played.cards[first + place], state.played.cards[first + best]):
            best = place
    return best


@kernel
def beats(card: int, other: int) -> bool:
    return card // RANKS == other // RANKS and card > other


@kernel
def legal(state: State, setup: Setup, moves: engine.Moves) -> None:
    hand = state.hands[state.mover]
    if laid(state) > 0:
        lowest = piles.top(state.played, laid(state) - 1) // RANKS * RANKS
        engine.allow_held(moves, 0, hand, lowest, lowest + RANKS)
    if moves.count == 0:
        engine.allow_held(moves, 0, hand, 0, CARDS)


@kernel
def apply(state: State, setup: Setup, card: int) -> None:
    piles.remove(state.hands[state.mover], card)
    piles.put(state.played, card)
    engine.emit(state, PLAYS, seat=state.mover, card=card)
    led = piles.top(state.played, engine.steps_to(state, state.leader, state.mover)) // RANKS
    if card // RANKS != led:
        state.lacks[state.mover, led] = True
    if laid(state) == 0:
        state.leader = engine.seat_after(state, state.leader, best_place(state, SEATS))
        state.tricks[state.leader % 2] += 1
        engine.emit(state, TAKES, seat=state.leader)
    state.mover = engine.seat_after(state, state.leader, laid(state))
    state.over = state.played.count == CARDS


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    return state.tricks[seat % 2] - state.tricks[1 - seat % 2]


@kernel
def observe_cards(state: State, viewer: int, view: CardsView) -> None:
    for card in range(CARDS):
        view.hand[card] = state.hands[viewer].of[card]
    for place in range(laid(state)):
        seat = engine.seat_after(state, state.leader, place)
        card = piles.top(state.played, laid(state) - 1 - place)
        view.trick[engine.steps_to(state, viewer, seat), card] = 1


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    observe_cards(state, viewer, view)
    for place in range(state.played.count):
        view.played[state.played.cards[place]] = 1
    view.leader[engine.steps_to(state, viewer, state.leader)] = 1
    for step in range(SEATS):
        for suit in range(SUITS):
            view.lacks[step, suit] = state.lacks[engine.seat_after(state, viewer, step), suit]
    for team in range(2):
        view.tricks[team] = state.tricks[(viewer + team) % 2]


@kernel
def heuristic(state: State, setup: Setup, moves: engine.Moves, rng: engine.Rng) -> int:
    """Play low if your partner has the trick, or if you cannot take it. Otherwise play high."""
    low = high = moves.codes[0]
    for place in range(moves.count):
        card = moves.codes[place]
        low = card if card % RANKS < low % RANKS else low
        high = card if card % RANKS > high % RANKS else high
    if laid(state) == 0:
        return high
    depth = laid(state) - 1 - best_place(state, laid(state))  # at 1, it is the partner's card
    return high if depth != 1 and beats(high, piles.top(state.played, depth)) else low


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    for seat in range(SEATS):
        if seat != viewer:  # a partner's hand is hidden too
            for card in range(CARDS):
                state.hands[seat].of[card] = 0


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    """Deal the unseen cards again and again, until no seat holds a suit that it did not follow."""
    while True:
        placed, unseen, fits = engine.Tally.new(), engine.Pile.new(), True
        census(state, setup, placed)
        for card in range(CARDS):
            piles.put_copies(unseen, card, 1 - placed.of[card])
        for seat in range(SEATS):
            piles.refill_hand(state.hands[seat], unseen, state.rng)
            for card in range(CARDS):
                if state.hands[seat].of[card] and state.lacks[seat, card // RANKS]:
                    fits = False
        if fits:
            return
        forget(state, setup, viewer)


@kernel
def census(state: State, setup: Setup, tally: engine.Tally) -> None:
    piles.tally_pile(tally, state.played)
    for hand in state.hands:
        piles.tally_hand(tally, hand)


def scene(state: State, spec: engine.GameSpec, viewer: int | None) -> engine.Scene:
    def area(seat: int) -> engine.Area:
        hand = engine.Zone("Hand", hidden=int(state.hands[seat].count))
        if viewer in (None, seat):
            hand = engine.Zone("Hand", card_faces(spec, piles.hand_cards(state.hands[seat]), [0]))
        return engine.Area([hand], {"Team": "AB"[seat % 2], "Tricks": int(state.tricks[seat % 2])})

    played = piles.pile_cards(state.played)
    trick = engine.Zone("Trick", card_faces(spec, played[len(played) // SEATS * SEATS :]))
    seats = [area(seat) for seat in range(SEATS)]
    return engine.Scene(engine.Area([trick]), seats, int(state.mover), "Play a card.")


def make_spec(options: engine.BaseOptions) -> engine.GameSpec:
    names = [f"{rank + 1} of {suit}" for suit in ("Clubs", "Hearts") for rank in range(RANKS)]
    return engine.GameSpec(
        Setup.new(),
        max_turns=CARDS,
        actions={card: engine.CardAction(f"play {name}", card) for card, name in enumerate(names)},
        cards=[engine.Card(name, tone="red" if "Hearts" in name else "plain") for name in names],
        copies=[1] * CARDS,
        teams=[(0, 2), (1, 3)],
        payoff_range=(-TRICKS, TRICKS),
    )


GAME = engine.Game(
    name="whist",
    summary=RULES,
    players=range(SEATS, SEATS + 1),
    make_spec=make_spec,
    state=State,
    setup=Setup,
    view=View,
    deal=deal,
    legal=legal,
    apply=apply,
    payoff=payoff,
    observe=observe,
    heuristic=heuristic,
    forget=forget,
    redraw=redraw,
    census=census,
    scene=scene,
    events={PLAYS: "{seat} plays {card}", TAKES: "{seat} takes the trick"},
)
