"""Self-play PPO in Tianshou, one network for all seats: `python -m examples.tianshou_ppo`.

In a turn-based game the next row of Tianshou's buffer belongs to another seat, so its own targets
mix up the seats. `SeatPPO` credits each decision with the payoff of the seat that made it.
"""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import MLP
from tianshou.utils.torch_utils import policy_within_training_step

import bunny_envs
from examples.command import run

TABLES = 32
STEPS_PER_UPDATE = 2048
ROWS_PER_TABLE = 20_000  # must hold whole games
HIDDEN = (128, 128)


class MaskedActor(torch.nn.Module):
    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        self.net = MLP(input_dim=inputs, output_dim=actions, hidden_sizes=HIDDEN)

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        return self.net(obs.obs).masked_fill(~torch.as_tensor(obs.mask), -1e9), state


class Critic(torch.nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.net = MLP(input_dim=inputs, output_dim=1, hidden_sizes=HIDDEN)

    def forward(self, obs: Batch) -> Any:
        return self.net(obs.obs)


class SeatPPO(PPO):
    """For a buffer of whole games, whose last rows hold every seat's payoff."""

    def _add_returns_and_advantages(self, batch: Any, buffer: Any, indices: Any) -> Any:
        last_rows = np.flatnonzero(batch.done)
        game = np.searchsorted(last_rows, np.arange(len(batch)))
        seat = [int(agent.removeprefix("player_")) for agent in batch.obs.agent_id]
        batch.returns = torch.as_tensor(batch.rew[last_rows[game], seat], dtype=torch.float32)
        with torch.no_grad():
            batch.v_s = self.critic(batch.obs).flatten()
        batch.adv = batch.returns - batch.v_s
        return batch


def train(game: str, steps: int, seed: int, **options: Any) -> Callable[..., np.ndarray]:
    """Train Tianshou's PPO by self-play."""
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # of a reward for each seat
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou shuffles with NumPy's global generator
    envs = DummyVectorEnv([lambda: PettingZooEnv(bunny_envs.make(game, **options))] * TABLES)
    envs.seed(np.random.SeedSequence(seed).generate_state(TABLES).tolist())
    inputs, actions = envs.observation_space[0]["observation"].shape[0], envs.action_space[0]
    actor = MaskedActor(inputs, int(actions.n))
    policy = DiscreteActorPolicy(actor=actor, action_space=actions)
    ppo = SeatPPO(
        policy=policy, critic=Critic(inputs), optim=AdamOptimizerFactory(lr=1e-3), ent_coef=0.03
    )
    collector = Collector(ppo, envs, VectorReplayBuffer(TABLES * ROWS_PER_TABLE, TABLES))

    with policy_within_training_step(policy):
        while collector.collect_step < steps:
            collector.reset(reset_stats=False)
            while len(collector.buffer) < STEPS_PER_UPDATE:
                collector.collect(n_episode=TABLES)
            stats = ppo.update(collector.buffer, batch_size=512, repeat=3)
            print(f"{collector.collect_step:,} steps, entropy {stats.ent_loss.mean:.3f}")

    @torch.no_grad()
    def play(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = Batch(obs=observations, mask=masks.astype(bool))
        return np.asarray(policy(Batch(obs=seen, info={})).act)

    return play


if __name__ == "__main__":
    run(train, "kill_the_hippies", steps=1_000_000)
