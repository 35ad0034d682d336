"""A seat's view of Evil Baby Orphanage as a scene."""

from dataclasses import replace

from bunny_envs.engine import NO_CARD, Area, Card, GameSpec, Scene, Zone, grouped
from bunny_envs.engine.piles import hand_cards, pile_cards
from bunny_envs.engine.scene import card_face, card_faces, face_down
from bunny_envs.games.evil_baby_orphanage.choices import activity_effect, can_spend, is_possible
from bunny_envs.games.evil_baby_orphanage.questions import prompt, situation
from bunny_envs.games.evil_baby_orphanage.state import (
    KIND_BITS,
    STREAM,
    Action,
    Effect,
    Mark,
    Phase,
    State,
    Step,
    Type,
)

_ANSWERS: dict[int, int] = {
    Phase.CANCEL_WINDOW: Effect.CANCEL_ACTION,
    Phase.KEEP_WINDOW: Effect.KEEP_BABY,
    Phase.SUPERVISE_WINDOW: Effect.SUPERVISE_ANY,
}


def scene(state: State, spec: GameSpec, viewer: int | None) -> Scene:
    deck = [card & KIND_BITS for card in pile_cards(state.baby_deck)]
    zones = [
        Zone("Time Stream", _line(state, spec, STREAM)),
        face_down("Baby Deck", spec, deck[state.buried :], viewer),
        face_down("Nanny Deck", spec, pile_cards(state.nanny_deck), viewer),
        Zone("Spent Pile", card_faces(spec, hand_cards(state.spent)), stack=True),
    ]
    if state.buried:
        buried = [spec.cards[kind] for kind in deck[: state.buried]]
        zones.insert(2, Zone("Under the Baby Deck", buried, stack=True))
    stats: dict[str, int | str] = {
        "Step": Step(state.step).name.title(),
        "Target": int(spec.setup.target),
        "Turns left": int(state.turns_left),
    }
    if state.task.card != NO_CARD:
        zones.insert(0, Zone("Being resolved", [spec.cards[state.task.card]]))
    seats = [_seat_area(state, spec, seat, viewer) for seat in range(state.players)]
    asked = prompt(state, spec), situation(state, spec, viewer)
    return Scene(Area(zones, stats), seats, int(state.turn), *asked)


def _seat_area(state: State, spec: GameSpec, seat: int, viewer: int | None) -> Area:
    player = state.seats[seat]
    toys = hand_cards(player.toys) + [int(player.machine)] * int(player.machine != NO_CARD)
    if state.spare_machine != NO_CARD and state.spare_holder == seat:
        toys.append(int(state.spare_machine))
    verbs = [Action.SPEND] if seat == viewer else []
    if seat == (state.spare_holder if state.phase == Phase.KEEP_MACHINE else state.task.target):
        verbs.append(Action.CHOOSE)
    babies = _line(state, spec, seat)
    if player.arriving != NO_CARD:
        ends = [Action.LEFT_END, Action.RIGHT_END] if seat == viewer else []
        babies.append(card_face(spec, player.arriving & KIND_BITS, ends, note="arriving"))

    hand = Zone("Hand", hidden=int(player.hand.count))
    if viewer in (None, seat):
        uses = [Action.PLAY, Action.DISCARD]
        kinds = hand_cards(player.hand)
        cards = card_faces(spec, kinds, uses)
        if seat == viewer:
            cautions = [_caution(state, spec, seat, kind) for kind in dict.fromkeys(kinds)]
            cards = [replace(c, caution=why) for c, why in zip(cards, cautions, strict=True)]
        hand = Zone("Hand", cards)
    stats: dict[str, int | str] = {"Mischief": int(player.totals.mischief)}
    if seat == state.turn and state.all_supervised:
        stats["Supervised"] = "all"
    faces = [card_face(spec, toy, [verb + toy for verb in verbs]) for toy in toys]
    choosing = state.phase in (Phase.TOY, Phase.KEEP_MACHINE) and Action.CHOOSE in verbs
    if seat == viewer and not choosing:
        cautions = [_toy_caution(state, spec, seat, toy) for toy in toys]
        faces = [replace(face, caution=why) for face, why in zip(faces, cautions, strict=True)]
    return Area([Zone("Babies", babies), Zone("Toys", grouped(faces)), hand], stats)


def _caution(state: State, spec: GameSpec, seat: int, kind: int) -> str:
    """Why a seat cannot play a card of its hand."""
    face = spec.setup.faces[kind]
    if face.type == Type.CLOCK_HAT:
        answers = _ANSWERS.get(state.phase) == face.effect
        return (
            "" if answers else "It is played only as the answer that it names. You will be asked."
        )
    if state.phase != Phase.ACTIVITY or seat != state.turn:
        return "It is played in your Activity step, when nothing else is under way."
    if face.type == Type.ACTION and not is_possible(state, spec.setup, face.effect, kind, seat):
        return "There is nothing that it can be played on."
    return ""


def _toy_caution(state: State, spec: GameSpec, seat: int, toy: int) -> str:
    """Why a seat cannot spend a toy."""
    face = spec.setup.faces[toy]
    in_activity = activity_effect(state.seats[seat], spec.setup, toy) != Effect.NONE
    if not (face.good or in_activity):
        return "It is never spent, and works while you own it."
    if seat == state.turn and face.type == Type.TIME_MACHINE and state.machine_spent:
        return "You have already spent a Time Machine this turn."
    if seat == state.turn == state.mover and state.phase in (Phase.ACTIVITY, Phase.GOOD_TOY):
        if can_spend(state, spec.setup, toy):
            return ""
        if state.phase == Phase.ACTIVITY and in_activity:
            return "There is nothing that it can be spent on."
    if in_activity:
        return "It is spent in your Activity step, when nothing else is under way."
    return "It is spent in your Supervise step, on a baby that is about to act. You will be asked."


def _line(state: State, spec: GameSpec, holder: int) -> list[Card]:
    marked = pile_cards(state.lines[holder])
    kinds = [card & KIND_BITS for card in marked]
    cards = []
    for place, kind in enumerate(kinds):
        codes = []
        if holder == state.task.target and state.phase == Phase.BABY:
            codes = [Action.CHOOSE + kind]
        elif holder == state.task.target and state.phase == Phase.COPY and kind == state.task.kind:
            codes = [Action.COPY + kinds[:place].count(kind)]
        cards.append(card_face(spec, kind, codes, _note(state, holder, place, marked[place])))
    return cards


def _note(state: State, holder: int, place: int, card: int) -> str:
    task = state.task
    walking = state.step == Step.SUPERVISE
    notes = {
        "acting": card & Mark.ACTING,
        "chosen": (holder, place) == (task.target, task.place) and not card & Mark.ACTING,
        "offered": (holder, place) == (task.actor, task.offered) and not card & Mark.ACTING,
        "done this turn": walking and card & Mark.RESOLVED and not card & Mark.ACTING,
        "had a Bad Toy": state.step == Step.ACTIVITY and card & Mark.PROVOKED,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
