"""Keeping finished blocks in files, each with a checksum that ties it to its run and its place."""

import zipfile
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from bunny_envs._support.files import atomic_file
from bunny_envs._support.tensors import checksum
from bunny_envs.arena.matches.plan import Block
from bunny_envs.arena.matches.referee import BlockResult


class BlockStore(ABC):
    """The files of one plan's blocks."""

    @abstractmethod
    def file(self, block: Block) -> Path: ...

    @abstractmethod
    def about(self, block: Block) -> dict[str, object]:
        """All that fixes a block's games, as JSON data."""

    def accepts_unsigned(self, block: Block, played: BlockResult) -> bool:
        """Whether to trust games that were stored with no checksum."""
        return False

    def save(self, block: Block, played: BlockResult) -> None:
        arrays = played._asdict()
        self.file(block).parent.mkdir(exist_ok=True)
        with atomic_file(self.file(block)) as file:
            np.savez(file, sha256=checksum(self.about(block), arrays), **arrays)

    def load(self, block: Block) -> BlockResult | None:
        """A saved block; None if it is missing or damaged, or holds other games."""
        try:
            with self.file(block).open("rb") as file, np.load(file) as arrays:
                if any(part.compress_type != zipfile.ZIP_STORED for part in arrays.zip.infolist()):
                    return None  # it could unpack to any size
                played = BlockResult(*(np.asarray(arrays[field]) for field in BlockResult._fields))
                stored = str(arrays["sha256"]) if "sha256" in arrays else None
        except Exception:  # zipfile and NumPy raise a dozen kinds of error for damaged bytes
            return None
        if stored is None:
            return played if self.accepts_unsigned(block, played) else None
        return played if stored == checksum(self.about(block), played._asdict()) else None
