"""A network that shares its weights over the kinds of card, and learns to predict the other hands.

It reads a game's declared fields, so it plays any game that declares its hidden cards.

    bunny train dumb_bunny --network examples.card_network:CardNetwork \
        --algo examples.card_network:Guesser --tune network_settings.width=48

With its default settings, one run of 2 million steps won 70% of 2,000 two-player games of Dumb
Bunny against the heuristic, and explained 81% of the variance of the counts in the other hand.
"""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from bunny_envs import Variant
from bunny_training import PPO, Hyperparameters, PPOConfig, Transitions

Fields = dict[str, Tensor]


def split(fields: Fields, declared: Any, kinds: int) -> tuple[Tensor, list[Tensor]]:
    """The numbers about cards, as (rows, kinds, features), and the other fields, flattened."""
    by_card, others = [], []
    for field in declared:
        values = fields[field.name]
        axes = [(i + 1, first) for i, first in enumerate(field.first_cards) if first is not None]
        if axes:
            axis, first = axes[0]
            values = values.movedim(axis, 1).unsqueeze(-1).flatten(2)
            by_card.append(nn.functional.pad(values, (0, 0, first, kinds - first - values.size(1))))
        else:
            others.append(values.flatten(1))
    return torch.cat(by_card, 2), others


class CardSettings(Hyperparameters):
    width: int = Field(32, ge=1, le=1024, description="Features for each kind of card")
    summary: int = Field(96, ge=1, le=4096, description="Features for the whole position")


class CardNetwork(nn.Module):
    takes_fields = True  # two copies are the same input for every kind of card

    def __init__(self, inputs: int, actions: int, variant: Variant, settings: CardSettings) -> None:
        super().__init__()
        self.view, self.kinds = variant.view.fields, len(variant.game_spec.cards)
        # The first action that names a card shares its weights with every other card's first.
        self.cards = variant.action_cards.tolist()
        self.verbs = [self.cards[:i].count(c) if c >= 0 else 0 for i, c in enumerate(self.cards)]
        blank = variant.secrets.counts(torch.zeros(1, variant.secrets.size))
        hidden = split(blank, variant.secrets.fields, self.kinds)[0]

        width, summary = settings.width, settings.summary
        self.identity = nn.Parameter(torch.randn(self.kinds, width) / 2)
        self.card, self.mix = nn.LazyLinear(width), nn.Linear(width, width)
        self.position = nn.Sequential(nn.LazyLinear(summary), nn.LayerNorm(summary), nn.ReLU())
        self.context, self.head = nn.Linear(summary, width), nn.Linear(summary, actions + 1)
        self.score, self.guess = (
            nn.Linear(width, max(self.verbs) + 1),
            nn.Linear(width, hidden.size(2)),
        )
        for layer in (self.head, self.score):  # so that play starts uniform
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, fields: Fields) -> tuple[Tensor, Tensor, Fields]:
        cards, others = split({k: x.log1p() for k, x in fields.items()}, self.view, self.kinds)
        cards = (self.card(cards) + self.identity).relu()
        position = self.position(torch.cat([cards.mean(1), cards.amax(1), *others], 1))
        cards = (self.mix(cards) + self.context(position)[:, None]).relu()
        # A row of zeros comes last, where the actions that name no card, -1, find it.
        scores = nn.functional.pad(self.score(cards), (0, 0, 0, 1))[:, self.cards, self.verbs]
        outputs = self.head(position)
        return outputs[:, :-1] + scores, outputs[:, -1], {"log_counts": self.guess(cards) - 2}


class GuesserConfig(PPOConfig):
    guess_weight: float = Field(1.0, ge=0, description="The weight of the prediction's loss")


class Guesser(PPO):
    """PPO, with a Poisson loss on how many of each kind of card lie in each hidden place."""

    hparams: GuesserConfig
    wants_secrets, wants_extras = True, ("log_counts",)

    def penalty(self, batch: Transitions, outputs: Tensor) -> Fields:
        guess, hidden = self.network.extras["log_counts"], self.collector.hidden_cards(batch)
        counts = split(hidden, self.variant.secrets.fields, guess.size(1))[0]
        losses = (guess.exp() - counts * guess).mean((1, 2))
        return {"guess": self.hparams.guess_weight * batch.mean(losses)}
