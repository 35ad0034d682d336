"""An agent's probability of each move, in every information state of a tree."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bunny_envs._support.identity import is_ours
from bunny_envs.agents import Agent
from bunny_envs.agents.baselines import HeuristicAgent
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.agents.search.ismcts import SearchAgent
from bunny_envs.agents.search.lookahead import LookaheadAgent
from bunny_envs.errors import InputError
from bunny_envs.exact.tree import Tree
from bunny_envs.runtime.sampling import masked_softmax
from bunny_envs.runtime.state.states import States, dealt

_ROWS = 1024
_FEWEST_ASKED = 2000  # questions that test whether an agent's answers are fixed
_TOLERANCE = 1e-4

Ask = Callable[[States, np.ndarray], np.ndarray]


def why_not_exact(agent: Agent) -> str:
    """Why an agent has no fixed probabilities that depend on its seat's knowledge alone."""
    if isinstance(agent, SearchAgent | LookaheadAgent) or agent.costly:
        return "a search or a language model does not say how likely it is to play each move"
    if agent.sees_hidden_cards:
        return "this agent sees hidden cards"
    if agent.remembers and not _is_our_policy(agent):
        return "this agent has a memory of its own. Only that of a recurrent policy can be followed"
    return ""


def check_exact(agent: Agent) -> None:
    if reason := why_not_exact(agent):
        raise _refusal(reason)


def strategy(tree: Tree, agent: Agent) -> np.ndarray:
    """The probability of each sequence's last action."""
    check_exact(agent)
    decisions, out = tree.decisions, np.empty(len(tree.actions))
    asked = copies = np.arange(tree.information_states)
    if _is_our_policy(agent) and not (agent.remembers or agent.reads_history):
        _, asked, groups = np.unique(decisions.views, True, True)
        copies = asked[groups]

    for chosen, probabilities in _answers(tree, agent, asked):
        rows, sequences = _sequences(tree, chosen)
        legal = probabilities[rows, tree.actions[sequences]].astype(np.float64)
        totals = np.bincount(rows, legal)
        if not ((legal >= 0).all() and (abs(totals - 1) < _TOLERANCE).all()):
            raise _refusal("this agent's probabilities of the legal moves do not sum to 1")
        out[sequences] = legal / totals[rows]
    return np.asarray(out[_sequences(tree, copies)[1]])


def _sequences(tree: Tree, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sequence of these information states: its place in `chosen`, and its number."""
    starts = tree.decisions.starts[chosen]
    counts = tree.decisions.starts[chosen + 1] - starts
    rows = np.repeat(np.arange(len(chosen)), counts)
    return rows, np.arange(len(rows)) + (starts - (counts.cumsum() - counts))[rows]


def _refusal(reason: str) -> InputError:
    return InputError(f"An exact answer needs an agent's move probabilities, but {reason}.")


def _is_our_policy(agent: Agent) -> bool:
    return isinstance(agent, PolicyAgent) and not agent.is_users


def _answers(
    tree: Tree, agent: Agent, asked: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the `asked` information states at a time, with a row of probabilities for each."""
    ask, is_trusted = _asker(tree, agent)
    log = agent.reads_history or not is_trusted
    states = dealt(tree.variant, np.arange(min(_ROWS, len(asked))), log=log)
    if agent.remembers:
        yield from _recurrent(tree, agent, states)
        return
    for chosen in _parts(asked):
        rows, examples = states.all_rows[: len(chosen)], tree.decisions.examples[chosen]
        tree.steps.replay(states, tree.nodes, examples[:, 0].copy())
        probabilities = ask(states, rows)
        # Nothing shows whether a user's code is random, or peeks, but to ask it again elsewhere.
        for _ in range(0 if is_trusted else -(-_FEWEST_ASKED // len(asked))):
            states.restart()
            tree.steps.replay(states, tree.nodes, examples[:, 1].copy())
            if abs(ask(states, rows) - probabilities).max() > _TOLERANCE:
                raise _refusal(
                    "this agent gave two answers where its seat knew the same. "
                    "If it plays at random, give it an `explain` that returns the probabilities"
                )
        yield chosen, probabilities


def _parts(numbers: np.ndarray) -> Iterator[np.ndarray]:
    return (numbers[start : start + _ROWS] for start in range(0, len(numbers), _ROWS))


def _asker(tree: Tree, agent: Agent) -> tuple[Ask, bool]:
    """What gives an agent's probabilities, and whether they are known to be fixed."""
    # A subclass that changes only `choose` would inherit an `explain` that is not of its play.
    kind = next(kind for kind in type(agent).__mro__ if {"choose", "explain"} & vars(kind).keys())
    if kind is HeuristicAgent:  # its own `explain` counts samples
        return lambda states, rows: tree.steps.heuristic(states, len(rows)), True
    own = copy.copy(agent)  # so that the caller's stream of random choices stays as it is
    is_ours_and_explains = is_ours(kind) and kind._opinions is not Agent._opinions  # type: ignore[attr-defined]
    if is_ours_and_explains or "explain" in vars(kind):
        return lambda states, rows: own.explain_batch(states, rows).probabilities, not own.is_users
    certain = np.eye(tree.variant.num_actions)
    return lambda states, rows: certain[states.check(own.choose(states, rows), rows)], False


def _recurrent(tree: Tree, agent: Any, states: States) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """An information state has one past, so its memory follows from that of the one before it."""
    decisions, policy = tree.decisions, agent.policy
    before = np.searchsorted(decisions.starts, decisions.parents, "right") - 1
    memory, first = np.zeros((1, policy.memory_size), np.float32), tree.information_states
    for each in decisions.rounds:
        memories = []
        for chosen in _parts(np.arange(each.start, each.stop)):
            rows = states.all_rows[: len(chosen)]
            tree.steps.replay(states, tree.nodes, decisions.examples[chosen, 0])
            seen = agent.observe(states, rows)
            outputs, after = policy.step(seen, memory[before[chosen] - first])
            memories.append(after)
            yield chosen, masked_softmax(outputs[:, : tree.variant.num_actions], states.masks(rows))
        memory, first = np.concatenate(memories), each.start
