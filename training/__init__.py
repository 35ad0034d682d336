"""Self-play training on bunny-envs. It needs the `train` extra."""

# ruff: noqa: E402
from bunny_envs.errors import import_extra

for _module in ("torch", "tensorboard", "threadpoolctl", "tomli_w"):
    import_extra(_module, "train")

from bunny_envs.agents.policies.network import NetworkPolicy

from .algorithms.base import Algorithm, Metrics, anneal
from .algorithms.ppo import PPO, PPOConfig
from .config import Count, Hyperparameters, Names, Positive, Share, Size, Weight
from .job import Job
from .networks import (
    AdamState,
    AnyPolicy,
    ModuleState,
    Network,
    Perceptron,
    dense_form,
    epsilon_greedy,
    log_prob_and_entropy,
    make_network,
    q_values,
    sample,
)
from .rollout import (
    LAST,
    ActorInput,
    ActorOutput,
    Collector,
    League,
    ReplayBuffer,
    Rollout,
    Scaler,
    Transitions,
    fit_scalers,
)
from .rollout.buffer import mean
from .runs.callbacks import Update
from .runs.exploit import Exploit, run_exploit
from .runs.train import TrainingRun, train
from .sweeps.run import run_sweep
from .sweeps.score import score_sweep
from .sweeps.summary import Summary

__all__ = [
    "LAST",
    "PPO",
    "ActorInput",
    "ActorOutput",
    "AdamState",
    "Algorithm",
    "AnyPolicy",
    "Collector",
    "Count",
    "Exploit",
    "Hyperparameters",
    "Job",
    "League",
    "Metrics",
    "ModuleState",
    "Names",
    "Network",
    "NetworkPolicy",
    "PPOConfig",
    "Perceptron",
    "Positive",
    "ReplayBuffer",
    "Rollout",
    "Scaler",
    "Share",
    "Size",
    "Summary",
    "TrainingRun",
    "Transitions",
    "Update",
    "Weight",
    "anneal",
    "dense_form",
    "epsilon_greedy",
    "fit_scalers",
    "log_prob_and_entropy",
    "make_network",
    "mean",
    "q_values",
    "run_exploit",
    "run_sweep",
    "sample",
    "score_sweep",
    "train",
]
