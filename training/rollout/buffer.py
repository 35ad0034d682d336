"""The rollout buffer: the learner's decisions, chained together seat by seat.

A seat's last decision is closed with its own payoff. Decisions whose return is not known yet are
carried into the next rollout.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bunny_envs.engine.jit.arrays import Flags, FloatRows, Floats, IntRows, Ints
from bunny_envs.errors import InputError
from bunny_envs.runtime.device.parallel import parallel

from ..job import Job

OPEN = -1  # as a successor: the seat has not decided again yet
LAST = -2
"""As a decision's successor: the game ended first."""
_CHECKPOINT_NAMES = {"log_probs": "log_chances", "returns": "targets", "targets": "own_targets"}


def mean(values: Tensor) -> Tensor:
    """The mean of `values`, or zero for a minibatch that came out empty."""
    return values.sum() / max(len(values), 1)


@dataclass
class Transitions:
    """Columns with one row for each decision, in the order of play."""

    inputs: Tensor
    """The standardised observation."""
    secrets: Tensor
    """What the seat did not know. It has no columns unless the collector was asked for them."""
    memory: Tensor
    """The seat's memory before the decision. It has no columns unless the network has one."""
    masks: Tensor
    """1 for each legal action."""
    actions: Tensor
    """The action that the actor chose."""
    log_probs: Tensor
    """That action's log probability, as the actor gave it."""
    values: Tensor
    """The actor's estimate of the seat's return."""
    successors: Tensor
    """The rollout's row for this seat's next decision, or `LAST`; -1 if it is not known yet."""
    rewards: Tensor
    """All that the seat received from this decision until its next, or until the game's end."""
    returns: Tensor
    """The lambda-return, over this seat's own decisions."""
    targets: Tensor = None  # type: ignore[assignment]
    """What the actor gave to learn from. It has no columns unless the actor gave any."""

    def __post_init__(self) -> None:
        if self.targets is None:
            self.targets = self.values.new_empty(len(self), 0)

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: slice | np.ndarray | Tensor) -> "Transitions":
        """A view for a slice, and a copy for row numbers."""
        if isinstance(rows, slice):
            return Transitions(*(column[rows] for column in vars(self).values()))
        numbers = torch.as_tensor(rows, device=self.actions.device)
        return Transitions(*(column.index_select(0, numbers) for column in vars(self).values()))

    def to(self, device: torch.device) -> "Transitions":
        """These decisions on `device`."""
        return Transitions(*(column.to(device) for column in vars(self).values()))

    def mean(self, values: Tensor) -> Tensor:
        """The mean of `values`, which has one for each of these decisions; zero for none.

        If `keep` thinned the rollout, it weights them to stand for all of it.
        """
        return mean(values)


class Weighted(Transitions):
    """Decisions that were drawn with unequal chances."""

    __slots__ = ("weights",)
    weights: Tensor  # the inverse of those chances, scaled to a mean of about 1

    def mean(self, values: Tensor) -> Tensor:
        return mean(values * self.weights)


class Sequences(Transitions):
    """Runs of one seat's decisions, longest first. All their first steps come first, and so on."""

    __slots__ = ("widths",)  # which keeps it out of `vars`, where the columns are
    widths: list[int]  # how many of the runs have each step


def shuffled_sequences(
    transitions: Transitions,
    ready: np.ndarray,
    length: int,
    count: int,
    rng: np.random.Generator,
    device: torch.device,
) -> Iterator[Sequences]:
    """`count` minibatches, which hold each ready row once, in runs of at most `length`."""
    following = np.full(len(transitions) + 1, -1)  # the extra place lets -1 follow -1
    successors = transitions.successors.cpu().numpy()[ready]
    following[ready] = np.where(np.isin(successors, ready), successors, -1)
    starts, blocks = np.setdiff1d(ready, following), [np.empty((0, length), np.int64)]
    while len(starts):
        steps = [starts]
        for _ in range(length):
            steps.append(following[steps[-1]])
        blocks.append(np.stack(steps[:-1], axis=1))
        starts = steps[-1][steps[-1] >= 0]
    for runs in np.array_split(rng.permutation(np.concatenate(blocks)), count):
        by_step = runs[np.argsort((runs < 0).sum(axis=1), kind="stable")].T
        batch = Sequences(**vars(transitions[by_step[by_step >= 0]].to(device)))
        batch.widths = [width for width in (by_step >= 0).sum(axis=1).tolist() if width] or [0]
        yield batch


class RolloutBuffer:
    def __init__(self, job: Job, secrets: int) -> None:
        self._job = job
        self._storage = Transitions(
            inputs=torch.empty(0, job.inputs, dtype=job.dtype),
            secrets=torch.empty(0, secrets, dtype=job.dtype),
            memory=torch.empty(0, job.memory_size),
            masks=torch.empty(0, job.variant.num_actions, dtype=torch.int8),
            actions=torch.empty(0, dtype=torch.int64),
            log_probs=torch.empty(0),
            values=torch.empty(0),
            successors=torch.empty(0, dtype=torch.int64),
            rewards=torch.empty(0),
            returns=torch.empty(0),
        ).to(job.games_device)
        seats = (job.envs_per_process, job.variant.players)
        self._latest = torch.full(seats, OPEN, device=job.games_device)
        used = {"memory": job.memory_size, "rewards": job.reward, "targets": False}
        self._unstored = {name for name in used if not used[name]}  # they hold only zeros
        self._refill(self._storage, 0)

    def start_rollout(self, steps: int) -> None:
        """Keep only the rows that still wait for their return, and make room for `steps` more."""
        waiting = torch.from_numpy(self._waiting).to(self._latest.device)
        kept = self._storage[waiting]
        for links in (kept.successors, self._latest):
            links.copy_(torch.where(links >= 0, torch.searchsorted(waiting, links), links))
        self._refill(kept, steps)

    def _refill(self, kept: Transitions, room: int) -> None:
        if (rows := len(kept) + room) > len(self._storage):
            columns, rows = vars(self._storage).values(), rows * 5 // 4
            with self._job.allocating_rollout(rows):
                try:
                    self._storage = Transitions(*(x.new_zeros(rows, *x.shape[1:]) for x in columns))
                except RuntimeError:  # as PyTorch reports a failed allocation
                    raise MemoryError from None
        for name, column in vars(kept).items():
            getattr(self._storage, name)[: len(kept)].copy_(column)
        self._size, self._waiting = len(kept), np.arange(len(kept))
        self._storage.rewards[len(kept) :] = 0

    def add(self, games: Tensor, seats: Tensor) -> Transitions:
        """New rows for these seats' decisions, as a view for the caller to fill."""
        first, self._size = self._size, self._size + len(games)
        _link(len(games), self._storage.successors, self._latest, games, seats, first)
        return self._storage[first : self._size]

    def add_targets(self, targets: Tensor | None, count: int) -> None:
        """Store these with the latest `count` rows. The first that are given fix their shape."""
        if "targets" in self._unstored:
            if targets is None:
                return
            self._start_targets(targets)
        column = self._storage.targets[self._size - count : self._size]
        if targets is None or targets.shape != column.shape:
            got = "none" if targets is None else tuple(targets.shape)
            raise InputError(
                "The actor's targets must have a row for each decision, of one shape in every "
                f"step: here {tuple(column.shape)}; got {got}."
            )
        column.copy_(targets.detach())

    def _start_targets(self, like: Tensor) -> None:
        self._storage.targets = self._storage.values.new_zeros(len(self._storage), *like.shape[1:])
        self._unstored.discard("targets")

    def add_rewards(self, rewards: Tensor) -> None:
        """Credit each seat's latest decision. A seat that has yet to decide gets nothing."""
        decided = self._latest >= 0
        self._storage.rewards[self._latest[decided]] += rewards[decided]

    def end_games(self, done: Tensor, payoffs: Tensor) -> None:
        rows = self._storage
        _close(len(done), rows.successors, self._latest, rows.rewards, done, payoffs)

    def compute_returns(self, gamma: float, gae_lambda: float) -> tuple[Transitions, np.ndarray]:
        """All the rows, and the numbers of those whose lambda-return is now known."""
        rows = self._storage[: self._size]
        if "targets" not in self._unstored and not rows.targets.isfinite().all():
            raise InputError("The actor gave a target that is not a finite number.")
        earlier = torch.full_like(rows.successors, -1)
        known = torch.empty_like(earlier, dtype=torch.bool)
        _link_back(len(rows), rows.successors, earlier)
        columns = rows.successors, earlier, rows.values, rows.rewards, rows.returns
        _lambda_returns(len(rows), *columns, gamma, gae_lambda, known)
        ready = known.cpu().numpy()
        self._waiting = np.flatnonzero(~ready)
        return rows, np.flatnonzero(ready)

    def state_dict(self) -> dict[str, Tensor]:
        self.start_rollout(0)
        columns = vars(self._storage[self._waiting]) | {"latest": self._latest}
        return {
            _CHECKPOINT_NAMES.get(name, name): column
            for name, column in columns.items()
            if name not in self._unstored
        }

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        count = len(state["actions"])
        if (targets := state.get(_CHECKPOINT_NAMES["targets"])) is not None:
            self._start_targets(targets)
        kept = Transitions(
            *(
                torch.zeros(count, *x.shape[1:])
                if key in self._unstored
                else state[_CHECKPOINT_NAMES.get(key, key)]
                for key, x in vars(self._storage).items()
            )
        )
        self._refill(kept, 0)
        self._latest.copy_(state["latest"])
        # Compiled code indexes by these numbers, so a file's must be in range.
        successors, rows = kept.successors.numpy(), np.arange(len(kept))
        follows = (successors > rows) & (successors < len(kept))
        links_fit = (follows | np.isin(successors, (OPEN, LAST))).all()
        links_fit &= len(np.unique(successors[follows])) == follows.sum()
        latest_fit = ((state["latest"] >= OPEN) & (state["latest"] < len(kept))).all()
        actions, masks = kept.actions.numpy(), kept.masks.numpy()
        if not (links_fit and latest_fit and (actions >= 0).all() and masks[rows, actions].all()):
            raise ValueError("its unfinished decisions do not fit together")


@parallel()
def _link(
    start: int, stop: int, successors: Ints, latest: IntRows, games: Ints, seats: Ints, first: int
) -> None:
    """Make new rows the successors of their seats' `latest` decisions, and the latest in turn."""
    for place in range(start, stop):
        game, seat, row = games[place], seats[place], first + place
        if latest[game, seat] >= 0:
            successors[latest[game, seat]] = row
        successors[row] = OPEN
        latest[game, seat] = row


@parallel()
def _close(
    start: int,
    stop: int,
    successors: Ints,
    latest: IntRows,
    rewards: Floats,
    done: Flags,
    payoffs: FloatRows,
) -> None:
    """Where a game is done, give each seat's latest decision that seat's payoff."""
    for game in range(start, stop):
        for seat in range(latest.shape[1] if done[game] else 0):
            if latest[game, seat] >= 0:
                successors[latest[game, seat]] = LAST
                rewards[latest[game, seat]] += payoffs[game, seat]
            latest[game, seat] = OPEN


@parallel()
def _link_back(start: int, stop: int, successors: Ints, earlier: Ints) -> None:
    for row in range(start, stop):
        if successors[row] >= 0:
            earlier[successors[row]] = row


@parallel()
def _lambda_returns(
    start: int,
    stop: int,
    successors: Ints,
    earlier: Ints,
    values: Floats,
    rewards: Floats,
    returns: Floats,
    gamma: float,
    gae_lambda: float,
    ready: Flags,
) -> None:
    """From each row that has no successor, work back through that seat's decisions."""
    for end in range(start, stop):
        if successors[end] >= 0:
            continue
        ready[end] = successors[end] == LAST
        returns[end] = rewards[end] if ready[end] else values[end]
        after, row = end, earlier[end]
        while row >= 0:
            later = (1 - gae_lambda) * values[after] + gae_lambda * returns[after]
            returns[row] = rewards[row] + gamma * later
            ready[row] = gae_lambda < 1 or ready[end]  # a Monte Carlo return waits for the end
            after, row = row, earlier[row]
