"""Plays the blocks that plans still lack, on any workers, and saves each as it ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from bunny_envs._support.workers import map_jobs
from bunny_envs.arena.matches.blocks import BlockStore
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.arena.matches.referee import BlockResult, play_block
from bunny_envs.errors import InputError

Progress = Callable[[int, int], object]
"""It is called with the number of games that are done, and their total."""


@dataclass(eq=False)
class Fixture:
    """A plan, its agents, and the place where its games are kept, if there is one."""

    plan: Plan
    entrants: Sequence[Entrant]
    store: BlockStore | None = None

    def add(self, block: Block, played: BlockResult) -> None:
        """Take note of finished games. Blocks come in any order."""


@dataclass(frozen=True)
class Runner:
    """Where games are played. Making it refuses bad settings, before anything is written."""

    workers: int | None = None
    ray: str | None = None
    device: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.device is not None and self.ray is not None:
            raise InputError("An arena plays on a device or on Ray, but not on both.")
        map_jobs(str, (), workers=self.workers, ray=self.ray).close()

    def play(self, fixtures: Sequence[Fixture]) -> None:
        """Give each fixture all its blocks: from its store, or else newly played."""
        show = self.progress or (lambda done, total: None)
        done, total = 0, sum(fixture.plan.games for fixture in fixtures)

        def add(fixture: Fixture, block: Block, played: BlockResult) -> None:
            nonlocal done
            fixture.add(block, played)
            done += len(played.payoffs)
            show(done, total)

        def unplayed() -> Iterator[tuple[int, Block]]:
            for number, fixture in enumerate(fixtures):
                for block in fixture.plan.blocks():
                    if saved := fixture.store and fixture.store.result(block):
                        add(fixture, block, saved)
                    else:
                        yield number, block

        show(done, total)
        entrants = {entrant for fixture in fixtures for entrant in fixture.entrants}
        named = (x for one in entrants for x in (one.module, one.variant.game.state.__module__))
        modules = {name for name in named if not name.startswith("bunny_envs.")}
        work = partial(_play, [(each.plan, each.entrants) for each in fixtures], self.device)
        jobs = map_jobs(work, unplayed(), workers=self.workers, ray=self.ray, modules=modules)
        with closing(jobs):
            for (number, block), played in jobs:
                if store := fixtures[number].store:
                    store.save(block, played)
                add(fixtures[number], block, played)


def _play(
    fixtures: Sequence[tuple[Plan, Sequence[Entrant]]], device: str | None, job: tuple[int, Block]
) -> BlockResult:
    return play_block(*fixtures[job[0]], job[1], device)
