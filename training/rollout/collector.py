"""Self-play on a batch of games, into a rollout buffer."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents.guards import states_of
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import IllegalActionError, InputError, users_code
from bunny_envs.runtime.state.states import States

from ..job import Job
from .buffer import RolloutBuffer, Transitions
from .envs import TrainingEnvs
from .league import League
from .scaler import Scaler, fit_scalers


class ActorInput(NamedTuple):
    """The decisions that face the learner in one step, as tensors on the games' device."""

    inputs: Tensor
    """The standardised observations."""
    secrets: Tensor
    """What each seat does not know, if the collector was asked for it."""
    masks: Tensor
    """1 for each legal action."""
    games: Tensor
    """Each decision's row in the batch."""
    seats: Tensor
    """The seat that makes each decision."""
    seed: int
    """For the actor's random choices."""
    memory: Tensor
    """Each of those seats' own memory of its game."""


class ActorOutput(NamedTuple):
    """An actor's answer, with a row for each decision. The collector stores all of it."""

    actions: Tensor
    log_probs: Tensor | float = 0.0
    values: Tensor | float = 0.0
    memory: Tensor | None = None
    targets: Tensor | np.ndarray | None = None
    """Anything of its own to learn from, such as a search's move weights. It is kept as float32."""


class Rollout(NamedTuple):
    """Valid until the next `collect`. Learn only from the rows in `ready`."""

    transitions: Transitions
    ready: np.ndarray
    metrics: dict[str, float]


Actor = Callable[[ActorInput], ActorOutput]


class Collector:
    """Plays the games of `job`, and keeps a trajectory and a memory for each seat of each.

    It applies the run's `encoder`, `reward` and `curriculum`, and seats the `league`, or the agent
    that a best response plays against. With `secrets`, it also records the hidden cards, for a
    critic. A `scaler` takes the place of the one that it would fit to the game.

    Rewards, returns and values are in units of `variant.payoff_scale`, so that the same settings
    suit a game of wins and a game of points.
    """

    def __init__(
        self,
        job: Job,
        *,
        secrets: bool = False,
        league: League | None = None,
        scaler: Scaler | None = None,
    ) -> None:
        self.job, self.league = job, league or League(job, share=0, snapshots=0)
        fitted, secrets_scaler = fit_scalers(job.variant, secrets, job.config.encoder)
        if job.takes_fields:
            fitted = Scaler(torch.ones(job.inputs), torch.zeros(job.inputs))
        self.scaler = scaler or fitted
        self._writers = [each.to(job.games_device) for each in (self.scaler, secrets_scaler)]
        self._start_stage(job.stage_at(0))

    def _start_stage(self, stage: int) -> None:
        job = self.job
        self.stage, self.envs = stage, TrainingEnvs(job, stage)
        self.buffer = RolloutBuffer(job, len(self._writers[1].scale))
        shape = (job.envs_per_process, job.variant.players, job.memory_size)
        self._memory = torch.zeros(shape, device=job.games_device)

    def collect(
        self, act: Actor, progress: float, rng: np.random.Generator, gamma: float, gae_lambda: float
    ) -> Rollout:
        """Play `horizon` steps of every game, and work out each seat's lambda-returns.

        Args:
            act: Chooses the learner's actions at each step.
            progress: How far the run has gone, from 0 to 1, which picks the curriculum's stage.
            rng: The source of every random choice.
            gamma: The discount for each of a seat's own decisions.
            gae_lambda: GAE's lambda. With 1, a return is made of rewards alone.
        """
        job = self.job
        if job.stage_at(progress) != self.stage:
            self._start_stage(job.stage_at(progress))
        self.league.sample_opponents(rng)
        self.buffer.start_rollout(job.config.horizon * job.envs_per_process)

        for seed in rng.integers(2**63, size=job.config.horizon).tolist():
            if self.league.plays:
                actions, learners_games = self.league.act(self.envs)
                actions[learners_games] = self._ask_learner(act, learners_games, seed)
            else:
                actions = self._ask_learner(act, self.envs.all_games, seed)
            rewards = self._shaped_step(actions) if job.reward else self.envs.step(actions).rewards
            done = self.envs.batch.done
            self.buffer.end_games(done, self._in_units(rewards))
            if job.memory_size:
                self._memory.masked_fill_(done[:, None, None], 0)

        job.tally["steps"] += job.config.horizon * job.envs_per_process
        metrics = self.envs.end_rollout()
        return Rollout(*self.buffer.compute_returns(gamma, gae_lambda), metrics)

    def games(self, step: ActorInput) -> States:
        """The games that an actor is deciding in this `step`, with a row for each decision.

        They are a copy on the CPU. All that the deciding seat does not know is drawn afresh from
        `step.seed`, so a search can neither peek at the real games nor change them.
        """
        seed = int(derive_seeds(step.seed, 1)[0])  # the actor's own draws use `step.seed` itself
        return states_of(self.envs.states).sample_worlds(step.games.cpu().numpy(), 1, seed)

    def hidden_cards(self, batch: Transitions) -> dict[str, Tensor]:
        """What each decision's seat in `batch` did not know, as whole numbers by field.

        The fields are those of `variant.secrets`, and the collector must have been asked for them.
        """
        if not batch.secrets.shape[1]:
            raise InputError(
                "This collector keeps no hidden cards. Set wants_secrets = True in a subclass of "
                "PPO, or make it with secrets=True."
            )
        scale, shift = self._writers[1].to(batch.secrets.device)
        return self.job.variant.secrets.counts((batch.secrets.float() - shift) / scale)

    def _in_units(self, rewards: Tensor) -> Tensor:
        scale = self.job.variant.payoff_scale
        return rewards if scale == 1 else rewards / scale

    def _shaped_step(self, actions: Tensor) -> Tensor:
        """The hook gets copies, so that it sees finished games and cannot disturb real ones."""
        before = self.envs.states.take()
        after = before.take()
        batch = self.envs.step(actions)
        after.play(actions.cpu())
        assert self.job.reward
        with users_code(what := f"The reward function {self.job.config.reward}"):
            shaped = self.job.reward(before, after, after.payoffs())
            given = np.array(shaped, np.float32, order="C")
        if given.shape != batch.rewards.shape:
            raise InputError(
                f"{what} must return an array of shape (games, players), which is "
                f"{tuple(batch.rewards.shape)}; got {type(shaped).__name__} of shape {given.shape}."
            )
        if not np.isfinite(given).all():
            raise InputError(f"{what} returned a number that is not finite.")
        rewards = torch.from_numpy(given).to(actions.device)
        self.buffer.add_rewards(self._in_units(rewards) * ~batch.done[:, None])
        return rewards

    def _ask_learner(self, act: Actor, games: Tensor, seed: int) -> Tensor:
        """The learner's actions in these games, recorded in the buffer."""
        observations, masks, seats = self.envs.observe(games)
        new = self.buffer.add(games, seats)
        self._writers[0].write(observations, new.inputs)
        if new.secrets.shape[1]:
            self._writers[1].write(self.envs.expose(games), new.secrets)
        new.masks.copy_(masks)
        if self.job.memory_size:
            new.memory.copy_(self._memory[games, seats])

        output = act(ActorInput(new.inputs, new.secrets, new.masks, games, seats, seed, new.memory))
        new.actions.copy_(_actions_in(output, len(games)))
        _fill(new.log_probs, output.log_probs)
        _fill(new.values, output.values)
        targets = None if output.targets is None else torch.as_tensor(output.targets)
        self.buffer.add_targets(targets, len(games))
        if self.job.memory_size:
            if output.memory is None or output.memory.shape != new.memory.shape:
                raise InputError("The actor must return the memory that `network.act` gave it.")
            self._memory[games, seats] = output.memory.detach()
        return new.actions

    def _memories(self) -> dict[str, Tensor]:
        own = {"seat_memory": self._memory} if self.job.memory_size else {}
        return own | self.league.memories(self.envs.states)

    def state_dict(self) -> dict[str, Tensor]:
        state = self.envs.state_dict() | self.buffer.state_dict() | self._memories()
        return {"stage": torch.tensor(self.stage)} | {key: x.cpu() for key, x in state.items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        if not 0 <= (stage := int(state["stage"])) <= len(self.job.config.curriculum):
            raise ValueError(f"the curriculum has no stage {stage}")
        self._start_stage(stage)
        self.envs.load_state_dict(state)
        self.buffer.load_state_dict(state)
        for name, memory in self._memories().items():
            memory.copy_(state[name])


def _actions_in(output: ActorOutput, count: int) -> Tensor:
    """The batch refuses an illegal action. This refuses what would be cast or broadcast first."""
    if not isinstance(output, ActorOutput):
        raise InputError(f"An actor must return an ActorOutput; got {type(output).__name__}.")
    actions = torch.as_tensor(output.actions)
    if actions.shape != (count,) or actions.is_floating_point() or actions.dtype == torch.bool:
        raise IllegalActionError(
            f"The actor must return {count} whole numbers as its actions; "
            f"got {actions.dtype} values of shape {tuple(actions.shape)}."
        )
    return actions


def _fill(column: Tensor, values: Tensor | float) -> None:
    if isinstance(values, float | int):
        column.fill_(values)
    else:
        column.copy_(torch.as_tensor(values).detach())
