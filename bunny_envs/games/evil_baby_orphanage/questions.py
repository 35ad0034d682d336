"""The open question in Evil Baby Orphanage: what led to it, and what the answer will do."""

from bunny_envs.engine import NO_CARD, NOBODY, GameSpec
from bunny_envs.engine.narrator import sentence, whom, whose
from bunny_envs.games.evil_baby_orphanage.state import (
    KIND_BITS,
    NOWHERE,
    STREAM,
    Effect,
    Mark,
    Phase,
    State,
    Step,
)

_SEAT_PROMPTS: dict[int, str] = {
    Effect.BULLY: "Choose who must give one of their babies to a neighbour.",
    Effect.GRABBY: "Choose the neighbour from whom you take a toy.",
    Effect.TAKE_TOY: "Choose the player from whom you take a toy.",
    Effect.BAD: "Choose whose baby acts now.",
    Effect.TAKE_SMALL: "Choose the player from whom you take a baby.",
    Effect.TAKE_BY_SYMBOL: "Choose the player from whom you take a baby.",
    Effect.SWAP_BABIES: "Choose the player with whom you swap {offered}.",
    Effect.BURY_BABY: "Choose whose baby goes under the Baby Deck.",
}
# What each effect does to the card that is chosen for it.
_GOALS: dict[int, str] = {
    Effect.ADOPT: "adopt {it}",
    Effect.BULLY: "give away {it}",
    Effect.BITER: "give away {it}",
    Effect.GRABBY: "take {it}",
    Effect.TAKE_TOY: "take {it}",
    Effect.TAKE_SMALL: "take {it}",
    Effect.TAKE_BY_SYMBOL: "take {it}",
    Effect.DISCARD_TOY: "discard {it}",
    Effect.BAD: "make {it} act now",
    Effect.BURY_BABY: "send {it} under the Baby Deck",
    Effect.SWAP_BABIES: "swap {offered} for {it}",
    Effect.SWAP_WITH_STREAM: "swap {offered} for {it}",
}
_SYMBOLS: dict[int, str] = {
    Effect.BULLY: "bullies",
    Effect.BITER: "bites",
    Effect.GRABBY: "grabs",
    Effect.CREEPY: "creeps away",
}


def name_of(spec: GameSpec, card: int) -> str:
    return spec.cards[card & KIND_BITS].name if card >= 0 else ""


def goal(state: State, spec: GameSpec, it: str) -> str:
    """What the effect under way does to a card: `take it`."""
    task = state.task
    if task.effect == Effect.SWAP_BABIES and task.offered == NOWHERE:
        return f"offer {it} in the swap"
    return _GOALS[task.effect].format(it=it, offered=_offered(state, spec))


def prompt(state: State, spec: GameSpec) -> str:
    """In a window this is the same for every seat, which is how the checks know a window."""
    task, player = state.task, state.seats[state.mover]
    if state.phase == Phase.SEAT:
        return _SEAT_PROMPTS[task.effect].format(offered=_offered(state, spec))
    if state.phase in (Phase.BABY, Phase.TOY):
        things = "babies" if state.phase == Phase.BABY else "toys"
        any_one = f"one of {whose(task.target, state.mover)} {things}"
        if task.target == STREAM:
            any_one = f"a {'card' if task.effect == Effect.ADOPT else 'baby'} from the Time Stream"
        return f"{sentence(goal(state, spec, any_one))}."
    if state.phase == Phase.COPY:
        owner = "" if task.target == STREAM else f"{whose(task.target, state.mover)} "
        doing = sentence(goal(state, spec, owner + name_of(spec, task.kind)))
        return f"{doing}. There is more than one: which?"
    order = "Babies act from left to right."
    walking = state.step == Step.SUPERVISE and state.mover == state.turn
    if walking and not player.arriving & Mark.RESOLVED:
        order = "On the right it can still act this turn, and on the left it cannot."
    return Phase(state.phase).words.format(
        source=name_of(spec, task.card),
        chosen=name_of(spec, task.kind),
        acting=name_of(spec, state.acting),
        arriving=name_of(spec, player.arriving),
        hand_size=player.totals.hand_size,
        order=order,
    )


def situation(state: State, spec: GameSpec, viewer: int | None) -> str:
    task = state.task
    if state.phase in (Phase.GOOD_TOY, Phase.SUPERVISE_WINDOW):
        baby = spec.cards[state.acting]
        return sentence(f"{whose(state.owner, viewer)} {baby.name} is about to act. {baby.text}")
    if task.card == NO_CARD or state.phase in (Phase.END, Phase.KEEP_MACHINE, Phase.GIVE_MACHINE):
        return ""
    source = sentence(f"{whose(task.actor, viewer)} {name_of(spec, task.card)}")
    if state.phase in (Phase.CANCEL_WINDOW, Phase.KEEP_WINDOW):
        return f"{source}: {_threat(state, spec, viewer)}"
    if task.card < spec.setup.first_baby:
        return f"{source} is in play."
    return f"{source} {_SYMBOLS.get(task.effect, 'acts up')}."


def _threat(state: State, spec: GameSpec, viewer: int | None) -> str:
    """What happens unless somebody answers."""
    task = state.task
    if task.kind == NO_CARD:
        return spec.cards[task.card].text
    holder = "the Time Stream's" if task.target == STREAM else whose(task.target, viewer)
    card = f"{holder} {name_of(spec, task.kind)}"
    if task.receiver != NOBODY:
        return f"{card} would go to {whom(task.receiver, viewer)}."
    return f"{whom(task.actor, viewer)} would {goal(state, spec, card)}."


def _offered(state: State, spec: GameSpec) -> str:
    task = state.task
    if task.offered == NOWHERE:
        return ""
    return name_of(spec, state.lines[task.actor].cards[task.offered])
