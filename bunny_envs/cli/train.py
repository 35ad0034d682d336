"""`bunny train`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from bunny_envs._support.intervals import Interval
from bunny_envs._support.tables import Table
from bunny_envs.cli.shared import INTERRUPTED, GameName, Players, Sets, console, game_options, pairs
from bunny_envs.errors import import_extra, shell_command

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
Algo = Annotated[
    str | None, typer.Option(help="ppo (default), mmd, dmc, nfsp, sb3, or module:Class.")
]
NetworkName = Annotated[str | None, typer.Option(help="mlp, gated, gru, or module:factory.")]
EncoderName = Annotated[
    str | None, typer.Option(help="flat (default), dict, history or history:N.")
]
Reward = Annotated[
    str | None, typer.Option(metavar="MODULE:NAME", help="A function that shapes the rewards.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
AssumeSame = Annotated[
    bool, typer.Option("--assume-same", help="Go on with code or agents that cannot be checked.")
]
_CODE = ("algo", "network", "reward")


def command(
    game: GameName,
    players: Players = None,
    algo: Algo = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: RunSeed = None,
    config: ConfigFile = None,
    out: Out = None,
    device: Device = None,
    sets: Sets = None,
    tune: Tunes = None,
    resume: Resume = False,
    assume_same: AssumeSame = False,
    network: NetworkName = None,
    encoder: EncoderName = None,
    reward: Reward = None,
) -> None:
    """Train an agent by self-play, and play it against the baselines."""
    flags = {"algo": algo, "minutes": minutes, "steps": steps, "seed": seed, "device": device}
    flags |= {"network": network, "encoder": encoder, "reward": reward}
    settings = given_settings(flags, tune, game_options(players, sets))
    training = import_extra("bunny_training", "train")
    group = training.distributed.ProcessGroup()
    run = training.train(
        game, out=out, config=config, resume=resume, assume_same=assume_same, **settings
    )
    group.destroy()
    if not group.is_main:
        return
    if run.results is None:
        code = [f"--{key}={settings[key]}" for key in _CODE if ":" in settings.get(key, "")]
        again = shell_command("bunny", "train", game, "--out", run.folder, "--resume", *code)
        typer.echo(f"Stopped. The weights so far are in {run.folder}. To go on:\n{again}")
        raise typer.Exit(INTERRUPTED)
    console().print(_table(run.results["scores"], run.policy.variant.rate_name))
    if "exploitability" in run.results:
        console().print(f"Its exact exploitability is {run.results['exploitability']:.6f}")
    console().print(f"The agent's name is {agent_name(run.policy, run.folder)}", soft_wrap=True)


def agent_name(policy: Any, folder: Path) -> str:
    if getattr(policy, "is_users", False):
        return f"its network and its folder: {policy.network.name}@{folder}"
    return f"its folder: {folder}"


def given_settings(flags: dict[str, Any], tune: list[str] | None, options: dict[str, Any]) -> Any:
    from_flags = import_extra("bunny_training.runs.resolve", "train").from_flags
    return from_flags(flags | {"options": options or None}, pairs(tune, "--tune"))


def _table(scores: Mapping[str, Mapping[str, Any]], rate_name: str) -> Table:
    rows = [
        (
            *(opponent, f"{score['games']:,}", f"{Interval(*score['win_rate']):.1%}"),
            *(f"{score['par']:.0%}", f"{Interval(*score['payoff']):+.2f}"),
            f"{score['stall_rate']:.1%}",
        )
        for opponent, score in scores.items()
    ]
    header = "Against", "Games", rate_name.capitalize(), "Par", "Payoff", "Stalls"
    return Table(header, rows, note="Seats rotated, with 95% intervals.")
