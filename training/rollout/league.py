"""Opponents other than the learner's present self: its past snapshots, and named agents."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents import Agent, Policy, make_seated
from bunny_envs.agents.policies.layers import layers_in
from bunny_envs.agents.policies.network import NetworkAgent, NetworkPolicy
from bunny_envs.agents.policies.tensors import policy_on
from bunny_envs.agents.seating import ask_on_device, ask_seated
from bunny_envs.runtime.device.states import DeviceStates

from ..config import PERCEPTRONS
from ..job import Job
from .envs import TrainingEnvs


class League:
    """The `job`'s opponents, and as many past policies of the learner as `snapshots`.

    In a `share` of the games the learner has one seat or team, and one member plays all the others.
    """

    def __init__(self, job: Job, share: float, snapshots: int) -> None:
        if job.responding:
            share, snapshots = 1, 0
        self.job, self.variant, self.share = job, job.variant, share
        self._named = [make_seated(opponent, job.variant, 0) for opponent in job.opponents]
        self._snapshots: deque[Any] = deque(maxlen=snapshots)  # as agents, which keep memories
        self.members: list[Agent] = []
        self._team_of = torch.tensor(job.variant.team_of, device=job.games_device)

    def add_snapshot(self, policy: Policy | NetworkPolicy) -> None:
        """Add a `policy` of the learner's, in place of the oldest if the league is full."""
        self._snapshots.append(make_seated(policy, self.variant, 0))

    def sample_opponents(self, rng: np.random.Generator) -> None:
        """Call before each rollout: the members' random choices then depend on `rng` alone."""
        self.members = [*self._named, *self._snapshots]
        for member in self.members:
            member.reseed(int(rng.integers(2**63)))

    @property
    def plays(self) -> bool:
        """Whether any game of this rollout can be against a member."""
        return bool(self.share and self.members)

    def act(self, envs: TrainingEnvs) -> tuple[Tensor, Tensor]:
        """Actions for all `envs`, and the games whose action the learner has yet to fill in."""
        joins, seat, member = envs.episode_uniforms(3).T
        learners_seat = (seat * self.variant.players).long()
        is_rival = self._team_of[envs.batch.seat.long()] != self._team_of[learners_seat]
        theirs = (joins < self.share) & is_rival
        rows, actions = theirs.nonzero()[:, 0], torch.empty_like(learners_seat)
        learners = (~theirs).nonzero_static(size=len(theirs) - len(rows))[:, 0]  # with no wait
        chosen = (member[rows] * len(self.members)).long()
        if isinstance(envs.states, DeviceStates):
            actions[rows] = ask_on_device(envs.states, rows, self.members, chosen)
        else:
            asked = ask_seated(envs.states, rows.numpy(), self.members, chosen.numpy())
            actions[rows] = torch.from_numpy(asked)
        return actions, learners

    def memories(self, states: Any) -> dict[str, Tensor]:
        """Live views of what its recurrent networks remember of these games."""
        return {
            f"opponent_memory.{index}": _memory_of(member, states)
            for index, member in enumerate([*self._named, *self._snapshots])
            if isinstance(member, NetworkAgent) and member.remembers
        }

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{index}.{name}": torch.from_numpy(array)
            for index, snapshot in enumerate(self._snapshots)
            for name, array in snapshot.policy.arrays().items()
        }

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        stored: dict[int, dict[str, np.ndarray]] = {}
        for key, tensor in state.items():
            index, _, name = key.partition(".")
            stored.setdefault(int(index), {})[name] = tensor.numpy()
        self._snapshots.clear()
        for place in sorted(stored):
            self.add_snapshot(self._policy(stored[place]))

    def _policy(self, arrays: Mapping[str, np.ndarray]) -> Policy | NetworkPolicy:
        job, encoder = self.job, self.job.config.encoder
        if job.factory:
            unscaled = np.zeros(job.inputs, np.float32)
            blank = NetworkPolicy(self.variant, job.build_module(), unscaled, unscaled, encoder)
            return blank.with_arrays(arrays)
        activation = PERCEPTRONS[job.config.network]
        policy = Policy(self.variant, layers_in(arrays), activation, encoder=encoder)
        if not policy.fits:
            raise ValueError("a past policy in its league does not fit the game")
        return policy


def _memory_of(member: NetworkAgent, states: Any) -> Tensor:
    if isinstance(states, DeviceStates):
        return policy_on(member, states.device).memories(states)
    return torch.from_numpy(member.memories(states))
