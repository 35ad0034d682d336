"""The captions of a frame: its events, its moves and its ending, in words for one viewer."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bunny_envs.engine.events import say, seat_name, word_event
from bunny_envs.engine.narrator import counted, listed, sentence, whom
from bunny_envs.engine.scene import Frame, Scene, on_top

if TYPE_CHECKING:
    from bunny_envs.runtime.state.states import States

RECENT_EVENTS = 8
_CONTEXT = 24  # the earlier events that a narrator is shown


def make_frame(states: "States", viewer: int | None, row: int) -> Frame:
    """See `States.frame`."""
    with states.lock:
        scene = _with_piles_in_order(states.scene(viewer, row), states, viewer, row)
        logged = int(states.logs["count"][row]) if len(states.logs) else 0
        recent = list(event_lines(states, viewer, row, logged - RECENT_EVENTS).values())
        labels = move_labels(states, row) if viewer in (None, states.movers[row]) else {}
        ending = ("", "")
        if states.over[row]:
            ending = _headline(states, viewer, row), _verdict(states, viewer, row)
        title = states.variant.game.title
        return Frame(title, scene, viewer, recent, states.result(row), labels, *ending)


def event_lines(
    states: "States", viewer: int | None, row: int = 0, since: int = 0
) -> dict[int, str]:
    """The logged events from number `since` on, by number, as they are told to a viewer."""
    game, spec = states.variant.game, states.variant.game_spec
    events = states.events(viewer, row, since - _CONTEXT)
    names = [card.name for card in spec.cards]
    lines = {}
    for place, event in enumerate(events):
        if event.number >= since:
            fuller = game.narrator.wording(events[max(place - _CONTEXT, 0) : place + 1], spec)
            wordings = {event.kind: fuller} if fuller else game.events
            lines[event.number] = word_event(event, wordings, names, viewer)
    return lines


def move_labels(states: "States", row: int = 0) -> dict[str, str]:
    """The narrator's words for the mover's legal moves, by their names."""
    variant, state = states.variant, states.records[row]
    codes = (variant.codes[action] for action in states.legal(row))
    labels = {code: variant.game.narrator.label(state, variant.game_spec, code) for code in codes}
    return {variant.game_spec.actions[code]: label for code, label in labels.items() if label}


def _with_piles_in_order(scene: Scene, states: "States", viewer: int | None, row: int) -> Scene:
    """A state only counts the cards of a pile, so its top card is found from the events."""
    spec = states.variant.game_spec
    piled = states.variant.game.narrator.piled(states.events(viewer, row), spec)
    zones = []
    for zone in scene.table.zones:
        held = {card.name for card in zone.cards} if zone.stack else set()
        names = (spec.cards[kind].name for kind in reversed(piled.get(zone.name, ())))
        top = next((name for name in names if name in held), None)
        zones.append(zone if top is None else replace(zone, cards=on_top(zone.cards, top)))
    return replace(scene, table=replace(scene.table, zones=zones))


def _headline(states: "States", viewer: int | None, row: int) -> str:
    payoffs = states.payoffs([row])[0]
    best = np.flatnonzero(payoffs == payoffs.max()).tolist()
    if len(best) == len(payoffs):
        return "Nobody wins" if payoffs[0] < 0 or states.stalled[row] else "A draw"
    if states.variant.game.one_loser or states.forfeiters[row] >= 0:
        if viewer is not None:
            return "You win" if viewer in best else "You lose"
        losers = [seat_name(seat) for seat in range(len(payoffs)) if seat not in best]
        return f"{listed(losers)} {'loses' if len(losers) == 1 else 'lose'}"
    if len(best) == 1:
        return say("{seat} wins", viewer, best[0])
    return sentence(f"{listed(whom(seat, viewer) for seat in best)} share the win")


def _verdict(states: "States", viewer: int | None, row: int) -> str:
    variant = states.variant
    if states.forfeiters[row] >= 0:
        return say("{seat} forfeits the game.", viewer, int(states.forfeiters[row]))
    if verdict := variant.game.narrator.verdict(states.records[row], variant.game_spec, viewer):
        return verdict
    if not states.stalled[row]:
        return ""
    if states.records[row].turns_left > 0:
        return "The game stalled with no result."
    return f"The limit of {counted(variant.max_turns, 'turn')} was reached with no result."
