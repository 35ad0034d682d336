"""A Stable-Baselines3 model in memory, as an agent."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bunny_envs.agents.base import Agent, Opinions
from bunny_envs.bridges.sb3.inputs import USE_A_FUNCTION, live_inputs, warn_of_unmasked_training
from bunny_envs.errors import InputError
from bunny_envs.runtime.sampling import masked_softmax, sample
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

_PROBED_DEALS = 8


class ModelAgent(Agent):
    """Samples from a live MaskablePPO model as its rollouts do, with this agent's own randomness.

    It shares the model's weights and normalisation, and changes neither.
    """

    def __init__(self, variant: Variant, seed: int | None, model: Any) -> None:
        super().__init__(variant, seed)
        _check_algorithm(model)
        self.policy = model.policy
        encoder, self._normalisers = live_inputs(model, variant)
        self.encoder = encoder.name
        self._masked = hasattr(self.policy.action_dist, "apply_masking")
        self._check_network()
        if not self._masked:
            warn_of_unmasked_training("This model")

    def __getstate__(self) -> dict[str, Any]:
        # Training leaves its last distribution in the policy, with gradients that cannot be copied.
        policy = copy.copy(self.policy)
        policy.action_dist = copy.copy(policy.action_dist)
        policy.action_dist.distribution = None
        for normaliser in self._normalisers:  # a copy lacks these, and then cannot be copied itself
            vars(normaliser).update({"class_attributes": {}, "returns": None} | vars(normaliser))
        return self.__dict__ | {"policy": policy}

    def _forward(self, states: States, rows: np.ndarray) -> list[np.ndarray]:
        """The logits, then the likeliest actions, the values and those actions' log probabilities.

        `get_distribution` would be shorter, but it bypasses what a subclass does in `forward`.
        """
        inputs = self.observe(states, rows)
        for normaliser in self._normalisers:
            inputs = normaliser.normalize_obs(inputs)
        masks = {"action_masks": states.masks(rows).view(np.bool_)} if self._masked else {}
        with _evaluating(self.policy):
            results = self.policy(self.policy.obs_to_tensor(inputs)[0], deterministic=True, **masks)
        logits = self.policy.action_dist.distribution.logits
        return [tensor.detach().cpu().numpy() for tensor in (logits, *results)]

    def _check_network(self) -> None:
        """Try a few deals, so that a network that we misread is refused and never forfeits."""
        states = dealt(self.variant, range(_PROBED_DEALS))
        try:
            logits, actions, _, log_probs = self._forward(states, states.all_rows)
            agrees = np.allclose(logits[states.all_rows, actions], log_probs, atol=1e-4)
        except Exception as error:  # a user's network may fail in any way
            reason = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise InputError(f"This model's network fails on a new game ({reason}).") from error
        if not agrees:
            raise InputError(
                f"This model's {type(self.policy).__name__} does not draw its actions from its "
                f"action distribution. {USE_A_FUNCTION}"
            )

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        logits = self._forward(states, rows)[0]
        return sample(logits, states.masks(rows), self.seed, self.next_call())[0]

    def _opinions(self, states: States, rows: np.ndarray) -> Opinions:
        logits, _, values, _ = self._forward(states, rows)
        for normaliser in self._normalisers:
            values = normaliser.unnormalize_reward(values)
        return Opinions(masked_softmax(logits, states.masks(rows)), values.ravel())


def _check_algorithm(model: Any) -> None:
    if not hasattr(model, "get_env"):
        raise InputError(
            "Pass the Stable-Baselines3 model itself, not model.policy or model.predict: only the "
            f"model knows how its observations were normalised; got {type(model).__name__}."
        )
    name = type(model).__name__
    if hasattr(model.policy, "lstm_actor"):
        raise InputError(f"A {name} model is recurrent, and an agent keeps no memory for it.")
    if not hasattr(model.policy, "action_dist"):
        raise InputError(
            f"A {name} model has no action distribution to mask, as a MaskablePPO model has. "
            f"{USE_A_FUNCTION}"
        )


@contextmanager
def _evaluating(policy: Any) -> Iterator[None]:
    """Without gradients, dropout or updates to BatchNorm. Each module's mode is then put back."""
    import torch

    modes = [(module, module.training) for module in policy.modules()]
    try:
        policy.set_training_mode(False)
        with torch.no_grad():
            yield
    finally:
        for module, training in modes:
            module.training = training
