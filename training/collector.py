"""Self-play on the batch, with each seat credited on its own.

Each seat's decisions are chained together, and a seat's last decision is closed with its
own payoff. Decisions whose return is not known yet are carried into the next rollout.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .decisions import OPEN, Decisions, close, link
from .games import Games
from .job import Job
from .league import League
from .network import fit_scalers
from .team import Team


class Turn(NamedTuple):
    """The decisions that face the learner in one step of the batch."""

    inputs: Tensor
    secrets: Tensor
    masks: np.ndarray
    games: np.ndarray
    seats: np.ndarray
    seed: int  # for the actor's random choices


class Choice(NamedTuple):
    actions: np.ndarray
    log_chances: np.ndarray | float = 0.0
    values: np.ndarray | float = 0.0


class Rollout(NamedTuple):
    """Valid until the next `collect`. Learn only from the rows in `ready`."""

    decisions: Decisions
    ready: np.ndarray
    metrics: dict[str, float]


class Collector:
    def __init__(
        self, job: Job, team: Team, *, secrets: bool = False, league: League | None = None
    ) -> None:
        self.job, self.team, self.league = job, team, league
        self.scaler, self._secrets_scaler = fit_scalers(job.variant, secrets)
        widths = (len(self.scaler.scale), len(self._secrets_scaler.scale), job.variant.num_actions)
        self._store = Decisions.empty(*widths, job.dtype)
        self._start_stage(job.stage_at(0))

    def _start_stage(self, stage: int) -> None:
        self.games = Games(self.job, self.team, stage)
        self._rows = 0
        self._waiting = np.empty(0, np.int64)
        self._latest = np.full((len(self.games.states), self.job.variant.players), OPEN)

    def collect(
        self,
        actor: Callable[[Turn], Choice],
        progress: float,
        rng: np.random.Generator,
        gamma: float,
        trace: float,
    ) -> Rollout:
        """Play `horizon` steps, and work out lambda-returns with `trace` as lambda."""
        if self.job.stage_at(progress) != self.games.stage:
            self._start_stage(self.job.stage_at(progress))
        if self.league:
            self.league.muster(rng)
        self._drop_credited()
        steps = self.job.config.horizon * len(self.games.states)
        self._make_room(self._rows + steps)

        finished = stalled = 0
        for seed in rng.integers(2**63, size=self.job.config.horizon).tolist():
            self._step(actor, seed)
            finished += int(np.count_nonzero(self.games.batch.done))
            stalled += int(np.count_nonzero(self.games.batch.stalled))

        decisions = self._store[: self._rows]
        ready = decisions.credit(gamma, trace)
        self._waiting = np.flatnonzero(~ready)
        metrics = {"stall_rate": stalled / finished, "length": steps / finished} if finished else {}
        return Rollout(decisions, np.flatnonzero(ready), metrics)

    def _step(self, actor: Callable[[Turn], Choice], seed: int) -> None:
        games, batch = self.games, self.games.batch
        actions = np.empty(len(games.states), np.int64)
        some = self.league.move(games, actions) if self.league else None
        rows = games.states.all_rows if some is None else some
        ours = slice(None) if some is None else some  # a slice spares the copies

        store, new = self._store, slice(self._rows, self._rows + len(rows))
        inputs, secrets, masks = store.inputs[new], store.secrets[new], store.masks.numpy()[new]
        self.scaler.write(batch.observation[ours], inputs)
        if secrets.shape[1]:
            self._secrets_scaler.write(games.states.expose(rows), secrets)
        masks[:], seats = batch.action_mask[ours], batch.seat[rows]
        choice = actor(Turn(inputs, secrets, masks, rows, seats, seed))
        actions[ours] = store.actions.numpy()[new] = choice.actions
        store.log_chances.numpy()[new] = choice.log_chances
        store.values.numpy()[new] = choice.values

        successors = store.successors.numpy()
        link(successors, self._latest, rows, seats, self._rows)
        self._rows = new.stop
        batch = games.step(actions)
        close(successors, self._latest, store.targets.numpy(), batch.done, batch.rewards)

    def _drop_credited(self) -> None:
        """Keep only the rows that still wait for their return."""
        kept = self._store[self._waiting]
        for links in (kept.successors.numpy(), self._latest):
            links[links >= 0] = np.searchsorted(self._waiting, links[links >= 0])
        self._store.overwrite(kept)
        self._rows, self._waiting = len(kept), np.arange(len(kept))

    def _make_room(self, rows: int) -> None:
        if rows > len(self._store):
            self._store = self._store[: self._rows].with_room(rows + rows // 4)

    def state_dict(self) -> dict[str, Tensor]:
        self._drop_credited()
        own = {"stage": torch.tensor(self.games.stage), "latest": torch.from_numpy(self._latest)}
        return own | self.games.state_dict() | self._store[self._waiting].columns()

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self._start_stage(int(state["stage"]))
        self.games.load_state_dict(state)
        kept = Decisions(*(state[name] for name in self._store.columns()))
        self._make_room(len(kept))
        self._store.overwrite(kept)
        self._latest[:] = state["latest"].numpy()
        self._rows, self._waiting = len(kept), np.arange(len(kept))
        if not _links_are_sound(kept, self._latest):
            raise ValueError("its unfinished decisions do not fit together")


def _links_are_sound(kept: Decisions, latest: np.ndarray) -> bool:
    """Compiled code indexes by these numbers, so a file's must be in range."""
    actions = kept.actions.numpy()
    links_fit = all((links < len(kept)).all() for links in (kept.successors.numpy(), latest))
    return links_fit and bool(((actions >= 0) & (actions < kept.masks.shape[1])).all())
