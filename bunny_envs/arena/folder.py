"""An arena's output folder: its plan, and a file for each finished block."""

import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.folders import lock_folder
from bunny_envs._support.settings import Settings, first_problem
from bunny_envs._support.tensors import checksum
from bunny_envs._support.text import one_line
from bunny_envs.agents.pretrained import FIRST, SETS
from bunny_envs.arena.blocks import plays_out, read_block, write_block
from bunny_envs.arena.plan import MAX_TABLES, Block, Plan, Seats, one_against_copies
from bunny_envs.arena.referee import BlockResult
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.version import __version__

FORMAT = FileFormat("arena", version=2, version_key="format", named=False)
PLAN_FILE = "plan.json"
GAMES_FILE = "games.csv"
_MAX_PLAN_BYTES = 20_000_000
_LEFTOVERS = (".lock", ".part", ".partial")  # of a run that was killed before it saved its plan


@dataclass(frozen=True)
class ArenaGame:
    """One game of an arena, as `read_game` gives it.

    Attributes:
        variant: The game and its options.
        seed: The seed that `env.reset` needs to deal this game.
        episode: Which deal of that seed it was. In an arena, always 0.
        actions: The legal actions that were played, in order.
        agents: The name of the agent in each seat.
        payoffs: Each seat's result.
        stalled: Whether the game reached `max_turns`.
        forfeiter: The seat that failed to move after the last action, or None.
        forfeit_reason: Why it failed, or an empty string.
    """

    variant: Variant
    seed: int
    episode: int
    actions: tuple[int, ...]
    agents: tuple[str, ...]
    payoffs: tuple[float, ...]
    stalled: bool
    forfeiter: int | None
    forfeit_reason: str


class _PlanFile(pydantic.BaseModel):
    """The plan file, below its version header."""

    bunny_envs: str
    variant: dict[str, Any]
    fingerprints: Annotated[tuple[str, ...], pydantic.FailFast()]
    pretrained: str = FIRST  # the set of policies that this word stood for
    plan: Plan
    sha256: str | None = None  # the first release wrote none, here or in its blocks

    def terms(self) -> dict[str, Any]:
        """What a rerun must share with the run that it continues."""
        plan = self.plan
        return {
            "game": f"{self.variant.get('game')}-v{self.variant.get('version')}",
            "options": self.variant.get("options"),
            "card table": self.variant.get("cards"),
            "agents": list(plan.names),
            "seed": plan.seed,
            "tables": [",".join(plan.names[n] for n in match.table) for match in plan.matches],
            "block sizes": [match.block for match in plan.matches],
            **{
                f"weights or code for {name!r}": fingerprint
                for name, fingerprint in zip(plan.names, self.fingerprints, strict=False)
            },
        }

    def about(self, block: Block) -> dict[str, object]:
        """All that fixes a block's games."""
        match = self.plan.matches[block.match]
        return {
            "variant": self.variant,
            "agents": [self.plan.names, self.fingerprints],
            "place": [self.plan.seed, *match.table, *block],
        }


class _FirstMatch(Settings):
    agent: int
    opponent: int
    block: int


class _FirstPlan(pydantic.BaseModel):
    players: Seats
    matches: Annotated[list[_FirstMatch], pydantic.Field(max_length=MAX_TABLES, fail_fast=True)]


class _FirstPlanFile(pydantic.BaseModel):
    plan: _FirstPlan


def _with_tables(data: dict[str, Any]) -> dict[str, Any]:
    """A plan of version 1, whose matches were all of one agent against copies of another."""
    plan = _FirstPlanFile.model_validate(data).plan
    matches = [
        {"table": one_against_copies(m.agent, m.opponent, plan.players), "block": m.block}
        for m in plan.matches
    ]
    return data | {"plan": data["plan"] | {"matches": matches}, "pretrained": FIRST}


def holds_other_files(folder: Path, plan: Path) -> bool:
    """Whether this place is taken by something other than a run with that plan file."""
    used = any(not entry.name.endswith(_LEFTOVERS) for entry in folder.glob("*"))
    return folder.is_file() or (used and not plan.exists())


class ArenaFolder:
    """Blocks can be used after `open`, or while `running`."""

    header: _PlanFile
    variant: Variant

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def earlier(self) -> _PlanFile | None:
        """The plan of the run that is here, if there is one."""
        return self._read_header() if (self.path / PLAN_FILE).is_file() else None

    @contextmanager
    def running(
        self, variant: Variant, plan: Plan, fingerprints: Sequence[str], pretrained: str
    ) -> Iterator[None]:
        """Hold the folder for a run: a new one, or the same as the one that is here."""
        file = self.path / PLAN_FILE
        if holds_other_files(self.path, file):
            raise InputError(f"{self.path} is in use, and not by an arena. Name a new folder.")
        header = _PlanFile(
            bunny_envs=__version__,
            variant=variant.spec(),
            fingerprints=tuple(fingerprints),
            pretrained=pretrained,
            plan=plan,
        )
        data = FORMAT.header() | header.model_dump(mode="json", exclude={"sha256"})
        header.sha256 = checksum(data, {})
        with lock_folder(self.path):
            if file.exists():
                old = self._read_header()
                self._check_same_run(old, header)
                if old.plan.deals < plan.deals:
                    (self.path / GAMES_FILE).unlink(missing_ok=True)  # its indexes will shift
                if old.sha256 is None:
                    header.sha256 = None  # its blocks have none either
            FORMAT.write_json(file, data | {"sha256": header.sha256}, indent=2)
            self.header, self.variant = header, variant
            (self.path / "blocks").mkdir(exist_ok=True)
            yield

    def _check_same_run(self, old: _PlanFile, new: _PlanFile) -> None:
        before = old.terms()
        for term, value in new.terms().items():
            if before.get(term) != value:
                was = "" if term == "card table" else f" (it has {one_line(str(before.get(term)))})"
                raise InputError(
                    f"{self.path} holds a run that differs in its {term}{was}. Name a new folder."
                )
        if new.plan.deals < old.plan.deals:
            raise InputError(
                f"{self.path} holds a run of {old.plan.deals} deals. "
                "Ask for at least as many, or name a new folder."
            )

    def open(self, game: str | Game | None = None) -> Plan:
        """Read the plan that is here. Pass `game` for one from outside the package."""
        self.header = self._read_header()
        self.variant = variant_from_spec(self.header.variant, str(self.path), game)
        if self.header.plan.players != self.variant.players:
            raise InputError(f"{self.path / PLAN_FILE} is damaged: its numbers of players differ.")
        return self.header.plan

    def _read_header(self) -> _PlanFile:
        file = self.path / PLAN_FILE
        if not file.is_file():
            raise InputError(f"{self.path} is not an arena's folder: it has no {PLAN_FILE}.")
        data = FORMAT.read_json(file, _MAX_PLAN_BYTES)
        try:
            header = _PlanFile.model_validate(_with_tables(data) if data["format"] == 1 else data)
        except pydantic.ValidationError as error:
            problem = " ".join(first_problem(error)).strip()
            raise InputError(f"Cannot read {file}: {problem}.") from None
        data.pop("sha256", None)
        if header.pretrained not in SETS:
            raise InputError(
                f"{file} needs the policies {header.pretrained!r:.40}. Upgrade bunny-envs."
            )
        if header.sha256 not in (None, checksum(data, {})):
            raise InputError(f"{file} is damaged: its contents do not match its checksum.")
        return header

    def save(self, block: Block, played: BlockResult) -> None:
        write_block(self._block_file(block), played, self.header.about(block))

    def load(self, block: Block) -> BlockResult | None:
        """A saved block; None if it is missing or damaged, or holds other games."""
        saved = read_block(self._block_file(block), self.header.about(block))
        if saved is None:
            return None
        played, sound = saved
        if not sound and self.header.sha256 is None:
            plan = self.header.plan
            sides = len(plan.matches[block.match].agents)
            sound = plays_out(played, self.variant, plan.deal_seeds(block), sides)
        return played if sound else None

    def finished(self, block: Block) -> BlockResult:
        played = self.load(block)
        if played is None:
            file = self._block_file(block)
            raise InputError(f"{file} is missing or damaged. Rerun the arena to play its games.")
        return played

    def _block_file(self, block: Block) -> Path:
        return self.path / "blocks" / f"{block.match}-{block.first}.npz"


def read_game(
    folder: str | os.PathLike[str], index: int, game: str | Game | None = None
) -> ArenaGame:
    """One game from an arena's folder. Pass `game` for one from outside the package."""
    store = ArenaFolder(folder)
    plan, index = store.open(game), operator.index(index)
    if not 0 <= index < plan.games:
        raise InputError(f"{store.path} has games 0 to {plan.games - 1}; got {index}.")
    block = plan.block_of(index)
    played = store.finished(block)
    row = index - plan.first_index(block)
    start = played.lengths[:row].sum()
    names = plan.side_names(block.match)
    forfeited = played.forfeiters >= 0
    return ArenaGame(
        variant=store.variant,
        seed=int(plan.deal_seeds(block)[row]),
        episode=0,
        actions=tuple(played.actions[start : start + played.lengths[row]].tolist()),
        agents=tuple(names[side] for side in plan.seatings(block)[row]),
        payoffs=tuple(played.payoffs[row].tolist()),
        stalled=bool(played.stalled[row]),
        forfeiter=int(played.forfeiters[row]) if forfeited[row] else None,
        forfeit_reason=str(played.reasons[forfeited[:row].sum()]) if forfeited[row] else "",
    )
