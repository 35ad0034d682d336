"""`bunny score`: an agent or a sweep against the held-out opponents, or scorecards side by side."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from bunny_envs.agents.policies.policy import POLICY_FILE
from bunny_envs.cli.shared import (
    AsJson,
    AssumeSame,
    GamesFolder,
    Ray,
    Seed,
    Workers,
    console,
    playing_games,
)
from bunny_envs.errors import InputError, import_extra
from bunny_envs.score import Scorecard, ScoreComparison, compare_scores, print_scorecard, run_score
from bunny_envs.score.folder import PLAN_FILE
from bunny_envs.score.scorecard import SCORE_FILE

_BUILT_IN = re.compile(r"random|heuristic|pretrained(-\d+)?")


def command(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="Agents, of which several for one task are seeds. Or a sweep's folder. Or "
            "scorecards to compare, each as PATH or NAME=PATH.",
        ),
    ],
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            "--task", metavar="NAME", help="A task such as dumb_bunny-2p, or a game; repeatable."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call the agent in reports.")] = None,
    networks: Annotated[
        list[str] | None,
        typer.Option(
            "--network", metavar="MODULE:NAME", help="Your own network in a sweep; repeatable."
        ),
    ] = None,
    search: Annotated[
        bool | None,
        typer.Option(help="Measure what search gains against an agent. Off for a sweep."),
    ] = None,
    fraction: Annotated[
        float, typer.Option(help="Play this share of the games, for a slow agent or a first look.")
    ] = 1.0,
    seed: Seed = 0,
    protocol: Annotated[
        int | None,
        typer.Option(help="The protocol's version. By default the newest, or that of --out."),
    ] = None,
    out: GamesFolder = None,
    assume_same: AssumeSame = False,
    as_json: AsJson = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Score an agent or a sweep against held-out opponents, or compare scorecards."""
    games: dict[str, Any] = {"fraction": fraction, "seed": seed, "workers": workers, "ray": ray}
    games |= {"assume_same": assume_same, **({} if search is None else {"search": search})}
    games |= {} if protocol is None else {"protocol": protocol}
    kind, *others = dict.fromkeys(map(_kind, agents))
    if others or (kind == "a sweep" and len(agents) > 1):
        raise InputError(
            "Give agents, or one sweep, or scorecards, but no mixture. To compare them, score each "
            "with --out, and then give the scorecards."
        )
    if kind == "scorecards":
        flags = games | {"fraction": fraction != 1, "name": name, "network": networks}
        _refuse(flags, "scorecards, which play no games")
        found = compare_scores(_scorecards(agents), tasks=tasks or None)
        _show(found, as_json, found.save(out) if out else [])
    elif kind == "a sweep":
        _refuse({"name": name}, "a sweep, whose file names its algorithms")
        sweeps = import_extra("bunny_training.sweeps.score", "train")
        out = sweeps.score_folder(agents[0], out)
        with playing_games(out) as progress:
            games |= {"networks": networks or (), "tasks": tasks or None}
            found = sweeps.score_sweep(agents[0], out=out, progress=progress, **games)
        _show(found, as_json, found.files_in(out))
    else:
        _refuse({"network": networks}, "an agent, which is named as MODULE:NAME@RUN")
        with playing_games(out) as progress:
            games |= {"name": name, "tasks": tasks or None}
            card = run_score(agents, out=out, progress=progress, **games)
        endings = ("json", "md", "tex", "svg")
        _show(card, as_json, [out / f"score.{ending}" for ending in endings] if out else [])


def _kind(word: str) -> str:
    path = Path(_named(word)[1])
    if _BUILT_IN.fullmatch(word) or os.path.isfile(path / POLICY_FILE):
        return "agents"  # even if a folder of that name holds its score
    if path.suffix == ".json" or any(os.path.isfile(path / x) for x in (SCORE_FILE, PLAN_FILE)):
        return "a sweep" if path.name == "summary.json" else "scorecards"
    runs = path.glob("*/*/seed-*/config.toml") if os.path.isdir(path) else ()
    return "a sweep" if os.path.isfile(path / "summary.json") or any(runs) else "agents"


def _named(word: str) -> tuple[str, str]:
    name, equals, path = word.partition("=")
    return (name, path) if equals and not os.path.exists(word) else ("", word)


def _scorecards(words: list[str]) -> dict[str, Scorecard]:
    cards: dict[str, Scorecard] = {}
    for name, path in map(_named, words):
        card = Scorecard.load(path)
        if cards.setdefault(name or card.name, card) is not card:
            raise InputError(f"Two scorecards are called {name or card.name!r}. Use NAME=PATH.")
    return cards


def _refuse(flags: Mapping[str, Any], what: str) -> None:
    for flag in (flag for flag, value in flags.items() if value):
        raise InputError(f"--{flag.replace('_', '-')} is not for {what}.")


def _show(found: Scorecard | ScoreComparison, as_json: bool, saved: list[Path]) -> None:
    if as_json:
        typer.echo(found.to_json())
    elif isinstance(found, Scorecard):
        print_scorecard(found, console())
    else:
        console().print(found.table())
    if saved:
        *names, last = (file.name for file in saved)
        typer.echo(f"Saved {', '.join(names)} and {last} in {saved[0].parent}", err=True)
    else:
        typer.echo("Use --out DIR to save this as JSON, Markdown and LaTeX.", err=True)
