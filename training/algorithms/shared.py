"""PPO on every table size of a game, with one network."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bunny_envs.agents import Agent, Policy, make_seated
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.agents.policies.shared import SharedLayout, SharedPolicy
from bunny_envs.agents.pretrained import FIRST
from bunny_envs.agents.spec import parse_agent
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant

from ..config import MLP, Share, Weight
from ..job import Job
from ..networks import AnyPolicy, Perceptron
from ..networks.shared import SharedPerceptron, TableSlice
from ..rollout import Collector, League, Rollout, Transitions
from .base import Algorithm, Metrics, anneal
from .ppo import PPO, PPOConfig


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


class Shared(PPO):
    """Two players always learn by self-play. The league is for larger tables."""

    hparams: SharedConfig
    checkpointed = ("network", "tables")
    recurrent = data_parallel = False

    @classmethod
    def check(cls, job: Job) -> None:
        if (job.config.network, job.config.encoder) != (MLP, "flat") or job.responding:
            raise InputError("shared trains only the network mlp, on flat observations.")
        if job.hparams.central_critic:
            raise InputError("shared has no centralised critic.")
        layout = SharedLayout.covering([*_variants(job).values()])
        if job.start and not (
            isinstance(job.start, SharedPolicy) and job.start.network.layout == layout
        ):
            raise InputError("shared starts only from its own policies. Name others as teacher.")
        if job.hparams.teacher:
            _teacher(job.hparams.teacher, job.variant)

    def __init__(self, job: Job) -> None:
        Algorithm.__init__(self, job)
        variants = _variants(job)
        self.network = whole = SharedPerceptron(job, variants)
        self._focused, self._others = _game_counts(job)
        counts = (self._focused | self._others).items()
        self.tables = _Tables({n: _TablePPO(job, variants[n], whole, games) for n, games in counts})

    @property
    def steps_per_update(self) -> int:
        return sum(table.steps_per_update for table in self._playing(0))

    def _playing(self, number: int) -> list["_TablePPO"]:
        other = [[*self._others][number % len(self._others)]] if self._others else []
        return [self.tables[players] for players in (*self._focused, *other)]

    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        """Every gradient step is for all the tables in play.

        Steps for one table alone shift the others' values, and bootstrapping turns that into bias.
        """
        hparams, tables = self.hparams, self._playing(number)
        rollouts, deviations = zip(*(x._play(number, progress, rng) for x in tables), strict=True)
        keep = 1 if any(table.imitation for table in tables) else hparams.keep
        for _ in range(hparams.epochs):
            epochs = [self.minibatches(each, hparams.minibatch, rng, keep) for each in rollouts]
            for batches in zip(*epochs, strict=True):
                parts = zip(tables, batches, deviations, strict=True)
                results = [table._loss(batch, std, progress) for table, batch, std in parts]
                losses, figures = zip(*results, strict=True)
                weighted = [table.share * each for table, each in zip(tables, losses, strict=True)]
                loss = torch.stack(weighted).sum()
                self.network.optimizer_step(loss, anneal(hparams.learning_rate, 0, progress))
        own = [*self._focused].index(self.variant.players)
        return {**rollouts[own].metrics, **figures[own]}

    def policy(self) -> AnyPolicy:
        return self.tables[self.variant.players].policy()


class _TablePPO(PPO):
    """PPO at one table, which trains its slice of the shared network."""

    hparams: SharedConfig
    network: TableSlice

    def __init__(self, run: Job, variant: Variant, whole: SharedPerceptron, games: int) -> None:
        config = run.config.model_copy(update={"num_envs": games})
        job = replace(run, variant=variant, config=config, opponents=_opponents(run, variant))
        Algorithm.__init__(self, job)
        self.share = games / run.config.num_envs
        hparams, scaler = self.hparams, whole.scalers[variant.players]
        self.league = League(job, hparams.league if variant.players > 2 else 0, hparams.snapshots)
        self.collector = Collector(job, league=self.league, scaler=scaler)
        self.network, self.critic = TableSlice(job, whole), None
        self._teacher, self.imitation = None, 0.0
        if hparams.teacher:
            with suppress(OtherTableError):
                policy = _teacher(hparams.teacher, variant)
                hidden = tuple(len(layer.bias) for layer in policy.layers[:-1])
                sized = replace(job, config=job.config.model_copy(update={"hidden": hidden}))
                self._teacher = Perceptron(sized, job.inputs, variant.num_actions + 1)
                self._teacher.adopt(policy, scaler)
                self._value_imitation = hparams.value_weight * policy.has_values

    def _play(
        self, number: int, progress: float, rng: np.random.Generator
    ) -> tuple[Rollout, float]:
        hparams = self.hparams
        left = 1 - progress / hparams.teacher_until if progress < hparams.teacher_until else 0
        self.imitation = hparams.teacher_weight * left if self._teacher else 0
        self.network.refresh()
        return super()._play(number, progress, rng)

    def penalty(self, batch: Transitions, outputs: Tensor) -> Tensor | None:
        """The distance to the teacher's moves and value: kickstarting (Schmitt et al., 2018)."""
        if not (self._teacher and self.imitation):
            return None
        illegal, taught = batch.masks == 0, self._teacher.infer(batch.inputs)
        chances = taught[:, :-1].masked_fill(illegal, -1e9).softmax(1)
        log_probs = outputs[:, :-1].masked_fill(illegal, -1e9).log_softmax(1)
        value_losses = self._value_imitation * (outputs[:, -1] - taught[:, -1]).square()
        return self.imitation * batch.mean(value_losses - (chances * log_probs).sum(1))


class _Tables(dict[int, _TablePPO]):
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
    focused = [n for n in game.players if n in (job.variant.players, *game.benchmark_players)]
    others = [n for n in game.players if n not in focused and job.hparams.focus < 1]
    each = max(int(games * (job.hparams.focus if others else 1)) // len(focused), 1)
    return dict.fromkeys(focused, each), dict.fromkeys(others, max(games - each * len(focused), 1))


def _variants(job: Job) -> dict[int, Variant]:
    game, options = job.variant.game, job.config.options
    return {n: make_variant(game, **options | {"num_players": n}) for n in game.players}


def _opponents(job: Job, variant: Variant) -> tuple[Agent, ...]:
    """Those of the run's opponents that can play at this table."""
    found = []
    for name in job.hparams.opponents:
        with suppress(OtherTableError):
            found.append(make_seated(parse_agent(name, variant, FIRST), variant, 0))
    return tuple(found)


def _teacher(name: str, variant: Variant) -> Policy:
    spec = parse_agent(name, variant, FIRST)
    agent = None if spec.factory else make_seated(spec, variant, 0)
    policy = agent.policy if isinstance(agent, PolicyAgent) else None
    if not (isinstance(policy, Policy) and (policy.activation, policy.encoder) == ("relu", "flat")):
        raise InputError(f"A teacher must be a saved mlp on flat observations; {name!r} is none.")
    return policy
