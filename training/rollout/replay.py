"""Replay buffers, for algorithms that learn from past rollouts."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor


class ReplayBuffer:
    """Named columns of at most `capacity` rows.

    It keeps the latest rows or, as a `reservoir`, a uniform sample of all that it was ever given.
    """

    def __init__(self, capacity: int, *, reservoir: bool, **rows: Tensor) -> None:
        """`rows` has one example row for each column, which gives its shape, type and device."""
        self.capacity, self.reservoir = capacity, reservoir
        self.seen = 0
        self._columns = {name: row.new_empty(capacity, *row.shape) for name, row in rows.items()}

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    def add(self, rng: np.random.Generator, **columns: Tensor) -> None:
        """Add the rows of these `columns`. `rng` picks which of them a reservoir keeps."""
        count = len(next(iter(columns.values())))
        places = self.seen + np.arange(count)
        self.seen += count
        if self.reservoir:
            places = np.where(places < self.capacity, places, rng.integers(places + 1))
        else:
            places %= self.capacity
        # Where two rows fall on one place, the later stays.
        places, from_end = np.unique(places[::-1], return_index=True)
        kept = places < self.capacity
        targets, sources = self._rows(places[kept]), self._rows(count - 1 - from_end[kept])
        for name, column in columns.items():
            self._columns[name].index_copy_(0, targets, column.index_select(0, sources))

    def sample(
        self, size: int, rng: np.random.Generator, device: torch.device
    ) -> dict[str, Tensor]:
        """Each column at `size` rows that `rng` draws with replacement, on `device`."""
        rows = self._rows(rng.integers(len(self), size=size))
        return {name: each.index_select(0, rows).to(device) for name, each in self._columns.items()}

    def _rows(self, numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(numbers).to(next(iter(self._columns.values())).device)

    def state_dict(self) -> dict[str, Tensor]:
        filled = {name: column[: len(self)] for name, column in self._columns.items()}
        return filled | {"seen": torch.tensor(self.seen)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self.seen = int(state["seen"])
        if self.seen < 0:
            raise ValueError("a replay buffer has a negative size")
        for name, column in self._columns.items():
            column[: len(self)].copy_(state[name])
