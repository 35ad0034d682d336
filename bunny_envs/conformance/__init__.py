"""Checks that any game keeps the engine's contract. They need no test runner."""

from bunny_envs.conformance.faults import Fault
from bunny_envs.conformance.runs import playtest, soak
from bunny_envs.conformance.suite import CHECKS, Report, check, check_variant

__all__ = ["CHECKS", "Fault", "Report", "check", "check_variant", "playtest", "soak"]
