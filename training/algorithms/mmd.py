"""Magnetic mirror descent (Sokota et al., 2023), in its policy-gradient form.

Each update improves the policy under two pulls: to a magnet, which is uniform play, and back to
the policy that collected the rollout. Plain self-play circles round an equilibrium; with the
pulls it settles on a smoothed one, which nears the Nash equilibrium as the magnet weakens.
"""

from pydantic import Field
from torch import Tensor

from ..config import Weight
from .ppo import PPO, PPOConfig


class MMDConfig(PPOConfig):
    entropy: Weight = Field(
        0.05, description="The initial weight of the KL penalty towards the uniform policy"
    )
    final_entropy: Weight = Field(
        0.005, description="That weight at the end. It changes linearly in between"
    )
    proximity: Weight = Field(
        0.05, description="The weight of the KL penalty towards the policy that played the rollout"
    )


class MMD(PPO):
    """PPO's actor, critic and league, under another loss."""

    hparams: MMDConfig

    def policy_losses(
        self, log_ratios: Tensor, advantages: Tensor, entropies: Tensor, progress: float
    ) -> Tensor:
        # The divergence from a uniform magnet is a constant less the entropy, which PPO's loss has.
        losses = super().policy_losses(log_ratios, advantages, entropies, progress)
        ratios = log_ratios.exp()
        divergences = ratios * log_ratios - (ratios - 1)  # their mean is KL(new || old)
        return losses + self.hparams.proximity * divergences
