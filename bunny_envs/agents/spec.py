"""An agent's name, parsed into a value that names its weights explicitly.

name   = ["lookahead:" N ":"] player | "lookahead:" N
player = "random" | "heuristic" | "ismcts:" N | CODE | [CODE "@"] ["transfer:"] (SET | PATH)
"""

import os
import re
from dataclasses import dataclass, replace
from typing import Literal

from bunny_envs._support.settings import whole_number
from bunny_envs.agents.pretrained import newest_set
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.variant import Variant

MAX_ITERATIONS, MAX_WORLDS = 1_000_000, 100_000


@dataclass(frozen=True)
class AgentSpec:
    """What an agent's name says. `str(spec)` is a name that means the same in every release.

    Attributes:
        kind: The player: a baseline, tree search, `shipped` weights, weights in a `file`, or what
            a user's `factory` returns.
        source: The set of shipped policies, such as `pretrained-1`, or the path of the weights.
        factory: The `module:attribute` that makes the agent or its network. Making the agent
            imports it, so no file may ask for a spec that has one.
        transfer: Whether the weights may have been trained with another card table.
        iterations: The N of `ismcts:N`.
        worlds: The N of `lookahead:N`, or 0 if the player does not look ahead.
    """

    kind: Literal["random", "heuristic", "ismcts", "shipped", "file", "factory"]
    source: str = ""
    factory: str = ""
    transfer: bool = False
    iterations: int = 0
    worlds: int = 0

    @property
    def shipped(self) -> str:
        """The set of shipped policies that the weights come from; empty for other agents."""
        return self.source if self.kind == "shipped" else ""

    def __str__(self) -> str:
        weights = "transfer:" * self.transfer + self.source
        player = "@".join(filter(None, [self.factory, weights])) or self.kind
        count = f":{self.iterations}" if self.iterations else ""
        return (f"lookahead:{self.worlds}:" if self.worlds else "") + player + count


def parse_agent(
    name: str | os.PathLike[str], variant: Variant, pretrained: str | None = None
) -> AgentSpec:
    """Parse an agent's name. This imports no code and opens no weights.

    Args:
        name: One of the names that `make_agent` takes.
        variant: The table at which the agent will play.
        pretrained: The set that a plain `pretrained` stands for. By default it is the newest set
            that has a policy for this table.
    """
    name = os.fspath(name)
    if not name.startswith("lookahead:"):
        return _player(name, variant, pretrained)
    found = re.fullmatch(r"lookahead:(\d{1,19})(?::(?!lookahead:)(.+))?", name, re.DOTALL)
    if not found:
        raise InputError(
            "Give lookahead a number of worlds and then, if you like, a policy, as in "
            f"lookahead:128 or lookahead:128:runs/mine; got {name!r:.80}."
        )
    worlds = whole_number("The N of lookahead:N", int(found[1]), 1, MAX_WORLDS)
    return replace(_player(found[2] or "pretrained", variant, pretrained), worlds=worlds)


def _player(name: str, variant: Variant, pretrained: str | None) -> AgentSpec:
    if name in ("random", "heuristic"):
        return AgentSpec("random" if name == "random" else "heuristic")
    if name.partition(":")[0] == "ismcts":
        if not (found := re.fullmatch(r"ismcts:(\d{1,19})", name)):
            raise InputError(
                f"Give search a number of iterations, as in ismcts:1000; got {name!r:.80}."
            )
        iterations = whole_number("The N of ismcts:N", int(found[1]), 1, MAX_ITERATIONS)
        return AgentSpec("ismcts", iterations=iterations)

    factory, at, weights = name.partition("@")
    if not _is_code(factory):
        factory, weights = "", name
    elif not at:
        return AgentSpec("factory", factory=factory)
    source = weights.removeprefix("transfer:")
    transfer = source != weights
    if not source:
        raise InputError(f"Unknown agent {name!r:.80}: it names no run or weights file.")
    if source == "pretrained":
        source = pretrained or newest_set(variant)
    is_shipped = re.fullmatch(r"pretrained-\d+", source)
    return AgentSpec("shipped" if is_shipped else "file", source, factory, transfer)


def _is_code(name: str) -> bool:
    module, colon, attribute = name.partition(":")
    words = [*module.split("."), *attribute.split(".")]
    return bool(colon) and module != "transfer" and all(word.isidentifier() for word in words)
