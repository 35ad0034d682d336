"""Kickstarting (Schmitt et al., 2018): a loss for imitating a saved policy."""

from torch import Tensor

from bunny_envs.agents import Policy, make_seated
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.agents.policies.tensors import forward, masked_log_softmax, parameters_of
from bunny_envs.agents.spec import parse_agent
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.variant import Variant

from ..job import Job
from ..rollout import Scaler, Transitions


def teachers_policy(name: str, variant: Variant) -> Policy:
    """The saved policy of this name, if it can teach at this table."""
    spec = parse_agent(name, variant)
    agent = None if spec.factory else make_seated(spec, variant, 0)
    policy = agent.policy if isinstance(agent, PolicyAgent) else None
    if not (isinstance(policy, Policy) and policy.encoder == "flat"):
        raise InputError(
            f"A teacher must be a saved mlp or gated, on flat observations; {name!r} is none."
        )
    return policy


class Teacher:
    """A policy on the learner's device, which takes the inputs that the `scaler` gives."""

    def __init__(self, job: Job, policy: Policy, scaler: Scaler) -> None:
        self._policy = policy
        parameters = parameters_of(scaler.unfolded_from(policy.layers), job.device)
        self._parameters = [each.to(job.dtype) for each in parameters]

    def losses(self, batch: Transitions, outputs: Tensor, value_weight: float) -> Tensor:
        """Each decision's cross-entropy to the teacher's moves, and distance to its value.

        The paper imitates only the moves.
        """
        taught = forward(batch.inputs, self._parameters, self._policy.activation)
        logits = taught[:, : batch.masks.shape[1]].masked_fill(batch.masks == 0, -1e9)
        losses = -(logits.softmax(1) * masked_log_softmax(outputs, batch.masks)).sum(1)
        if not self._policy.has_values:
            return losses
        return losses + value_weight * (outputs[:, -1] - taught[:, -1]).square()
