"""Remakes the pictures in this folder: `python docs/images/remake.py [FOLDER]`."""

import sys
from pathlib import Path

from bunny_envs.games import GAMES, make_variant
from bunny_envs.play.session import Session
from bunny_envs.play.story import Moment, moments
from bunny_envs.render.animation import animate
from bunny_envs.render.picture import paint_picture

SEED = 3
PLAYERS = 3
DEMO_GAME = "kill_the_hippies"
DEMO_STEPS = 16


def first_seat_moments(game: str) -> list[Moment]:
    """What seat 0 sees at each of its decisions, in a game between heuristic agents."""
    session = Session(make_variant(game, num_players=PLAYERS), ["heuristic"], None, SEED)
    session.let_agents_play()
    return list(moments(session.replay(), 0))


def remake(folder: Path) -> None:
    for game in GAMES:
        seen = first_seat_moments(game)
        middle = seen[len(seen) // 3 : 2 * len(seen) // 3]
        richest = max(middle, key=lambda moment: len(moment.moves()))
        picture = paint_picture(richest.frame(), richest.moves())
        picture.save(folder / f"{game}.png", optimize=True)
    demo = first_seat_moments(DEMO_GAME)[-DEMO_STEPS:]
    pictures = (paint_picture(moment.frame(), moment.moves()) for moment in demo)
    (folder / "demo.gif").write_bytes(animate(pictures, 1400))


if __name__ == "__main__":
    remake(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
