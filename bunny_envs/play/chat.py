"""A game as a chat: the rules once, and then at each turn what is new."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bunny_envs.engine.events import seat_name
from bunny_envs.engine.scene import Area, Card, Frame, Zone, grouped
from bunny_envs.play.facts import told_facts
from bunny_envs.play.story import events_since
from bunny_envs.play.text import HOW_TO_ANSWER, card_note, card_notes, rules_text, shuffled
from bunny_envs.render.text import area_lines, question, seat_legend
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

Message = dict[str, str]
Value = TypeVar("Value")

_HOW_TO_READ = (
    "Each message gives the events since your last move, what has changed in your view, and your "
    "legal moves, with what each does in brackets. Whatever it leaves out is as it was."
)


def system_prompt(variant: Variant) -> str:
    """All that is the same for every seat and game of a variant."""
    parts = [
        f"You are playing {variant.game.title} for {variant.players} players.",
        f"## Rules\n{rules_text(variant)}",
        f"## Cards\n{card_notes(variant.game_spec.cards)}",
        f"## How to play\n{_HOW_TO_READ} {HOW_TO_ANSWER}",
    ]
    return "\n\n".join(parts)


@dataclass(frozen=True)
class Chat:
    """What one seat has been told in one game, and has said. Each method gives a longer chat."""

    turns: tuple[str, ...] = ()  # the game's and the model's, in turn
    moves: Sequence[str] = ()  # as they were last listed
    next_event: int = 0
    areas: Mapping[str, Area] = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: frozenset[str] = frozenset()  # on cards that differ from how they are printed

    def opening_with(self, text: str) -> "Chat":
        return replace(self, turns=(text + self.turns[0], *self.turns[1:]))

    def messages(self, system: str) -> list[Message]:
        """The chat as chat templates and APIs take it, after any `system` message."""
        roles = ("user", "assistant")
        said = [{"role": roles[n % 2], "content": text} for n, text in enumerate(self.turns)]
        return [{"role": "system", "content": system}, *said] if system else said

    def add(self, text: str) -> "Chat":
        return replace(self, turns=(*self.turns, text))

    def refuse(self, problem: str) -> "Chat":
        return self.add(f"Your answer could not be played. {problem}")

    def tell(self, states: States, seat: int, row: int, order: int | None = None) -> "Chat":
        """Add what is new to the seat, and its moves, shuffled if a seed gives their `order`."""
        frame, facts = states.frame(seat, row), told_facts(states, seat, row)
        areas = {seat_name(n): area for n, area in enumerate(frame.scene.seats)}
        areas = {"Table": frame.scene.table} | areas
        printed = {card_note(card) for card in states.variant.game_spec.cards}
        notes = frozenset(card_note(card) for card in frame.scene.cards() if card.text) - printed
        changes = [line for title in areas for line in self._news(title, areas[title])]
        changes += [f"{meaning}: {words}" for meaning, words in _changed(self.facts, facts).items()]
        sections = {
            "Events": events_since(states, seat, row, self.next_event),
            "Changes" if self.turns else "Your view": changes,
            "Cards that work differently for now": sorted(notes - self.notes),
        }
        parts = [f"You are {seat_name(seat)}."] * (not self.turns)
        parts += ["\n".join([f"## {title}", *lines]) for title, lines in sections.items() if lines]
        moves = shuffled(states.move_names(seat, row), order, "".join(parts))
        told = self.add("\n\n".join([*parts, _ending(frame) or _asking(frame, moves)]))
        return Chat(told.turns, moves, int(states.logs["count"][row]), areas, facts, notes)

    def _news(self, title: str, area: Area) -> list[str]:
        old = self.areas.get(title, Area([]))
        shown = {zone.name: zone for zone in old.zones}
        zones = [_zone_news(shown.get(zone.name), zone) for zone in area.zones]
        zones += [Zone(name) for name in shown if name not in {zone.name for zone in area.zones}]
        news = Area([zone for zone in zones if zone], dict(_changed(old.stats, area.stats)))
        return area_lines(title, news) if news.zones or news.stats else []


def _changed(old: Mapping[str, Value], new: Mapping[str, Value]) -> Mapping[str, Value | str]:
    gone: dict[str, Value | str] = {name: "none" for name in old if name not in new}
    return {name: value for name, value in new.items() if old.get(name) != value} | gone


def _zone_news(old: Zone | None, new: Zone) -> Zone | None:
    """None if the zone is as it was. Of a pile that has grown, only the cards that were added."""
    if old is None or old.hidden != new.hidden:
        return new
    before, after = _faces(old), _faces(new)
    if before == after:
        return None
    if not (new.stack and before and Counter(before) < Counter(after)):
        return new
    return Zone(f"Added to {new.name}", grouped((Counter(after) - Counter(before)).elements()))


def _faces(zone: Zone) -> list[Card]:
    """Its face-up cards one by one, with only what the text shows of each."""
    return [
        Card(card.name, badge=card.badge, note=card.note)
        for card in zone.cards
        for _ in range(card.copies)
    ]


def _ending(frame: Frame) -> str:
    return frame.result and f"## The game is over\n{frame.headline}. {frame.verdict}".strip()


def _asking(frame: Frame, moves: list[str]) -> str:
    turn = frame.scene.turn
    heading = "## Your move" + f", in {seat_name(turn)}'s turn" * (turn != frame.viewer)
    legend = seat_legend(frame, [move for move in moves if move not in frame.labels])
    lines = [heading, question(frame), legend and f"Here {legend}."]
    for move in moves:
        label = frame.label(move)
        lines.append(f"- {move}" + f" ({label})" * (label.casefold() != move.casefold()))
    return "\n".join(filter(None, lines))
