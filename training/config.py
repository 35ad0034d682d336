"""The settings that all algorithms share, and the types of their own hyperparameters."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bunny_envs._support.settings import Real, Settings, Whole


def _as_list(value: Any) -> Any:
    """On the command line, a list is written `a,b`."""
    if not isinstance(value, str):
        return value
    return [item.strip(" '\"") for item in value.strip("[]").split(",") if item.strip()]


MLP = "mlp"
PERCEPTRONS = {MLP: "relu", "gated": "gated"}
"""The built-in networks that play without PyTorch, and the activation of each."""
AGENT_KEYS = ("opponents", "start_from", "teacher")  # of an algorithm's table
VERSION = 2

Share = Annotated[Real, Field(ge=0, le=1)]
"""A setting from 0 to 1."""
Positive = Annotated[Real, Field(gt=0)]
"""A setting above 0."""
Weight = Annotated[Real, Field(ge=0)]
"""A setting of 0 or more."""
Count = Annotated[Whole, Field(ge=1, le=10_000_000)]
"""A whole-number setting from 1 to 10,000,000."""
Size = Annotated[Whole, Field(ge=0)]
"""A whole-number setting of 0 or more."""
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
"""A setting that lists names."""
Widths = Annotated[
    tuple[Annotated[Whole, Field(ge=1, le=4096)], ...],
    BeforeValidator(_as_list),
    Field(min_length=1, max_length=8),
]


class Hyperparameters(Settings):
    """An algorithm's or a network's own settings.

    Agents that an algorithm names in `opponents` or `start_from` are loaded for it.
    """


class Stage(Settings):
    """Game options that hold until this share of the budget is spent."""

    until: Share
    options: dict[str, Any]


class Config(Settings):
    """What all algorithms share. The chosen one's own settings are in the table of its name."""

    version: Whole = Field(
        VERSION, ge=1, le=VERSION, description="The version of this file's format"
    )
    game: str = Field(description="If given, it must be the game that the command names")
    algo: str = Field("ppo", description="The training algorithm, or `module:Class`")
    network: str = Field(MLP, description="`mlp`, `gated`, `gru`, or `module:factory`")
    network_settings: dict[str, Any] = Field({}, description="Those that your own network declares")
    encoder: str = Field(
        "flat", description="What the network sees: `flat`, `dict`, `history` or `history:N`"
    )
    reward: str | None = Field(None, description="A function that shapes rewards, as `module:name`")
    seed: Seed = Field(
        0,
        description="The random seed, which fixes the deals, the initial weights and the sampling",
    )
    minutes: Positive | None = Field(None, description="How many minutes to train for")
    steps: Annotated[Whole, Field(ge=1, lt=2**63)] | None = Field(
        None, description="How many steps to train for, in place of `minutes`"
    )
    device: str = Field("cpu", description="A PyTorch device, such as `cuda`")
    games_on_device: bool = Field(
        False, description="Whether the games and their rollouts are on a `cuda` device too"
    )
    threads: Annotated[Whole, Field(ge=1, le=256)] | None = Field(
        None, description="How many cores to use in all. By default, one for each process"
    )
    processes: Annotated[Whole, Field(ge=1, le=256)] | None = Field(
        None, description="How many processes share the games. By default, one for each core"
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto",
        description="The number type of `mlp`'s matrix products. `sb3` always uses `float32`",
    )
    hidden: Widths = Field(
        (160, 96, 96), description="The width of each hidden layer of a built-in network"
    )
    unroll: Whole = Field(
        16,
        ge=1,
        le=1024,
        description="With memory: how many of a seat's decisions a gradient passes through",
    )
    num_envs: Whole = Field(
        512, ge=1, le=65_536, description="How many games are played in parallel"
    )
    horizon: Whole = Field(
        64, ge=1, le=4096, description="How many steps each of those games plays between updates"
    )
    evaluations: Whole = Field(
        10,
        ge=0,
        le=1000,
        description="How many points the learning curve has, at most one for each update",
    )
    evaluation_deals: Whole = Field(
        200,
        ge=2,
        le=1_000_000,
        description="Deals played for each point. The final evaluation plays ten times as many",
    )
    exploitability: bool | None = Field(
        None, description="Whether evaluations add exact exploitability. The minis' recipes do"
    )
    milestones: Whole = Field(
        0,
        ge=0,
        le=99,
        description="How many earlier policies to keep, evenly spaced. In a sweep, 9 by default",
    )
    checkpoint_seconds: Weight = Field(60, description="Seconds of training between checkpoints")
    curriculum: tuple[Stage, ...] = Field(
        (), description="Stages with easier game options, to train on first"
    )
    options: dict[str, Any] = Field({}, description="The game's options")
