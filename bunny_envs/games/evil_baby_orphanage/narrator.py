"""Evil Baby Orphanage's moves, events and ending, in words for people."""

from collections.abc import Mapping, Sequence

from bunny_envs.engine import GameSpec, seat_after
from bunny_envs.engine.events import SeenEvent, say
from bunny_envs.engine.narrator import Account, Narrator, literal, ordinal, sentence, whom, whose
from bunny_envs.games.evil_baby_orphanage.choices import activity_effect
from bunny_envs.games.evil_baby_orphanage.questions import goal, name_of
from bunny_envs.games.evil_baby_orphanage.state import (
    NOWHERE,
    STREAM,
    Action,
    Effect,
    Event,
    Phase,
    State,
    Type,
)

_PASSES: dict[int, str] = {
    Phase.ACTIVITY: "Go on to the Supervise step",
    Phase.GOOD_TOY: "Let it act",
    Phase.DISCARDS: "Draw, and end your turn",
    Phase.CANCEL_WINDOW: "Let it happen",
    Phase.KEEP_WINDOW: "Let it go",
    Phase.SUPERVISE_WINDOW: "Let it act",
}
_PURPOSES: dict[int, str] = {
    Phase.GOOD_TOY: " to supervise it",
    Phase.CANCEL_WINDOW: " to cancel it",
    Phase.KEEP_WINDOW: " to keep it",
    Phase.SUPERVISE_WINDOW: " to supervise it",
}
_TOY_PURPOSES: dict[int, str] = {
    Effect.BAD: " to make a baby act",
    Effect.TAKE_BY_SYMBOL: " to take a baby",
    Effect.ADOPT_AGAIN: " to adopt now",
}
_AFTER_ACTING = (Event.ACT, Event.SUPERVISED, Event.ADOPT, Event.SPEND, Event.TURN, Event.WIN)


class OrphanageNarrator(Narrator):
    def label(self, state: State, spec: GameSpec, code: int) -> str:
        if code == Action.PASS:
            return _PASSES[state.phase]
        if code in (Action.LEFT_END, Action.RIGHT_END):
            return f"Put it on the {'left' if code == Action.LEFT_END else 'right'} end"
        if code == Action.TOP_CARD:
            return "Adopt the top card of the Baby Deck, unseen"
        if code < Action.PLAY:
            return _seat(state, spec, seat_after(state, state.mover, code - Action.SEAT))
        purpose = _PURPOSES.get(state.phase, "")
        if code < Action.DISCARD:
            return f"Play {name_of(spec, code - Action.PLAY)}{purpose}"
        if code < Action.SPEND:
            return f"Discard {name_of(spec, code - Action.DISCARD)}"
        if code < Action.CHOOSE:
            toy = code - Action.SPEND
            effect = activity_effect(state.seats[state.mover], spec.setup, toy)
            return f"Spend {name_of(spec, toy)}{purpose or _TOY_PURPOSES[effect]}"
        if state.phase == Phase.KEEP_MACHINE:
            return f"Keep {name_of(spec, code - Action.CHOOSE)}"
        if code < Action.COPY:
            return _choice(state, spec, name_of(spec, code - Action.CHOOSE))
        return (
            f"The {ordinal(code - Action.COPY + 1)} {name_of(spec, state.task.kind)} from the left"
        )

    def wording(self, events: Account, spec: GameSpec) -> str:
        *before, event = events
        faces = spec.setup.faces
        if event.kind == Event.AIM and faces[event.card].act_count == 0 and before:
            cause = before[-1]
            if cause.kind == Event.SPEND and faces[cause.card].effect != Effect.TAKE_BY_SYMBOL:
                return "{seat} picks {target}'s {card}, which does nothing when it acts"
        if event.kind == Event.ACT and not _has_effect(events, spec):
            return "{seat}'s {card} acts up, to no effect"
        if event.kind != Event.PLAY:
            return ""
        effect = faces[event.card].effect
        if effect == Effect.CANCEL_ACTION:
            actions = [earlier.card for earlier in before if earlier.kind == Event.PLAY]
            action = literal(name_of(spec, actions[-1])) if actions else "the Action"
            return f"{{seat}} plays {{card}}, which cancels {action}"
        if effect == Effect.KEEP_BABY:
            return f"{{seat}} plays {{card}}, so {literal(_kept(events, spec))}"
        return ""

    def piled(self, events: Sequence[SeenEvent], spec: GameSpec) -> Mapping[str, Sequence[int]]:
        spent = [
            event.card
            for event in events
            if event.kind in (Event.SPEND, Event.DISCARD)
            or (event.kind == Event.PLAY and spec.setup.faces[event.card].type != Type.TOY)
        ]
        return {"Spent Pile": spent}

    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        if state.stalled:
            return ""
        return say(
            "{seat} reaches the start of a turn with {mischief} Mischief. The target is {goal}.",
            viewer,
            int(state.winner),
            mischief=state.seats[state.winner].totals.mischief,
            goal=spec.setup.target,
        )


def _choice(state: State, spec: GameSpec, name: str) -> str:
    holder = state.task.target
    owner = "" if holder in (STREAM, state.mover) else f"{whose(holder, state.mover)} "
    return sentence(goal(state, spec, owner + name))


def _seat(state: State, spec: GameSpec, seat: int) -> str:
    who, effect = whom(seat, state.mover), state.task.effect
    if state.phase == Phase.GIVE_MACHINE:
        return f"Give {name_of(spec, state.spare_machine)} to {who}"
    if state.phase == Phase.NEIGHBOUR:
        baby, mischief = name_of(spec, state.task.kind), state.seats[seat].totals.mischief
        return f"Give {baby} to {who}, who has {mischief} Mischief"
    if effect == Effect.BULLY:
        return f"Bully {'yourself' if seat == state.mover else who}"
    things = "toys" if effect in (Effect.GRABBY, Effect.TAKE_TOY) else "babies"
    return f"Choose from {whose(seat, state.mover)} {things}"


def _has_effect(events: Account, spec: GameSpec) -> bool:
    """Whether the baby that has begun to act does something, or is about to."""
    if not events.later:
        return bool(events.state.acting == events[-1].card and events.state.acts_done)
    sequel = events.later[0]
    if sequel.kind == Event.PLAY:
        return bool(spec.setup.faces[sequel.card].effect == Effect.KEEP_BABY)
    return sequel.kind not in _AFTER_ACTING


def _kept(events: Account, spec: GameSpec) -> str:
    """What a card that keeps a baby did. The events name the baby only if a card aimed at it."""
    *earlier, played = events
    if len(earlier) > 1 and earlier[-2].kind == Event.OFFER and earlier[-1].kind == Event.AIM:
        return " is not swapped for ".join(name_of(spec, event.card) for event in earlier[-2:])
    if earlier and earlier[-1].kind == Event.AIM and earlier[-1].target == played.seat:
        return f"{name_of(spec, earlier[-1].card)} stays"
    if events.before is not None:
        task = events.before.task
        return f"{name_of(spec, task.kind if task.offered == NOWHERE else task.card)} stays"
    acting = [name_of(spec, event.card) for event in earlier if event.kind == Event.ACT]
    return f"the move that {acting[-1] if acting else 'a baby'} caused is off"
