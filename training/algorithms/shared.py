"""PPO on every table size of a game, with one network."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bunny_envs.agents import Agent, make_seated
from bunny_envs.agents.policies.shared import SharedLayout
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant

from ..config import PERCEPTRONS, Share, Weight
from ..job import Job
from ..networks import AnyPolicy
from ..networks.shared import SharedPerceptron, TableSlice
from ..rollout import Collector, League, Rollout, Transitions
from .base import Algorithm, Metrics, anneal
from .ppo import PPO, PPOConfig
from .teacher import Teacher, teachers_policy


class SharedConfig(PPOConfig):
    focus: Share = Field(
        0.75,
        description="The share of games at the run's own table and the benchmark's. "
        "The other table sizes take turns at the rest",
    )
    teacher: str | None = Field(
        None, description="A saved policy to imitate at first, at the tables that it plays"
    )
    teacher_weight: Weight = Field(4.0, description="The initial weight of the imitation loss")
    teacher_until: Share = Field(
        0.2, description="The share of the run over which that weight falls to zero"
    )


class Shared(Algorithm):
    """Each table size plays and scores its own games, and all of them train the one network."""

    hparams: SharedConfig
    checkpointed = ("network", "tables")

    @classmethod
    def check(cls, job: Job) -> None:
        if job.config.network not in PERCEPTRONS or job.config.encoder != "flat" or job.responding:
            raise InputError("shared trains only the networks mlp and gated, on flat observations.")
        hparams = cast(SharedConfig, job.hparams)
        if hparams.central_critic:
            raise InputError("shared has no centralised critic.")
        start = getattr(job.start, "shared", None)
        layout = SharedLayout.covering([*_variants(job).values()])
        if job.start and not (start and start.layout == layout):
            raise InputError("shared starts only from its own policies. Name others as teacher.")
        if hparams.teacher:
            teachers_policy(hparams.teacher, job.variant)
        focused, others = _game_counts(job)
        larger = [
            variant for n, variant in _variants(job).items() if n > 2 and n in focused | others
        ]
        for name in hparams.opponents:
            if not any(_seated([name], variant) for variant in larger):
                raise InputError(
                    f"{name} would never play: the league of shared is for three players or more."
                )

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        variants = _variants(job)
        self.network = SharedPerceptron(job, variants)
        self._focused, self._others = _game_counts(job)
        self.tables = _Tables(
            (players, OneTable(_job_at(variants[players], games, job), self.network))
            for players, games in (self._focused | self._others).items()
        )

    @property
    def steps_per_update(self) -> int:
        return sum(table.steps_per_update for table in self._playing(0))

    def _playing(self, number: int) -> list["OneTable"]:
        other = [[*self._others][number % len(self._others)]] if self._others else []
        return [self.tables[players] for players in (*self._focused, *other)]

    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        """Every gradient step is for all the tables in play.

        Steps for one table alone shift the others' values, and bootstrapping turns that into bias.
        """
        hparams, tables = self.hparams, self._playing(number)
        played = [table.play_rollout(number, progress, rng) for table in tables]
        keep = 1 if any(table.imitation for table in tables) else hparams.keep
        for _ in range(hparams.epochs):
            epochs = [self.minibatches(each, hparams.minibatch, rng, keep) for each, _ in played]
            for batches in zip(*epochs, strict=True):
                losses, figures = [], []
                for table, batch, (_, std) in zip(tables, batches, played, strict=True):
                    loss, its_figures = table.minibatch_loss(batch, std, progress)
                    losses.append(table.job.config.num_envs / self.job.config.num_envs * loss)
                    figures.append(its_figures)
                learning_rate = anneal(hparams.learning_rate, 0, progress)
                self.network.optimizer_step(torch.stack(losses).sum(), learning_rate)
        own = [*self._focused].index(self.variant.players)
        return {**played[own][0].metrics, **figures[own]}

    def policy(self) -> AnyPolicy:
        return self.tables[self.variant.players].policy()


class OneTable(PPO):
    """PPO at one table size, on its slice of the shared network."""

    hparams: SharedConfig
    network: TableSlice

    def __init__(self, job: Job, whole: SharedPerceptron) -> None:
        scaler = whole.scalers[job.variant.players]
        super().__init__(job, TableSlice(job, whole), scaler)
        self.teacher, self.imitation = None, 0.0
        if self.hparams.teacher:
            with suppress(OtherTableError):
                self.teacher = Teacher(
                    job, teachers_policy(self.hparams.teacher, job.variant), scaler
                )

    def play_rollout(
        self, number: int, progress: float, rng: np.random.Generator
    ) -> tuple[Rollout, float]:
        until, self.imitation = self.hparams.teacher_until, 0.0
        if self.teacher and progress < until:
            self.imitation = self.hparams.teacher_weight * (1 - progress / until)
        self.network.refresh()
        return super().play_rollout(number, progress, rng)

    def penalty(self, batch: Transitions, outputs: Tensor) -> Tensor | None:
        if not (self.teacher and self.imitation):
            return None
        losses = self.teacher.losses(batch, outputs, self.hparams.value_weight)
        return self.imitation * batch.mean(losses)


class _Tables(dict[int, OneTable]):
    """Each table's league and games, as one part of a checkpoint."""

    def _parts(self) -> dict[str, League | Collector]:
        return {
            f"{players}.{name}.": part
            for players, table in self.items()
            for name, part in (("league", table.league), ("collector", table.collector))
        }

    def state_dict(self) -> dict[str, Tensor]:
        parts = self._parts().items()
        return {at + key: x for at, part in parts for key, x in part.state_dict().items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        for at, part in self._parts().items():
            part.load_state_dict({k.removeprefix(at): state[k] for k in state if k.startswith(at)})


def _game_counts(job: Job) -> tuple[dict[int, int], dict[int, int]]:
    """How many games each table size plays: those in every update, and those that take turns."""
    game, games = job.variant.game, job.config.num_envs
    focus = cast(SharedConfig, job.hparams).focus
    focused = [n for n in game.players if n in (job.variant.players, *game.benchmark_players)]
    others = [n for n in game.players if n not in focused and focus < 1]
    each = max(int(games * (focus if others else 1)) // len(focused), 1)
    return dict.fromkeys(focused, each), dict.fromkeys(others, max(games - each * len(focused), 1))


def _variants(job: Job) -> dict[int, Variant]:
    game, options = job.variant.game, job.config.options
    return {n: make_variant(game, **options | {"num_players": n}) for n in game.players}


def _seated(names: Iterable[str], variant: Variant) -> tuple[Agent, ...]:
    """Those of these agents that can play at this table."""
    agents = []
    for name in names:
        with suppress(OtherTableError):
            agents.append(make_seated(name, variant, 0))
    return tuple(agents)


def _job_at(variant: Variant, games: int, run: Job) -> Job:
    """One table's part of the run. Two players learn by self-play alone."""
    hparams = cast(SharedConfig, run.hparams)
    league = hparams.league if variant.players > 2 else 0
    return replace(
        run,
        variant=variant,
        config=run.config.model_copy(update={"num_envs": games}),
        hparams=hparams.model_copy(update={"league": league}),
        opponents=_seated(hparams.opponents, variant),
    )
