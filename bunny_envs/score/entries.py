"""Which of the given agents plays which task, and the matches that each must play."""

import math
import warnings
import zlib
from collections.abc import Sequence
from itertools import groupby, product
from typing import Any, NamedTuple

from bunny_envs._support.text import one_line
from bunny_envs.arena.matches.entrants import Entrant, name_of
from bunny_envs.arena.matches.plan import draw_up
from bunny_envs.arena.matches.seatings import count_orders
from bunny_envs.arena.stats.totals import PlanTotals
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.score.protocol import PROTOCOL, Task

_AGENT = "agent"  # its own name might be an opponent's too


class TaskEntry(NamedTuple):
    """One agent on one task. `number` counts the task's agents, which are its seeds."""

    task: Task
    number: int
    name: str
    fingerprint: str
    entrant: Entrant

    @property
    def place(self) -> str:
        return f"{self.task.key}_{self.number}"

    @property
    def identity(self) -> str:
        return f"{self.name} {self.fingerprint}".strip()

    def seed_for(self, match: str, seed: int) -> int:
        """Every match has deals of its own, so that the matches' luck is independent."""
        stream = zlib.crc32(f"{PROTOCOL} {self.task.key} {self.number} {match}".encode())
        return int(derive_seeds(seed, 1, stream)[0])


def enter_tasks(
    agents: Sequence[Any], tasks: Sequence[Task], *, all_needed: bool
) -> list[TaskEntry]:
    """Each agent on each task that it can play. Every task must end up with as many as another."""
    entered: dict[Task, list[TaskEntry]] = {task: [] for task in tasks}
    for source in agents:
        name = one_line(name_of(source))
        for task, entrant in _playable(source, name, tasks):
            own = entered[task]
            own.append(TaskEntry(task, len(own), name, entrant.fingerprint(), entrant))
    counts = {task.name: len(own) for task, own in entered.items() if own or all_needed}
    fewest, most = (extreme(counts, key=counts.__getitem__) for extreme in (min, max))
    if counts[fewest] != counts[most]:
        raise InputError(
            f"Each task needs as many agents as the others, one for each seed. {most} has "
            f"{counts[most]}, and {fewest} has {counts[fewest]}."
        )
    return [entry for own in entered.values() for entry in own]


def _playable(source: Any, name: str, tasks: Sequence[Task]) -> list[tuple[Task, Entrant]]:
    found, refusals = [], {}
    for task in tasks:
        try:
            found.append((task, Entrant(_AGENT, source, task.variant)))
        except InputError as error:
            refusals[task.name] = error
    faults = {task: e for task, e in refusals.items() if not isinstance(e, OtherTableError)}
    if not found:
        if faults or len(tasks) == 1:
            raise next(iter((faults or refusals).values()))
        raise InputError(
            f"{name} can play none of the tasks {', '.join(refusals)}. A task has the standard "
            f"cards and options. {next(iter(refusals.values()))}"
        )
    for task_name, fault in faults.items():
        warnings.warn(f"{name} is left out of {task_name}: {fault}", RuntimeWarning, stacklevel=4)
    return found


def plan_matches(
    entries: Sequence[TaskEntry], seed: int, fraction: float
) -> list[dict[str, PlanTotals]]:
    """Each entry's matches against the population, by the names of their line-ups."""
    matches: dict[TaskEntry, dict[str, PlanTotals]] = {entry: {} for entry in entries}
    for task, own in groupby(entries, lambda entry: entry.task):
        members = {n: Entrant(n, agent, task.variant) for n, agent in task.population().items()}
        for entry, (name, others, games) in product(own, task.lineups()):
            table = [entry.entrant, *(members[other] for other in others)]
            entrants = list(dict.fromkeys(table))
            deals = math.ceil(fraction * games / count_orders(tuple(map(entrants.index, table))))
            seats = [one.name for one in table]
            plan = draw_up(entrants, [seats], deals=deals, seed=entry.seed_for(name, seed))
            matches[entry][name] = PlanTotals(plan, entrants)
    return list(matches.values())
