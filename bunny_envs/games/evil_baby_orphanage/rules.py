"""The deal and the five steps of a turn. Effects resolve in `effects.py`."""

from bunny_envs.engine import NO_CARD, NOBODY, emit, kernel, piles, seat_after, share_payoff, stall
from bunny_envs.engine.windows import ask_next
from bunny_envs.games.evil_baby_orphanage import effects, zones
from bunny_envs.games.evil_baby_orphanage.choices import activity_effect, has_good_toy
from bunny_envs.games.evil_baby_orphanage.effects import ask, set_task, stop_acting
from bunny_envs.games.evil_baby_orphanage.state import (
    HAND_SIZE,
    KIND_BITS,
    STREAM,
    Action,
    Effect,
    Event,
    Mark,
    Phase,
    Setup,
    State,
    Step,
    Type,
)


@kernel
def deal(state: State, setup: Setup) -> None:
    for kind in range(setup.nanny_kinds):
        piles.put_copies(state.nanny_deck, kind, setup.faces[kind].copies)
    for kind in range(setup.nanny_kinds, setup.kinds):
        piles.put_copies(state.baby_deck, kind, setup.faces[kind].copies)
    piles.shuffle(state.nanny_deck, state.rng)
    piles.shuffle(state.baby_deck, state.rng)
    state.winner = NOBODY
    state.acting = state.spare_machine = NO_CARD
    set_task(state.task, Effect.NONE, NO_CARD, NOBODY)

    zones.refill_stream(state)
    for seat in range(state.players):
        player = state.seats[seat]
        player.machine = player.arriving = NO_CARD
        zones.draw(state, seat, HAND_SIZE)
        zones.receive(state, setup, seat, zones.take_from_baby_deck(state))
        if player.arriving != NO_CARD:
            zones.join_line(state, setup, seat, on_left=True)
    start_turn(state, setup, 0)


@kernel
def start_turn(state: State, setup: Setup, seat: int) -> None:
    """The Win step, which the turn limit does not take away."""
    state.turn = seat
    state.step = Step.ACTIVITY
    state.all_supervised = state.machine_spent = False
    ask(state, Phase.ACTIVITY, seat)
    mischief = state.seats[seat].totals.mischief
    if mischief >= setup.target:
        state.winner = seat
        state.over = True
        emit(state, Event.WIN, seat, amount=mischief)
    elif state.turns_left == 0:
        stall(state)
    else:
        emit(state, Event.TURN, seat)


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    phase, seat = state.phase, state.mover
    if phase >= Phase.CANCEL_WINDOW and code == Action.PASS and ask_next(state, state.window):
        return
    state.phase = Phase.NONE

    if code == Action.PASS:
        decline(state, setup, phase)
    elif code == Action.LEFT_END or code == Action.RIGHT_END:
        end = Event.LEFT_END if code == Action.LEFT_END else Event.RIGHT_END
        emit(state, end, seat, card=state.seats[seat].arriving & KIND_BITS)
        zones.join_line(state, setup, seat, on_left=code == Action.LEFT_END)
    elif code == Action.TOP_CARD:
        effects.adopt(state, setup, zones.take_from_baby_deck(state))
    elif code < Action.PLAY:
        name_seat(state, setup, phase, seat_after(state, seat, code - Action.SEAT))
    elif code < Action.DISCARD:
        play(state, setup, seat, code - Action.PLAY)
    elif code < Action.SPEND:
        emit(state, Event.DISCARD, seat, card=code - Action.DISCARD)
        zones.discard(state, seat, code - Action.DISCARD)
    elif code < Action.CHOOSE:
        spend(state, setup, seat, code - Action.SPEND)
    elif code < Action.COPY:
        name_card(state, setup, phase, code - Action.CHOOSE)
    else:
        effects.choose_copy(state, setup, code - Action.COPY)

    while state.phase == Phase.NONE:
        run_on(state, setup)


@kernel
def decline(state: State, setup: Setup, phase: int) -> None:
    """A pass; in a window, that of the last seat to be asked."""
    if phase == Phase.ACTIVITY:
        state.step = Step.SUPERVISE
    elif phase == Phase.GOOD_TOY:
        effects.offer_supervise(state)
    elif phase == Phase.DISCARDS:
        end_turn(state, setup)
    elif phase == Phase.CANCEL_WINDOW:
        effects.offer_keep(state, setup)
    elif phase == Phase.KEEP_WINDOW:
        effects.carry_out(state, setup)


@kernel
def play(state: State, setup: Setup, seat: int, card: int) -> None:
    face = setup.faces[card]
    emit(state, Event.PLAY, seat, card=card)
    if face.type == Type.TOY:
        piles.move(state.seats[seat].hand, state.seats[seat].toys, card)
        zones.recount(state, setup, seat)
        return
    zones.discard(state, seat, card)
    if face.type == Type.ACTION:
        effects.start_card_effect(state, setup, face.effect, card)
    elif face.effect == Effect.SUPERVISE_ANY:
        supervise(state)
    # The other Clock-Hats work by closing their window, so that the effect is never carried out.


@kernel
def spend(state: State, setup: Setup, seat: int, toy: int) -> None:
    zones.spend_toy(state, setup, seat, toy)
    if state.step == Step.SUPERVISE:
        supervise(state)
    else:
        effects.start_card_effect(state, setup, activity_effect(state.seats[seat], setup, toy), toy)


@kernel
def supervise(state: State) -> None:
    emit(state, Event.SUPERVISED, state.owner, card=state.acting)
    stop_acting(state)


@kernel
def name_seat(state: State, setup: Setup, phase: int, seat: int) -> None:
    if phase == Phase.SEAT:
        effects.choose_seat(state, seat)
    elif phase == Phase.NEIGHBOUR:
        effects.choose_neighbour(state, setup, seat)
    else:
        emit(state, Event.GIVE, state.spare_holder, seat, card=state.spare_machine)
        zones.receive(state, setup, seat, state.spare_machine)
        state.spare_machine = NO_CARD


@kernel
def name_card(state: State, setup: Setup, phase: int, kind: int) -> None:
    if phase == Phase.BABY:
        effects.choose_kind(state, setup, kind)
    elif phase == Phase.TOY:
        effects.choose_toy(state, setup, kind)
    else:
        keep_machine(state, setup, kind)


@kernel
def keep_machine(state: State, setup: Setup, kept: int) -> None:
    """The other goes to a player who has none, or else under the Baby Deck."""
    holder = state.seats[state.spare_holder]
    if kept != holder.machine:
        state.spare_machine, holder.machine = holder.machine, kept
        zones.recount(state, setup, state.spare_holder)
    for seat in range(state.players):
        if state.seats[seat].machine == NO_CARD:
            ask(state, Phase.GIVE_MACHINE, state.spare_holder)
            return
    zones.bury(state, state.spare_machine)
    state.spare_machine = NO_CARD


@kernel
def run_on(state: State, setup: Setup) -> None:
    """Do the most pressing thing that is left to do, which may be to ask a question."""
    if state.arrivals > 0:
        house_arrival(state, setup)
    elif state.spare_machine != NO_CARD:
        ask(state, Phase.KEEP_MACHINE, state.spare_holder)
    elif state.task.effect != Effect.NONE:
        finish_task(state, setup)
    elif state.acting != NO_CARD:
        act(state, setup)
    elif state.step == Step.ACTIVITY:
        ask(state, Phase.ACTIVITY, state.turn)
    elif state.step == Step.SUPERVISE:
        walk(state, setup)
    else:
        state.step = Step.DRAW
        ask(state, Phase.DISCARDS, state.turn)


@kernel
def house_arrival(state: State, setup: Setup) -> None:
    seat = state.turn
    while state.seats[seat].arriving == NO_CARD:
        seat = seat_after(state, seat)
    if state.lines[seat].count > 0:
        ask(state, Phase.END, seat)
    else:
        zones.join_line(state, setup, seat, on_left=True)


@kernel
def finish_task(state: State, setup: Setup) -> None:
    """The stream refills only now, so that no choice in an adoption can see the next card."""
    task = state.task
    if task.effect == Effect.ADOPT and setup.faces[task.kind].effect == Effect.DRAW_WHEN_ADOPTED:
        zones.draw_aloud(state, task.actor, setup.faces[task.kind].amount)
    set_task(task, Effect.NONE, NO_CARD, NOBODY)
    zones.refill_stream(state)


@kernel
def act(state: State, setup: Setup) -> None:
    """Start the acting baby's next unsupervised effect."""
    baby = setup.faces[state.acting]
    if state.acts_done == baby.act_count:
        stop_acting(state)
        return
    if state.acts_done == 0:
        emit(state, Event.ACT, state.owner, card=state.acting)
    state.acts_done += 1
    effects.start_unsupervised_effect(state, setup, baby.acts[state.acts_done - 1])


@kernel
def walk(state: State, setup: Setup) -> None:
    """The Supervise step: go to the leftmost baby that has not resolved, or on to Adopt."""
    line = state.lines[state.turn]
    for place in range(line.count):
        if not line.cards[place] & Mark.RESOLVED:
            line.cards[place] |= Mark.RESOLVED
            if setup.faces[zones.kind_at(line, place)].act_count > 0:
                reach_baby(state, setup, place)
                return
    state.step = Step.ADOPT
    if state.lines[STREAM].count > 0:
        effects.start_card_effect(state, setup, Effect.ADOPT, NO_CARD)


@kernel
def reach_baby(state: State, setup: Setup, place: int) -> None:
    seat = state.turn
    effects.start_acting(state, seat, place)
    if state.all_supervised or (place == 0 and state.seats[seat].totals.supervises_leftmost):
        supervise(state)
    elif has_good_toy(state, setup, seat):
        ask(state, Phase.GOOD_TOY, seat)
    else:
        effects.offer_supervise(state)


@kernel
def end_turn(state: State, setup: Setup) -> None:
    player = state.seats[state.turn]
    zones.draw_aloud(state, state.turn, player.totals.hand_size - player.hand.count)
    zones.unmark(state, Mark.RESOLVED | Mark.PROVOKED)
    state.turns_left -= 1
    start_turn(state, setup, seat_after(state, state.turn))


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    return share_payoff(state, 1.0 if seat == state.winner else 0.0)
