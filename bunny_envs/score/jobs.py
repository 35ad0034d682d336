"""The pieces of work that a score is cut into. Each can be done elsewhere, and saved."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.intervals import Interval
from bunny_envs._support.tensors import checksum
from bunny_envs.arena.blocks import read_block, write_block
from bunny_envs.arena.gains import default_deals, search_gain
from bunny_envs.arena.plan import Block
from bunny_envs.arena.referee import BlockResult, play_block
from bunny_envs.errors import InputError
from bunny_envs.score.entries import Fixture, TaskEntry

_GAIN_FORMAT = FileFormat("score-gain")
_MAX_GAIN_BYTES = 10_000


class BlockJob(NamedTuple):
    """A block of games against the population."""

    fixture: Fixture
    block: Block

    @property
    def games(self) -> int:
        return self.block.deals * self.fixture.plan.matches[0].orders

    def play(self) -> BlockResult:
        return play_block(self.fixture.plan, self.fixture.entrants, self.block)

    def save(self, folder: Path, played: BlockResult) -> None:
        write_block(self._file(folder), played, self._about())

    def load(self, folder: Path) -> BlockResult | None:
        """None if its file is missing or damaged, or holds other games."""
        played, sound = read_block(self._file(folder), self._about()) or (None, False)
        return played if sound else None

    def _file(self, folder: Path) -> Path:
        return folder / f"{self.fixture.entry.place}_{self.fixture.name}_{self.block.first}.npz"

    def _about(self) -> dict[str, object]:
        """The plan's seed stands for the task and the opponents."""
        return {"agent": self.fixture.entry.identity, "at": [self.fixture.plan.seed, *self.block]}


class GainJob(NamedTuple):
    """What search with an agent's own policy gains against it."""

    entry: TaskEntry
    deals: int
    seed: int

    @classmethod
    def of(cls, entry: TaskEntry, seed: int, fraction: float) -> "GainJob":
        deals = max(round(fraction * default_deals(entry.entrant)), 2)
        return cls(entry, deals, entry.seed_for("gain", seed))

    @property
    def games(self) -> int:
        return self.deals * self.entry.task.players

    def play(self) -> Interval:
        variant, agent = self.entry.task.variant, self.entry.entrant.seated(0)
        return search_gain(variant, agent, deals=self.deals, seed=self.seed).gain

    def save(self, folder: Path, gain: Interval) -> None:
        _GAIN_FORMAT.write_json(self._file(folder), {"gain": gain, "sha256": self._checksum(gain)})

    def load(self, folder: Path) -> Interval | None:
        with suppress(InputError, pydantic.ValidationError):
            data = _GAIN_FORMAT.read_json(self._file(folder), _MAX_GAIN_BYTES)
            gain = pydantic.TypeAdapter(Interval).validate_python(data.get("gain"))
            if data.get("sha256") == self._checksum(gain):
                return gain
        return None

    def _file(self, folder: Path) -> Path:
        return folder / f"{self.entry.place}_gain.json"

    def _checksum(self, gain: Interval) -> str:
        return checksum({"agent": self.entry.identity, "at": self[1:], "gain": gain}, {})
