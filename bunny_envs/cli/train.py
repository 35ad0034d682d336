"""`bunny train`"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table

from bunny_envs.cli.shared import GameName, Players, Sets, console, game_options, pairs
from bunny_envs.errors import import_extra
from bunny_envs.games import load_game

INTERRUPTED = 130

Minutes = Annotated[float | None, typer.Option(help="Train for this long.")]
Steps = Annotated[int | None, typer.Option(help="Train for this many decisions, repeatably.")]
RunSeed = Annotated[int | None, typer.Option("--seed", help="Fixes every random choice.")]
ConfigFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, in TOML.")]
Tunes = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A config key, such as ppo.clip=0.1; repeatable."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="By default, a new one in runs/.")]
Device = Annotated[str | None, typer.Option(help="A PyTorch device, such as cuda.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]


def command(
    game: GameName,
    players: Players = None,
    algo: Annotated[str | None, typer.Option(help="ppo (default), mmd, dmc, nfsp or sb3.")] = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: RunSeed = None,
    config: ConfigFile = None,
    out: Out = None,
    device: Device = None,
    sets: Sets = None,
    tune: Tunes = None,
    resume: Resume = False,
) -> None:
    """Train an agent by self-play, and play it against the baselines."""
    found = load_game(game)
    flags = {"algo": algo, "minutes": minutes, "steps": steps, "seed": seed, "device": device}
    settings = given_settings(flags, tune, game_options(players, sets))
    training = import_extra("bunny_training.run", "train")
    team = training.Team()
    run = training.run_job(*training.prepare(found, settings, out, config, resume), resume=resume)
    team.disband()
    if not team.leads:
        return
    if run.results is None:
        console().print(
            f"Stopped. The weights so far are in {run.folder}. To go on:\n"
            f"{shlex.join(['bunny', 'train', game, '--out', str(run.folder), '--resume'])}",
            soft_wrap=True,
        )
        raise typer.Exit(INTERRUPTED)
    console().print(score_table(run.results["scores"]))
    console().print(f"The agent's name is its folder: {run.folder}", soft_wrap=True)


def given_settings(
    flags: Mapping[str, Any], tune: list[str] | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """The command line as a layer of config."""
    config = import_extra("bunny_training.config", "train")
    named = {key: value for key, value in flags.items() if value is not None}
    if options:
        named["options"] = options
    return dict(config.merged(config.nested(pairs(tune, "--tune")), named))


def score_table(scores: Mapping[str, Mapping[str, Any]]) -> Table:
    table = Table(
        "Against", box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), caption="Seats rotated; 95% intervals"
    )
    for heading in ("Games", "Win rate", "Par", "Payoff", "Stalls"):
        table.add_column(heading, justify="right")
    for opponent, score in scores.items():
        table.add_row(
            opponent,
            f"{score['games']:,}",
            "{:.1%} ({:.1%}-{:.1%})".format(*score["win_rate"]),
            f"{score['par']:.0%}",
            "{:+.2f} ({:+.2f}, {:+.2f})".format(*score["payoff"]),
            f"{score['stall_rate']:.1%}",
        )
    return table
