"""Keeping finished blocks in files, each with a checksum that ties it to its run and its place."""

import zipfile
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from bunny_envs._support.files import atomic_file
from bunny_envs._support.tensors import checksum
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.arena.matches.referee import BlockResult


class BlockStore(ABC):
    """The files of one plan's blocks. No file is replaced by one with fewer games."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._failed_now: set[Block] = set()

    @abstractmethod
    def stem(self, block: Block) -> Path:
        """The path of a block's file, less its ending."""

    @abstractmethod
    def about(self, block: Block) -> dict[str, object]:
        """All that fixes a block's games, as JSON data."""

    def accepts_unsigned(self, block: Block, played: BlockResult) -> bool:
        """Whether to trust games that were stored with no checksum."""
        return False

    def file(self, block: Block) -> Path:
        """A short block, at the end of a match, says its size, so that a longer one stays."""
        is_short = block.deals < self.plan.matches[block.match].block
        return Path(f"{self.stem(block)}{f'+{block.deals}' * is_short}.npz")

    def save(self, block: Block, played: BlockResult) -> None:
        arrays = played._asdict()
        self.file(block).parent.mkdir(exist_ok=True)
        with atomic_file(self.file(block)) as file:
            np.savez(file, sha256=checksum(self.about(block), arrays), **arrays)
        if played.errors.any():
            self._failed_now.add(block)

    def result(self, block: Block) -> BlockResult | None:
        """`load`, but an error of an earlier run is no result: its cause may have passed."""
        played = self.load(block)
        return None if played and played.errors.any() and block not in self._failed_now else played

    def load(self, block: Block) -> BlockResult | None:
        """A saved block; None if it is missing or damaged, or holds other games."""
        unsized = Path(f"{self.stem(block)}.npz")  # where earlier releases put a short one too
        return self._read(self.file(block), block) or self._read(unsized, block)

    def _read(self, path: Path, block: Block) -> BlockResult | None:
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                if any(part.compress_type != zipfile.ZIP_STORED for part in arrays.zip.infolist()):
                    return None  # it could unpack to any size
                played = BlockResult(*(np.asarray(arrays[field]) for field in BlockResult._fields))
                stored = str(arrays["sha256"]) if "sha256" in arrays else None
        except Exception:  # zipfile and NumPy raise a dozen kinds of error for damaged bytes
            return None
        if stored is None:
            return played if self.accepts_unsigned(block, played) else None
        return played if stored == checksum(self.about(block), played._asdict()) else None
