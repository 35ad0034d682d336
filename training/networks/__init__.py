"""Networks, and the distributions over actions that their outputs stand for."""

from bunny_envs.agents.policies.tensors import sample

from ..job import Job
from .action_values import epsilon_greedy, q_values
from .base import AdamState, AnyPolicy, ModuleState, Network
from .masked_categorical import dense_form, log_prob_and_entropy
from .mlp import Perceptron
from .module import ModuleNetwork


def make_network(job: Job, seed_offset: int = 0, *, values: bool = True) -> Network:
    """The network that the settings of `job` name. `seed_offset` varies its first weights.

    With `values=False` its value is not to be trained, and its policy has none.
    """
    if job.factory:
        return ModuleNetwork(job, seed_offset, values)
    return Perceptron(job, job.inputs, job.variant.num_actions + values, seed_offset)
