"""Collecting experience by self-play."""

from .buffer import LAST, Transitions
from .collector import ActorInput, ActorOutput, Collector, Rollout
from .league import League
from .replay import ReplayBuffer
from .scaler import Scaler, fit_scalers
