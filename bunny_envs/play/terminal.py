"""Playing and narrating in the terminal."""

import shutil
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from bunny_envs.errors import BunnyError
from bunny_envs.play.session import Hint, Session
from bunny_envs.play.story import Moment, heading
from bunny_envs.play.text import Decision, card_notes, rules_text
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
    with suppress(EOFError):
        while True:
            session.let_agents_play()
            news, told = session.diary.lines[told:], len(session.diary.lines)
            print(f"\n{paint_text(replace(session.frame(), recent=news))}")
            for problem in filter(None, [session.unsaved, session.trouble]):
                print(problem)
            if session.over:
                return
            if session.trouble:
                _answer("Press Enter to ask it again, or type quit. ")
            else:
                session.play(session.env.variant.action(_ask(session, adviser)))
    print("The game was left unfinished.")


def _answer(prompt: str) -> str:
    """What the person types. Quitting is as if the input had ended."""
    answer = input(prompt).strip()
    if answer.lower() in ("quit", "q", "exit"):
        raise EOFError
    return answer


def _ask(session: Session, adviser: str) -> str:
    """List the legal moves, and take commands until the person names one."""
    variant, decision = session.env.variant, Decision(session.env.states)
    numbered = {str(number): name for number, name in enumerate(decision.moves, 1)}
    for number, name in numbered.items():
        print(f"{number:>4}. {decision.labels[name]}")
    if legend := seat_legend(session.frame(), list(decision.labels.values())):
        print(f"Here {legend}.")
    while True:
        answer = _answer("> ")
        try:
            match answer.lower().split(maxsplit=1):
                case [] | ["help" | "?"]:
                    print(HELP)
                case ["rules"]:
                    _print_wrapped(rules_text(variant))
                case ["cards"]:
                    _print_wrapped(card_notes(variant.game_spec.cards))
                case ["hint", *named]:
                    hint = session.hint(answer.split(maxsplit=1)[1] if named else adviser)
                    _print_hint(hint, decision)
                case [number] if number.isdigit() and number not in numbered:
                    print(f"The moves are numbered 1 to {len(numbered)}.")
                case _:
                    return numbered.get(answer) or decision.read(answer)
        except BunnyError as error:
            print(error)


def _print_hint(hint: Hint, decision: Decision) -> None:
    worth = "" if hint.value is None else f" (expected payoff {hint.value:+.2f})"
    print(f"{hint.adviser} would play{worth}")
    chances = dict(hint.moves)
    for number, (name, label) in enumerate(decision.labels.items(), 1):
        print(f"{chances[name]:>6.0%} {number:>3}. {label}")


def _print_wrapped(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    print("\n".join(textwrap.fill(line, width) for line in text.splitlines()))
