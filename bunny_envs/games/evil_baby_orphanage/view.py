"""What a seat knows in Evil Baby Orphanage, and what it does not."""

from typing import Annotated

import numpy as np

from bunny_envs.engine import (
    NO_CARD,
    NOBODY,
    Array,
    Axis,
    Fact,
    Grid,
    Record,
    Tally,
    clear,
    kernel,
    piles,
    seat_after,
    steps_to,
)
from bunny_envs.games.evil_baby_orphanage.state import (
    HAND_SIZE,
    KIND_BITS,
    MAX_BABY_CARDS,
    MAX_NANNY_KINDS,
    MAX_PLAYERS,
    MAX_SYMBOLS,
    NOWHERE,
    STREAM,
    STREAM_SIZE,
    SYMBOLS,
    Effect,
    Line,
    Mark,
    NannyDeck,
    Phase,
    Setup,
    State,
    Step,
)
from bunny_envs.games.evil_baby_orphanage.zones import acting_place, census, kind_at

LINE_PLACES = 8  # the order of a longer line is not shown past here
SHOWN_MARKS = Mark.RESOLVED | Mark.PROVOKED
MANY = 4  # where counts that are nearly always small are capped

SEAT = Axis("players", MAX_PLAYERS)
OTHER = Axis("others", MAX_PLAYERS - 1)
NANNY = Axis("nanny_kinds", MAX_NANNY_KINDS, first_card=0)
TOY = Axis("toy_kinds", MAX_NANNY_KINDS, first_card=0)
PURPLE = Axis("baby_deck_kinds", MAX_BABY_CARDS, first_card="nanny_kinds")
PLACE = Axis("places", LINE_PLACES)
SYMBOL = Axis("symbols", SYMBOLS)
FOCUS = Axis("acting_chosen_offered", 3)
ACTING, CHOSEN, OFFERED = range(FOCUS.capacity)


class View(Record):
    """A kind's number is 1 + its place among its deck's kinds, and 0 stands for no card."""

    phase: Annotated[Array[int], Fact("The open question, one-hot", 1, Axis("phases", Phase.NONE))]
    step: Annotated[Array[int], Fact("The turn's step, one-hot", 1, Axis("steps", len(Step)))]
    effect: Annotated[
        Array[int], Fact("The effect being resolved, one-hot", 1, Axis("effects", Effect.ADOPT))
    ]
    source: Annotated[int, Fact("The card it comes from: 1 + its place among all kinds", "kinds")]
    all_supervised: Annotated[int, Fact("All babies are supervised in this turn's walk", 1)]
    machine_spent: Annotated[int, Fact("A Time Machine has been spent this turn", 1, told=True)]
    turns_left: Annotated[int, Fact("Turns until the game stalls", "max_turns")]
    nanny_deck_size: Annotated[int, Fact("Cards in the Nanny Deck", "nanny_cards")]
    baby_deck_size: Annotated[int, Fact("Cards in the Baby Deck", "baby_cards")]
    next_card: Annotated[int, Fact("Kind of its top card, if that was buried", "baby_deck_kinds")]
    acts_left: Annotated[
        int, Fact("Effects that the acting baby has to come", MAX_SYMBOLS + 1, told=True)
    ]
    to_come: Annotated[
        Array[int], Fact("Symbols that the walk has yet to reach, capped", MANY, SYMBOL)
    ]
    leftmost: Annotated[Array[int], Fact("Symbols of your leftmost baby, capped", 1, SYMBOL)]
    focus_kind: Annotated[
        Array[int], Fact("Kinds of the acting, chosen and offered babies", "baby_deck_kinds", FOCUS)
    ]
    focus_place: Annotated[
        Array[int], Fact("Their places in line, from 1, capped", LINE_PLACES, FOCUS)
    ]
    focus_mischief: Annotated[Array[int], Fact("Their Mischief", "most_mischief", FOCUS)]
    focus_symbols: Annotated[Grid[int], Fact("Their symbols, capped", 1, FOCUS, SYMBOL)]
    chosen_toy: Annotated[int, Fact("The chosen toy: 1 + its place among all kinds", "kinds")]
    turn: Annotated[Array[int], Fact("Whose turn it is, one-hot", 1, SEAT)]
    actor: Annotated[
        Array[int], Fact("Whose effect or acting baby it is, one-hot", 1, SEAT, told=True)
    ]
    target: Annotated[Array[int], Fact("Whose Orphanage it aims at, one-hot", 1, SEAT, told=True)]
    receiver: Annotated[Array[int], Fact("Who is getting a baby, one-hot", 1, SEAT)]
    mischief: Annotated[Array[int], Fact("Each Orphanage's Mischief, capped", "mischief", SEAT)]
    at_target: Annotated[Array[int], Fact("It has enough to win", 1, SEAT)]
    line_sizes: Annotated[Array[int], Fact("Its babies, capped", "line", SEAT)]
    hand_sizes: Annotated[Array[int], Fact("Cards in each hand, capped", 3 * HAND_SIZE, SEAT)]
    good_toys: Annotated[Array[int], Fact("Good Toys in each Orphanage, capped", MANY, SEAT)]
    bad_toys: Annotated[Array[int], Fact("Bad Toys in each Orphanage, capped", MANY, SEAT)]
    symbols: Annotated[Grid[int], Fact("Symbols in each line, capped", MANY, SEAT, SYMBOL)]
    hand: Annotated[Array[int], Fact("Your hand", "nanny_copies", NANNY)]
    holds: Annotated[Array[int], Fact("Your hand again, capped for a coarser scale", 2, NANNY)]
    spent: Annotated[Array[int], Fact("The Spent Pile", "nanny_copies", NANNY)]
    known_in_deck: Annotated[
        Array[int],
        Fact("Reshuffled cards still sure to be in the deck", "nanny_copies", NANNY, told=True),
    ]
    toys: Annotated[Grid[int], Fact("Toys in each Orphanage, capped", MANY, SEAT, TOY)]
    orphanages: Annotated[
        Grid[int], Fact("Time Machines and babies in each, capped", 2, SEAT, PURPLE)
    ]
    stream: Annotated[Array[int], Fact("The Time Stream, capped", 2, PURPLE)]
    buried: Annotated[Array[int], Fact("Cards put under the Baby Deck", "baby_copies", PURPLE)]
    stream_order: Annotated[
        Array[int], Fact("The stream's kinds in order", "baby_deck_kinds", Axis("row", STREAM_SIZE))
    ]
    order: Annotated[
        Grid[int], Fact("The kinds at the left of each line", "baby_deck_kinds", SEAT, PLACE)
    ]
    marks: Annotated[
        Grid[int], Fact("For those babies: 1 if resolved, + 2 after a Bad Toy", 3, SEAT, PLACE)
    ]


class Secrets(Record):
    hands: Annotated[Grid[int], Fact("The other hands, capped", MANY, OTHER, NANNY)]
    next_draws: Annotated[Array[int], Fact("The next four Nanny cards", HAND_SIZE, NANNY)]
    next_babies: Annotated[
        Grid[int], Fact("The top of the Baby Deck, one-hot", 1, Axis("depth", 2), PURPLE)
    ]


@kernel
def known_in_deck(state: State, viewer: int, kind: int) -> int:
    """Copies that were reshuffled into the Nanny Deck, and that nobody can have drawn since."""
    drawn = state.seats[viewer].drawn
    drawn_by_others = state.recycled.count - state.nanny_deck.count - drawn.count
    return max(int(np.int16(state.recycled.of[kind] - drawn.of[kind] - drawn_by_others)), 0)


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    view.phase[state.phase] = 1
    view.step[state.step] = 1
    view.all_supervised = state.all_supervised
    view.machine_spent = state.machine_spent
    view.turns_left = state.turns_left
    view.turn[steps_to(state, viewer, state.turn)] = 1
    observe_piles(state, setup, viewer, view)
    for step in range(state.players):
        observe_orphanage(state, setup, seat_after(state, viewer, step), step, view)
    observe_task(state, setup, viewer, view)

    if state.lines[viewer].count > 0:
        leftmost = setup.faces[kind_at(state.lines[viewer], 0)]
        for symbol in range(SYMBOLS):
            view.leftmost[symbol] = leftmost.symbols[symbol]
    if state.step <= Step.SUPERVISE:
        line = state.lines[state.turn]
        for place in range(line.count):
            baby, waits = setup.faces[kind_at(line, place)], not line.cards[place] & Mark.RESOLVED
            for symbol in range(SYMBOLS):
                view.to_come[symbol] += baby.symbols[symbol] * waits


@kernel
def observe_task(state: State, setup: Setup, viewer: int, view: View) -> None:
    task = state.task
    if state.acting != NO_CARD:
        focus(setup, view, ACTING, state.acting, acting_place(state.lines[state.owner]))
        view.acts_left = setup.faces[state.acting].act_count - state.acts_done
    if state.acting != NO_CARD or task.effect != Effect.NONE:
        actor = state.owner if state.acting != NO_CARD else task.actor
        view.actor[steps_to(state, viewer, actor)] = 1
    if task.effect == Effect.NONE:
        return

    view.effect[task.effect - 1] = 1
    view.source = max(task.card + 1, 0)
    if task.target != NOBODY and task.target != STREAM:
        view.target[steps_to(state, viewer, task.target)] = 1
    if task.offered != NOWHERE:
        focus(setup, view, OFFERED, kind_at(state.lines[task.actor], task.offered), task.offered)
    if state.phase == Phase.END:  # no window, so whom it asks is public
        focus(setup, view, CHOSEN, state.seats[state.mover].arriving & KIND_BITS, NOWHERE)
        view.receiver[steps_to(state, viewer, state.mover)] = 1
    elif task.kind >= setup.first_baby:
        focus(setup, view, CHOSEN, task.kind, task.place)
        if task.receiver != NOBODY:
            view.receiver[steps_to(state, viewer, task.receiver)] = 1
    else:
        view.chosen_toy = max(task.kind + 1, 0)
    if state.spare_machine != NO_CARD:
        holder = steps_to(state, viewer, state.spare_holder)
        view.chosen_toy = state.spare_machine + 1
        view.orphanages[holder, state.spare_machine - setup.nanny_kinds] += 1


@kernel
def focus(setup: Setup, view: View, role: int, kind: int, place: int) -> None:
    baby = setup.faces[kind]
    view.focus_kind[role] = kind - setup.nanny_kinds + 1
    view.focus_place[role] = place + 1
    view.focus_mischief[role] = baby.mischief
    for symbol in range(SYMBOLS):
        view.focus_symbols[role, symbol] = baby.symbols[symbol]


@kernel
def observe_piles(state: State, setup: Setup, viewer: int, view: View) -> None:
    hand, stream, deck = state.seats[viewer].hand, state.lines[STREAM], state.baby_deck
    for kind in range(MAX_NANNY_KINDS):  # a fixed length compiles to a few vector moves
        view.hand[kind] = view.holds[kind] = hand.of[kind]
    for kind in range(MAX_NANNY_KINDS):
        view.spent[kind] = state.spent.of[kind]
    if state.recycled.count > 0:
        for kind in range(MAX_NANNY_KINDS):
            view.known_in_deck[kind] = known_in_deck(state, viewer, kind)
    view.nanny_deck_size = state.nanny_deck.count
    view.baby_deck_size = deck.count
    for place in range(stream.count):
        number = kind_at(stream, place) - setup.nanny_kinds
        view.stream[number] += 1
        view.stream_order[place] = number + 1
    for place in range(state.buried):
        view.buried[kind_at(deck, place) - setup.nanny_kinds] += 1
    if 0 < deck.count == state.buried:
        view.next_card = kind_at(deck, deck.count - 1) - setup.nanny_kinds + 1


@kernel
def observe_orphanage(state: State, setup: Setup, seat: int, step: int, view: View) -> None:
    player, line = state.seats[seat], state.lines[seat]
    totals = player.totals
    view.mischief[step] = totals.mischief
    view.at_target[step] = totals.mischief >= setup.target
    view.line_sizes[step] = line.count
    view.hand_sizes[step] = player.hand.count
    view.good_toys[step] = totals.good_toys
    view.bad_toys[step] = totals.bad_toys
    for symbol in range(SYMBOLS):
        view.symbols[step, symbol] = totals.symbols[symbol]
    for kind in range(MAX_NANNY_KINDS):
        view.toys[step, kind] = player.toys.of[kind]
    for number in range(MAX_BABY_CARDS):
        view.orphanages[step, number] = totals.housed[number]
    if player.arriving != NO_CARD:
        view.orphanages[step, (player.arriving & KIND_BITS) - setup.nanny_kinds] += 1
    for place in range(LINE_PLACES):  # a free place holds 0, which has no marks
        number = kind_at(line, place) - setup.nanny_kinds
        view.order[step, place] = (number + 1) * bool(np.int16(place) < line.count)
        view.marks[step, place] = (line.cards[place] & SHOWN_MARKS) // Mark.RESOLVED


@kernel
def expose(state: State, setup: Setup, viewer: int, secrets: Secrets) -> None:
    for step in range(1, state.players):
        hand = state.seats[seat_after(state, viewer, step)].hand
        for kind in range(setup.nanny_kinds):
            secrets.hands[step - 1, kind] = hand.of[kind]
    nanny, babies = state.nanny_deck, state.baby_deck
    for depth in range(min(HAND_SIZE, nanny.count)):
        secrets.next_draws[piles.top(nanny, depth)] += 1
    for depth in range(min(secrets.next_babies.shape[0], babies.count)):
        kind = piles.top(babies, depth) & KIND_BITS
        secrets.next_babies[depth, kind - setup.nanny_kinds] = 1


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    piles.erase(state.nanny_deck)
    piles.erase(state.baby_deck, state.buried)
    for seat in range(state.players):
        if seat != viewer:
            clear(state.seats[seat].hand.of)
            clear(state.seats[seat].drawn)


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    deck = state.nanny_deck
    if state.recycled.count > 0:
        known = 0
        for kind in range(setup.nanny_kinds):
            for _ in range(known_in_deck(state, viewer, kind)):
                deck.cards[known] = kind
                known += 1

    placed, nanny_cards, babies = Tally.new(), NannyDeck.new(), Line.new()
    census(state, setup, placed)
    for kind in range(setup.nanny_kinds):
        piles.put_copies(nanny_cards, kind, setup.faces[kind].copies - placed.of[kind])
    for kind in range(setup.nanny_kinds, setup.kinds):
        piles.put_copies(babies, kind, setup.faces[kind].copies - placed.of[kind])

    piles.refill_pile(state.baby_deck, babies, state.rng)
    piles.refill_pile(deck, nanny_cards, state.rng)
    if state.recycled.count > 0:
        piles.shuffle(deck, state.rng)
    for seat in range(state.players):
        piles.refill_hand(state.seats[seat].hand, nanny_cards, state.rng)


@kernel
def shuffle_unseen(state: State, setup: Setup) -> None:
    piles.shuffle(state.nanny_deck, state.rng)
    piles.shuffle_between(state.baby_deck, state.buried, state.baby_deck.count, state.rng)
