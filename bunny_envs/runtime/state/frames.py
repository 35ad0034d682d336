"""What a game shows to one viewer: its scene, and its events, moves and ending in words."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs.engine.events import SeenEvent, read_log, say, seat_name, word_event
from bunny_envs.engine.narrator import Account, counted, listed, sentence, whom
from bunny_envs.engine.scene import Frame, Scene, on_top
from bunny_envs.runtime.state import drivers
from bunny_envs.runtime.state.rows import EVENTS_LOST, Rows, StateRows

RECENT_EVENTS = 8
_CONTEXT = 48  # the earlier events that a narrator is shown


class ShownRows(StateRows):
    """The part of `States` that shows a game: its moves, events, scene and result."""

    def masks(self, rows: Rows = None) -> np.ndarray:
        """The mover's action mask in each of these `rows`; all zero where the game is over."""
        chosen = self.rows(rows)
        out = np.empty((len(chosen), self.variant.num_actions), np.int8)
        drivers.mask_rows.unchecked(self, chosen, False, out)
        return out

    def legal(self, row: int = 0) -> list[int]:
        """The legal actions in one `row`."""
        return [int(action) for action in np.flatnonzero(self.masks([row])[0])]

    def move_names(self, viewer: int | None = None, row: int = 0) -> list[str]:
        """The names of the legal actions in a `row`; none if `viewer` is not the seat asked."""
        row = self._row(row, viewer)
        asked = viewer in (None, self.movers[row])
        return [self.variant.action_names[action] for action in self.legal(row)] if asked else []

    def payoffs(self, rows: Rows = None) -> np.ndarray:
        """Each seat's result in these `rows`; zeros where the game goes on."""
        chosen = self.rows(rows)
        out = np.empty((len(chosen), self.variant.players), np.float32)
        drivers.payoff_rows.unchecked(self, chosen, out)
        return out

    def events(self, viewer: int | None, row: int = 0, since: int = 0) -> list[SeenEvent]:
        """A `row`'s events from number `since` on, as the seat `viewer` saw them. None sees all."""
        row = self._row(row, viewer)
        with self.lock:
            if not self._has_log(row):
                warnings.warn(EVENTS_LOST, stacklevel=2)
            return read_log(self.logs[row], viewer, since)

    def scene(self, viewer: int | None, row: int = 0) -> Scene:
        """A `row` as the seat `viewer` sees it. None sees all the cards."""
        state = self.records[self.rows([self._row(row, viewer)])[0]]
        self.variant.game.require("scene", purpose="showing the table")
        assert self.variant.game.scene
        with self.lock:
            scene = self.variant.game.scene(state, self.variant.game_spec, viewer)
        asked = not state.over and viewer in (None, state.mover)
        return scene if asked else replace(scene, prompt="", situation="")

    def frame(self, viewer: int | None, row: int = 0) -> Frame:
        """The scene of a `row` for `viewer`, with its latest events, moves and result in words."""
        with self.lock:
            scene = _with_piles_in_order(self.scene(viewer, row), self, viewer, row)
            logged = int(self.logs["count"][row]) if len(self.logs) else 0
            recent = list(event_lines(self, viewer, row, logged - RECENT_EVENTS).values())
            labels = move_labels(self, row) if viewer in (None, self.movers[row]) else {}
            ending = ("", "")
            if self.over[row]:
                ending = _headline(self, viewer, row), _verdict(self, viewer, row)
            title = self.variant.game.title
            return Frame(title, scene, viewer, recent, self.result(row), labels, *ending)

    def result(self, row: int = 0) -> str:
        """How the game in a `row` ended, in a line; empty while it goes on."""
        if not self.over[self._row(row)]:
            return ""
        how = "Stalled" if self.stalled[row] else "Game over"
        if self.forfeiters[row] >= 0:
            how = f"Forfeited by {seat_name(self.forfeiters[row])}"
        payoffs = enumerate(self.payoffs([row])[0])
        return f"{how}: " + ", ".join(f"{seat_name(seat)} {p:+.2f}" for seat, p in payoffs)

    def _row(self, row: int, viewer: int | None = None) -> int:
        """One checked row, for a checked viewer."""
        if viewer is not None:
            whole_number("A viewer", viewer, 0, self.variant.players - 1)
        return whole_number("A row", row, 0, len(self) - 1)


def event_lines(
    states: ShownRows, viewer: int | None, row: int = 0, since: int = 0, before: Any = None
) -> dict[int, str]:
    """The logged events from number `since` on, by number, as they are told to a viewer.

    If they all come from one move, `before` may give the state in which it was made.
    """
    game, spec = states.variant.game, states.variant.game_spec
    events = states.events(viewer, row, since - _CONTEXT)
    names = [card.name for card in spec.cards]
    lines, state = {}, states.records[row]
    for place, event in enumerate(events):
        if event.number >= since:
            fuller = game.narrator.wording(Account(events, place, state, before), spec)
            wordings = {event.kind: fuller} if fuller else game.events
            lines[event.number] = word_event(event, wordings, names, viewer)
    return lines


def move_labels(states: ShownRows, row: int = 0) -> dict[str, str]:
    """The narrator's words for the mover's legal moves, by their names."""
    variant, state = states.variant, states.records[row]
    codes = (variant.codes[action] for action in states.legal(row))
    labels = {code: variant.game.narrator.label(state, variant.game_spec, code) for code in codes}
    return {variant.game_spec.actions[code]: label for code, label in labels.items() if label}


def _with_piles_in_order(scene: Scene, states: ShownRows, viewer: int | None, row: int) -> Scene:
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


def _headline(states: ShownRows, viewer: int | None, row: int) -> str:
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
    verb = "win" if tuple(best) in states.variant.teams else "share the win"
    return sentence(f"{listed(whom(seat, viewer) for seat in best)} {verb}")


def _verdict(states: ShownRows, viewer: int | None, row: int) -> str:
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
