"""An arena's output folder: its plan, and a file for each finished block."""

import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.folders import check_same
from bunny_envs._support.settings import validate_stored
from bunny_envs._support.tensors import checksum
from bunny_envs.agents.pretrained import SETS
from bunny_envs.arena.matches.blocks import BlockStore
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.arena.matches.referee import BlockResult
from bunny_envs.arena.matches.resuming import AgentRecord, recognise
from bunny_envs.arena.matches.runner import Fixture
from bunny_envs.arena.upgrade import plays_out, upgraded
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.state.variant import Variant

FORMAT = FileFormat("arena", version=3, version_key="format", named=False)
PLAN_FILE, RESULTS_FILE = "plan.json", "results.json"
_MAX_PLAN_BYTES = 20_000_000


@dataclass(frozen=True)
class ArenaGame:
    """One game of an arena, as `read_game` gives it.

    Attributes:
        variant: The game and its options.
        seed: The seed that `env.reset` needs to deal this game.
        episode: Which deal of that seed it was. In an arena, always 0.
        actions: The legal actions that were played, in order.
        agents: The name of the agent in each seat.
        payoffs: Each seat's result. A forfeit is lost in every seat of that agent.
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


class PlanFile(pydantic.BaseModel):
    """What `plan.json` holds, below its version header."""

    bunny_envs: str
    variant: dict[str, Any]
    agents: Annotated[tuple[AgentRecord, ...], pydantic.FailFast()]
    pretrained: str  # the set of policies that this word stood for
    plan: Plan
    sha256: str | None = None  # None if its blocks may lack a checksum too

    @pydantic.model_validator(mode="after")
    def _check_agents(self) -> "PlanFile":
        if len(self.agents) != len(self.plan.names):
            raise ValueError("its lists of agents differ")
        return self

    @classmethod
    def read(cls, folder: Path) -> "PlanFile":
        file = folder / PLAN_FILE
        if not file.is_file():
            raise InputError(f"{folder} is not an arena's folder: it has no {PLAN_FILE}.")
        data = FORMAT.read_json(file, _MAX_PLAN_BYTES)
        header = validate_stored(cls, upgraded(data), file)
        if data.pop("sha256", None) not in (None, checksum(data, {})):
            raise InputError(f"{file} is damaged: its contents do not match its checksum.")
        if header.pretrained not in SETS:
            needed = f"{header.pretrained!r:.40}"
            raise InputError(f"{file} needs the policies {needed}. Upgrade bunny-envs.")
        return header

    def terms(self) -> dict[str, Any]:
        """What a rerun must share with the run that it continues."""
        plan = self.plan
        return {
            "game": f"{self.variant.get('game')}-v{self.variant.get('version')}",
            "options": self.variant.get("options"),
            "card table": self.variant.get("cards"),
            "teams": list(plan.team_of),
            "agents": list(plan.names),
            "seed": plan.seed,
            "tables": [",".join(plan.table_names(match)) for match in plan.matches],
            "block sizes": [match.block for match in plan.matches],
        }


class ArenaFolder(BlockStore):
    def __init__(self, path: Path, header: PlanFile, variant: Variant) -> None:
        super().__init__(header.plan)
        self.path, self.header, self.variant = path, header, variant

    def start(self, entrants: Sequence[Entrant], assume_same: bool, device: str | None) -> None:
        """Take over from any run that is here, if it is the same. The folder must be held."""
        if not (self.path / PLAN_FILE).exists():
            self.write_plan(self.plan)
            return
        old, new = PlanFile.read(self.path), self.header
        check_same(self.path, "a run", old.terms(), new.terms())
        is_finished = (self.path / RESULTS_FILE).exists()
        if is_finished and new.plan.deals < old.plan.deals:
            raise InputError(
                f"{self.path} holds a run of {old.plan.deals} deals. "
                "Ask for at least as many, or name a new folder."
            )
        stored = dict(zip(entrants, old.agents, strict=True))
        earlier = Fixture(old.plan, entrants, ArenaFolder(self.path, old, self.variant))
        found = recognise(self.path, stored, [earlier], assume_same=assume_same, device=device)
        new.agents, new.sha256 = tuple(found.values()), old.sha256
        # The reports and their games' indexes stay whole until the longer run has ended.
        self.write_plan(old.plan if is_finished else new.plan)

    def write_plan(self, plan: Plan) -> None:
        header = self.header.model_copy(update={"plan": plan})
        data = FORMAT.header() | header.model_dump(mode="json", exclude={"sha256"})
        signed = None if header.sha256 is None else checksum(data, {})
        FORMAT.write_json(self.path / PLAN_FILE, data | {"sha256": signed}, indent=2)

    def stem(self, block: Block) -> Path:
        return self.path / "blocks" / f"{block.match}-{block.first}"

    def about(self, block: Block) -> dict[str, object]:
        plan = self.plan
        return {
            "variant": self.header.variant,
            "agents": [plan.names, [agent.stamp for agent in self.header.agents]],
            "place": [plan.seed, *plan.matches[block.match].table, *block],
        }

    def accepts_unsigned(self, block: Block, played: BlockResult) -> bool:
        seeds, sides = self.plan.deal_seeds(block), len(self.plan.matches[block.match].agents)
        return self.header.sha256 is None and plays_out(played, self.variant, seeds, sides)

    def finished(self, block: Block) -> BlockResult:
        if played := self.load(block):
            return played
        file = self.file(block)
        raise InputError(f"{file} is missing or damaged. Rerun the arena to play its games.")


def read_game(
    folder: str | os.PathLike[str], index: int, game: str | Game | None = None
) -> ArenaGame:
    """Read game number `index` from an arena's `folder`. Pass `game` if its rules are your own."""
    path, index = Path(folder), operator.index(index)
    header = PlanFile.read(path)
    plan, variant = header.plan, variant_from_spec(header.variant, str(path), game)
    if plan.players != variant.players:
        raise InputError(f"{path / PLAN_FILE} is damaged: its numbers of players differ.")
    if tuple(plan.team_of) != variant.team_of:
        raise InputError(f"The games in {path} were played with other teams than {variant} has.")
    if not 0 <= index < plan.games:
        raise InputError(f"{path} has games 0 to {plan.games - 1}; got {index}.")
    block = plan.block_of(index)
    played = ArenaFolder(path, header, variant).finished(block)
    row = index - plan.first_index(block)
    start = played.lengths[:row].sum()
    names, seatings = plan.side_names(block.match), plan.seatings(block)
    forfeited = played.forfeiters >= 0
    return ArenaGame(
        variant=variant,
        seed=int(plan.deal_seeds(block)[row]),
        episode=0,
        actions=tuple(played.actions[start : start + played.lengths[row]].tolist()),
        agents=tuple(names[side] for side in seatings[row]),
        payoffs=tuple(played.settled(seatings, variant)[row].tolist()),
        stalled=bool(played.stalled[row]),
        forfeiter=int(played.forfeiters[row]) if forfeited[row] else None,
        forfeit_reason=str(played.reasons[forfeited[:row].sum()]) if forfeited[row] else "",
    )
