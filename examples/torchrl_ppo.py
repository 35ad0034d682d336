"""Self-play PPO in TorchRL, one network for all seats: `python -m examples.torchrl_ppo`.

TorchRL gives every seat a row at every step, and a payoff mostly lands on a row where its seat is
not acting. So `credited` sums each seat's rewards first, and only then drops the idle rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import InteractionType, TensorDictModule, set_interaction_type
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import bunny_envs
from examples.command import run

STEPS_PER_UPDATE = 1024
EPOCHS = 4
MINIBATCHES = 4
LONGEST_GAME = 1_000_000  # no limit: every game ends by its own rules
OBSERVATION = ("observation", "observation")


def network(inputs: int, outputs: int, key: str) -> TensorDictModule:
    net = MLP(inputs, outputs, num_cells=[128, 128], activation_class=torch.nn.ReLU)
    return TensorDictModule(net, in_keys=[OBSERVATION], out_keys=[key])


def credited(game: TensorDict) -> TensorDict:
    """The decisions of one whole game, each with its own seat's payoff as `value_target`."""
    seats, rewards = game["agents"], game["next", "agents", "reward"]  # (steps, seats, ...)
    seats["value_target"] = rewards.sum(dim=0).expand_as(rewards)
    return seats[seats["mask"]]


def train(game: str, steps: int, seed: int, **options: Any) -> Callable[..., np.ndarray]:
    """Train TorchRL's PPO by self-play."""
    torch.manual_seed(seed)
    cards = bunny_envs.make(game, **options)
    env = PettingZooWrapper(
        cards, use_mask=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, seed=seed
    )
    inputs = cards.observation_space("player_0")["observation"].shape[0]
    critic = network(inputs, 1, "state_value")
    actor = ProbabilisticActor(
        network(inputs, len(cards.action_names), "logits"),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        distribution_kwargs={"neg_inf": -1e9},
        default_interaction_type=InteractionType.RANDOM,
        return_log_prob=True,
    )
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.03, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=1e-3)

    def act(table: TensorDict) -> TensorDict:
        actor(table["agents"])
        return table

    collected = 0
    while collected < steps:
        games: list[TensorDict] = []
        with torch.no_grad(), set_interaction_type(InteractionType.RANDOM):
            while sum(map(len, games)) < min(STEPS_PER_UPDATE, steps):
                games.append(credited(env.rollout(LONGEST_GAME, act)))
            batch = critic(torch.cat(games))
            batch["advantage"] = batch["value_target"] - batch["state_value"]
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(batch)).chunk(MINIBATCHES):
                losses = ppo(batch[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        collected += len(batch)
        print(f"{collected:,} steps, entropy {losses['entropy']:.3f}")

    @torch.no_grad()
    def play(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = TensorDict(
            {OBSERVATION: observations, "action_mask": masks.astype(bool)}, len(masks)
        )
        return np.asarray(actor(seen)["action"])

    return play


if __name__ == "__main__":
    run(train, "kill_the_hippies", steps=200_000)
