"""Running the checks on a game."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.conformance.descriptions import descriptions
from bunny_envs.conformance.environments import ENVIRONMENT_CHECKS
from bunny_envs.conformance.facts import facts
from bunny_envs.conformance.faults import Fault, in_debug_mode, source_of
from bunny_envs.conformance.hiding import agents, leaks, resamples
from bunny_envs.conformance.runs import soak, usable_seed
from bunny_envs.conformance.sample import Sample
from bunny_envs.conformance.twins import twins
from bunny_envs.conformance.windows import windows
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError, KernelError
from bunny_envs.games import load_game, make_variant
from bunny_envs.runtime.state.variant import Variant

DEFAULT_GAMES, MAX_GAMES = 24, 1000
_AUDITED_FOR_EACH_GAME = 8


def rules(sample: Sample) -> None:
    """Games end, conserve cards, always offer a move and pay as they should, at any turn limit."""
    sample.can("rules (lost cards)", "census")
    soak(sample.variant, _AUDITED_FOR_EACH_GAME * len(sample.seeds), sample.seed)
    for max_turns in (1, sample.variant.players + 1):
        try:
            soak(make_variant(sample.variant, max_turns=max_turns), len(sample.seeds), sample.seed)
        except Fault as fault:
            raise Fault(f"With max_turns={max_turns}: {fault}") from fault


_GAME_CHECKS = (rules, leaks, resamples, twins, windows, agents, facts, descriptions)
CHECKS: dict[str, Callable[[Sample], None]] = {
    check.__name__: check for check in (*_GAME_CHECKS, *ENVIRONMENT_CHECKS)
}
_NEEDS = {
    "leaks": ["resampling"],
    "resamples": ["resampling"],
    "twins": ["resampling"],
    "windows": ["resampling", "scene"],
    "agents": ["resampling"],
    "descriptions": ["resampling", "scene"],
}


@dataclass(frozen=True)
class Report:
    """How one table fared. `faults` holds the first that each failed check found."""

    variant: Variant
    seed: int
    passed: list[str] = field(default_factory=list)
    faults: dict[str, Fault] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    """Each check, or part of one, that could not run, and the parts that the game lacks for it."""


def check_variant(
    variant: Variant, *, seed: int = 0, games: int = DEFAULT_GAMES, only: Iterable[str] = ()
) -> Report:
    """Run all checks, or those in `only`, on this many `games` of a `variant`, from `seed` up."""
    names = [choice("check", name, CHECKS) for name in only] or list(CHECKS)
    sample = Sample(variant, whole_number("games", games, 1, MAX_GAMES), usable_seed(seed))
    report = Report(variant, sample.seed, notes=sample.notes, skipped=sample.skipped)
    for name in names:
        if not sample.can(name, *_NEEDS.get(name, [])):
            continue
        if fault := _fault_in(name, sample):
            report.faults[name] = fault
        else:
            report.passed.append(name)
        if "rules" in report.faults:  # the other checks could hang on such a game
            break
    return report


def _fault_in(name: str, sample: Sample) -> Fault | None:
    try:
        CHECKS[name](sample)
    except Fault as fault:
        return fault
    except KernelError:
        raise
    except Exception as error:  # a game's own code may fail in any way
        found = Fault(f"{type(error).__name__}: {error}{source_of(error)}")
        found.__cause__ = error
        if isinstance(error, IndexError) and not (source_of(error) or sample.chosen.debug):
            again = Sample(in_debug_mode(sample.chosen), len(sample.seeds), sample.seed)
            return _fault_in(name, again) or found
        return found
    return None


def tables(game: str | Game, **options: Any) -> tuple[list[Variant], dict[int, InputError]]:
    """The variant at each player count that the options allow, and why the others are refused."""
    found = load_game(game)
    if "num_players" in options:
        return [make_variant(found, **options)], {}
    variants, refused = [], {}
    for players in found.players:
        try:
            variants.append(make_variant(found, num_players=players, **options))
        except InputError as error:
            refused[players] = error
    if not variants:
        raise refused[found.players[0]]
    return variants, refused


def check(
    game: str | Game,
    *,
    seed: int = 0,
    games: int = DEFAULT_GAMES,
    only: Iterable[str] = (),
    **options: Any,
) -> list[Report]:
    """Check a game at every player count, and raise the first `Fault`.

    Args:
        game: A name, `module:attribute` or `Game`.
        seed: The seed of the first deal.
        games: How many games the positions come from, at each player count.
        only: The names of the checks to run. By default, all.
        **options: The game's options. With `num_players`, only that table is checked.
    """
    names, reports = list(only), []
    for variant in tables(game, **options)[0]:
        reports.append(check_variant(variant, seed=seed, games=games, only=names))
        for name, fault in reports[-1].faults.items():
            fault.add_note(f"Found by the check {name!r} on {variant}, with seed={seed}.")
            raise fault
    return reports
