"""Golden playthroughs: small text files that pin a version of a game.

`python -m bunny_envs.conformance.golden FOLDER [GAME...]` writes them.
"""

import argparse
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bunny_envs.agents.seating import play_to_end
from bunny_envs.conformance.sample import Player
from bunny_envs.engine.game import Game
from bunny_envs.errors import BunnyError
from bunny_envs.games import PACKAGED, load_game, make_variant
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

FORMAT = "bunny-envs playthrough 1"
_SEED = 0
_BATCH_GAMES, _BATCH_STEPS = 16, 150
_SEPARATOR = " | "
_STRIDE = 7919  # a prime, so that picks do not fall in step with the number of legal actions


def record(game: str | Game) -> str:
    """A heuristic game at the smallest table, move by move, and a digest of play at each table."""
    states = dealt(make_variant(game), _SEED)
    steps = play_to_end(states, Player(states.variant, _SEED).choose)
    names = [states.variant.action_names[actions[0]] for _, actions in steps]
    return "".join(f"{line}\n" for line in _lines(states.variant.game, names))


def first_change(game: str | Game, text: str) -> str:
    """Where the game departs from a recorded playthrough; empty if it does not."""
    expected = text.splitlines()
    names = [line.split(_SEPARATOR, 2)[-1] for line in expected if line.startswith("player_")]
    found = _lines(load_game(game), names)
    for number, line in enumerate([*expected, None], 1):
        try:
            now = next(found, None)
        except BunnyError as error:
            now = str(error)
        if now != line:
            return f"Line {number} was {line!r}, and is now {now!r}."
    return ""


def _lines(game: Game, names: Iterable[str]) -> Iterator[str]:
    states = dealt(make_variant(game), _SEED)
    yield FORMAT
    yield f"{states.variant}, seed {_SEED}. Each line: mover, digest of all views and mask, move."
    for name in names:
        views = [_whole_numbers(states, seat) for seat in range(states.variant.players)]
        yield _SEPARATOR.join((f"player_{states.movers[0]}", _digest(*views, states.masks()), name))
        states.play([states.variant.action(name)])
    yield states.result()
    yield f"Digests of {_BATCH_STEPS} arbitrary moves in each of {_BATCH_GAMES} streams of games:"
    for players in game.players:
        yield f"{players} players: {_batch_digest(make_variant(game, num_players=players))}"


def _batch_digest(variant: Variant) -> str:
    """Moves are picked by arithmetic on the mask, so that no agent or generator is pinned."""
    states = dealt(variant, _SEED + np.arange(_BATCH_GAMES))
    seen = [np.frombuffer("\n".join(variant.action_names).encode(), np.uint8)]
    for step in range(_BATCH_STEPS):
        masks = states.masks()
        picks = (step + 1) ** 2 * (states.all_rows + 1) % _STRIDE % masks.sum(axis=1)
        seen += [_whole_numbers(states, None), masks, states.movers.copy()]
        states.play((masks.cumsum(axis=1) > picks[:, None]).argmax(axis=1))
        seen.append(np.rint(states.payoffs() * 1e4))
        states.restart(states.over.copy())
    return _digest(*seen)


def _whole_numbers(states: States, seat: int | None) -> np.ndarray:
    """Observations as the counts that they stand for, which no platform rounds otherwise."""
    return np.asarray(np.rint(states.observe(seats=seat) * states.variant.view.highs))


def _digest(*arrays: np.ndarray) -> str:
    data = b"".join(array.astype("<i4").tobytes() for array in arrays)
    return hashlib.sha256(data).hexdigest()[:8]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Write golden playthroughs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "games", nargs="*", default=list(PACKAGED), help="names, or module:attribute"
    )
    given = parser.parse_args(arguments)
    try:
        for game in [load_game(name) for name in given.games]:
            given.folder.mkdir(parents=True, exist_ok=True)
            path = given.folder / f"{game.id}.txt"
            path.write_text(record(game), encoding="utf-8", newline="\n")
            print(f"Wrote {path}")
    except (BunnyError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")


if __name__ == "__main__":
    main()
