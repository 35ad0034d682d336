"""Which of the given agents plays which task, and the matches that each must play."""

import math
import os
import warnings
import zlib
from collections.abc import Mapping, Sequence
from itertools import groupby, product
from typing import Any, NamedTuple

from bunny_envs._support.text import one_line
from bunny_envs.agents.policies.policy import BasePolicy
from bunny_envs.agents.spec import AgentSpec, parse_agent
from bunny_envs.arena.matches.entrants import Entrant, name_of
from bunny_envs.arena.matches.plan import draw_up
from bunny_envs.arena.matches.seatings import count_orders
from bunny_envs.arena.stats.totals import PlanTotals
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.exact.strategies import check_exact
from bunny_envs.score.protocol import Task
from bunny_envs.score.seeds import Seeds

_AGENT = "agent"  # its own name might be an opponent's too


class OnTask(NamedTuple):
    """An agent that enters only this task, though a shared network could play others too."""

    source: Any
    task: Task


class TaskEntry(NamedTuple):
    """One agent on one task. `number` counts the task's agents, which are its seeds.

    It holds no weights, so that a thousand of them fit in memory.
    """

    task: Task
    number: int
    source: Any
    pretrained: str  # the set that this word stands for

    @property
    def spec(self) -> AgentSpec | None:
        """What its name says, or None if it was given as an object."""
        is_named = isinstance(self.source, str | os.PathLike)
        return parse_agent(self.source, self.task.variant, self.pretrained) if is_named else None

    @property
    def name(self) -> str:
        """What the reports call it."""
        return one_line(str(self.spec or name_of(self.source)))

    @property
    def skips_minis(self) -> bool:
        """A search has no exact answer, and code may be too slow to ask in every position."""
        if spec := self.spec:
            return spec.kind in ("factory", "ismcts") or spec.worlds > 0
        return not isinstance(self.source, BasePolicy)

    def load(self) -> Entrant:
        entrant = Entrant(_AGENT, self.source, self.task.variant, self.pretrained)
        if self.task.is_mini:
            check_exact(entrant.seated(0))
        return entrant

    def seed_for(self, match: str, seed: int) -> int:
        """Every match has deals of its own, so that the matches' luck is independent."""
        stream = zlib.crc32(f"{self.task.protocol} {self.task.key} {self.number} {match}".encode())
        return int(derive_seeds(seed, 1, stream)[0])


def enter_tasks(
    agents: Sequence[Any], tasks: Mapping[Task, str], *, all_needed: bool
) -> list[TaskEntry]:
    """Each agent on each task that it can play. `tasks` gives what `pretrained` means in each."""
    entered: dict[Task, list[TaskEntry]] = {task: [] for task in tasks}
    seeds = {task: Seeds(task.name) for task in tasks}
    left_out: list[tuple[str, str, InputError]] = []  # an agent, a task, and why
    for agent in agents:
        source, tried = (agent.source, [agent.task]) if type(agent) is OnTask else (agent, [*tasks])
        entries = [TaskEntry(task, len(entered[task]), source, tasks[task]) for task in tried]
        if not all_needed:
            entries = [x for x in entries if not (x.task.is_mini and x.skips_minis)]
        name = one_line(name_of(source))
        playable, faults = _playable(entries, name)
        left_out += [(name, *fault) for fault in faults.items()]
        for entry, entrant in playable:
            if len(agents) > 1:
                seeds[entry.task].add(entrant)
            entered[entry.task].append(entry)
    counts = {task.name: len(own) for task, own in entered.items() if own or all_needed}
    for name, task_name, fault in left_out:
        if counts.get(task_name) == 0:
            raise InputError(f"{name} cannot play {task_name}: {fault}") from fault
        warnings.warn(f"{name} is left out of {task_name}: {fault}", RuntimeWarning, stacklevel=3)
    if all(task.is_mini for task in tasks if task.name in counts):
        raise InputError(
            "A score needs a task besides the minis. For a mini alone, use "
            "bunny exploit --method exact."
        )
    fewest, most = (extreme(counts, key=counts.__getitem__) for extreme in (min, max))
    if counts[fewest] != counts[most]:
        raise InputError(
            f"Each task needs as many agents as the others, one for each seed. {most} has "
            f"{counts[most]}, and {fewest} has {counts[fewest]}."
        )
    return [entry for own in entered.values() for entry in own]


def _playable(
    entries: Sequence[TaskEntry], name: str
) -> tuple[list[tuple[TaskEntry, Entrant]], dict[str, InputError]]:
    """The entries that load, and why each other does not, unless it is for another table."""
    found, refusals = [], {}
    for entry in entries:
        try:
            found.append((entry, entry.load()))
        except InputError as error:
            refusals[entry.task.name] = error
    faults = {task: e for task, e in refusals.items() if not isinstance(e, OtherTableError)}
    if not found:
        if faults or len(entries) == 1:
            raise next(iter((faults or refusals).values()))
        raise InputError(
            f"{name} can play none of the tasks {', '.join(refusals)}. A task has one version of "
            f"a game, with the standard cards and options. {next(iter(refusals.values()))}"
        )
    return found, faults


def plan_matches(
    entries: Mapping[Entrant, TaskEntry], seed: int, fraction: float
) -> dict[Entrant, dict[str, PlanTotals]]:
    """Each entry's matches against the population, by the names of their line-ups."""
    matches: dict[Entrant, dict[str, PlanTotals]] = {entrant: {} for entrant in entries}
    for task, own in groupby(entries, lambda entrant: entries[entrant].task):
        if task.is_mini:
            continue
        members = {n: Entrant(n, agent, task.variant) for n, agent in task.population().items()}
        for entrant, (name, others, games) in product(own, task.lineups()):
            table = [entrant, *(members[other] for other in others)]
            sides = list(dict.fromkeys(table))
            deals = math.ceil(fraction * games / count_orders(tuple(map(sides.index, table))))
            seats, own_seed = [one.name for one in table], entries[entrant].seed_for(name, seed)
            plan = draw_up(sides, [seats], deals=deals, seed=own_seed)
            matches[entrant][name] = PlanTotals(plan, sides)
    return matches
