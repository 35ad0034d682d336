"""A scene as plain text."""

import re
from collections.abc import Sequence

from bunny_envs.engine.events import seat_name
from bunny_envs.engine.scene import Area, Card, Frame, Zone


def paint_text(frame: Frame) -> str:
    """The table, then each seat, the latest events, and the viewer's prompt or the result."""
    scene = frame.scene
    lines = area_lines("Table", scene.table)
    for seat, area in enumerate(scene.seats):
        marks = ["you"] * (seat == frame.viewer) + ["to play"] * (
            seat == scene.turn and not frame.result
        )
        lines += area_lines(seat_name(seat) + (f" ({', '.join(marks)})" if marks else ""), area)
    if frame.recent:
        lines += ["Latest events", *(f"  {event}" for event in frame.recent)]
    if frame.result:
        lines += [f"{frame.headline}. {frame.verdict}".strip()]
    return "\n".join([*lines, frame.result or question(frame)]).rstrip()


def question(frame: Frame) -> str:
    """The viewer's prompt, after what led to it."""
    return f"{frame.scene.situation} {frame.scene.prompt}".strip()


def seat_legend(frame: Frame, moves: Sequence[str]) -> str:
    """Who is meant where the viewer's moves name a seat by its place to the left."""
    if frame.viewer is None:
        return ""
    players = len(frame.scene.seats)
    places = {f"+{steps}": steps for steps in range(1, players)}
    places |= {"left neighbour": 1, "right neighbour": players - 1}
    used = dict.fromkeys(re.findall(r"\+\d+|(?:left|right) neighbour", "\n".join(moves)))
    return ", ".join(
        f"{place} is {seat_name((frame.viewer + places[place]) % players)}"
        for place in used
        if place in places
    )


def area_lines(title: str, area: Area) -> list[str]:
    """A line with the title and the figures, and one for each zone."""
    stats = ", ".join(f"{name}: {value}" for name, value in area.stats.items())
    return [f"{title} | {stats}" if stats else title, *(f"  {_zone(z)}" for z in area.zones)]


def _zone(zone: Zone) -> str:
    cards = [_card(card) for card in zone.cards] + [f"{zone.hidden} hidden"] * (zone.hidden > 0)
    return f"{zone.name}: {', '.join(cards) or 'empty'}"


def _card(card: Card) -> str:
    details = "; ".join(part for part in (card.badge, card.note) if part)
    return card.name + (f" [{details}]" if details else "") + f" x{card.copies}" * (card.copies > 1)
