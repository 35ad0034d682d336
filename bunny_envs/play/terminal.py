"""Playing and narrating in the terminal."""

import shutil
import textwrap
from collections.abc import Iterable
from dataclasses import replace

from bunny_envs.errors import IllegalActionError, InputError
from bunny_envs.play.session import Session
from bunny_envs.play.story import Moment, heading
from bunny_envs.play.text import card_notes, parse_move, rules_text
from bunny_envs.render.text import paint_text, seat_legend

HELP = "Type a move's number or name, or: hint, hint AGENT, rules, cards, quit."


def narrate(moments: Iterable[Moment], *, tables: bool = False) -> None:
    """Print each decision and what came of it, and the last table; with `tables`, every table."""
    for moment in moments:
        for event in moment.news:
            print(f"        {event}")
        if tables or not moment.choice:
            print(f"\n{paint_text(replace(moment.frame(), recent=()))}")
        if moment.choice:
            print(f"{moment.step + 1:>4}. {moment.choice}")
        elif not moment.states.over[0]:
            print("The game was left unfinished.")


def play(session: Session, adviser: str) -> None:
    """Ask for the person's moves until the game ends or the person quits."""
    print(f"{heading(session.replay())}\n{HELP}")
    told = 0
    while True:
        session.let_agents_play()
        news, told = session.diary.lines[told:], len(session.diary.lines)
        print(f"\n{paint_text(replace(session.frame(), recent=news))}")
        if session.over:
            return
        labels = _labels(session)
        for number, label in enumerate(labels.values(), 1):
            print(f"{number:>4}. {label}")
        if legend := seat_legend(session.frame(), list(labels.values())):
            print(f"Here {legend}.")
        action = _ask(session, adviser)
        if action is None:
            print("The game was left unfinished.")
            return
        session.play(action)


def _labels(session: Session) -> dict[str, str]:
    frame = session.frame()
    return {name: frame.label(name) for name in session.moves()}


def _ask(session: Session, adviser: str) -> int | None:
    """A legal action, or None to quit."""
    variant = session.env.variant
    numbered = {str(number): name for number, name in enumerate(session.moves(), 1)}
    known = {label.lower(): name for name, label in _labels(session).items()} | numbered
    while True:
        try:
            answer = input("> ").strip()
        except EOFError:
            return None
        match answer.lower():
            case "quit" | "q" | "exit":
                return None
            case "" | "help" | "?":
                print(HELP)
            case "rules":
                _print_wrapped(rules_text(variant))
            case "cards":
                _print_wrapped(card_notes(variant.game_spec.cards))
            case "hint":
                _print_hint(session, adviser)
            case words if words.startswith("hint "):
                try:
                    _print_hint(session, answer.split(maxsplit=1)[1])
                except InputError as error:
                    print(error)
            case number if number.isdigit() and number not in numbered:
                print(f"The moves are numbered 1 to {len(numbered)}.")
            case _:
                try:
                    return parse_move(session.env, known.get(answer.lower(), answer))
                except IllegalActionError as error:
                    print(error)


def _print_hint(session: Session, adviser: str) -> None:
    moves, value = session.hint(adviser)
    print(f"{adviser} would play" + ("" if value is None else f" (expected payoff {value:+.2f})"))
    chances = dict(moves)
    for number, (name, label) in enumerate(_labels(session).items(), 1):
        print(f"{chances[name]:>6.0%} {number:>3}. {label}")


def _print_wrapped(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    print("\n".join(textwrap.fill(line, width) for line in text.splitlines()))
