"""One game, with all that each seat has seen of it."""

import copy
from functools import lru_cache

import numpy as np

from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.games import make_variant
from bunny_envs.play.story import Diary
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant


@lru_cache(64)
def stepwise(variant: Variant) -> Variant:
    """The same table, stopping at every forced move: what a `Chronicle` plays on."""
    return make_variant(variant, skip_forced=False)


class Chronicle:
    """A game in `states`, and a diary for each seat.

    A run of forced moves can overflow the engine's log, so with `skip_forced` this plays them one
    at a time. The games are the same. Events are worded only when they are asked for.
    """

    def __init__(self, variant: Variant, states: States, diaries: list[Diary]) -> None:
        self.variant = variant
        self.states = states
        self.diaries = diaries
        self.legal = states.legal()

    @classmethod
    def unread(cls, variant: Variant, seed: int) -> "Chronicle":
        """The cards that this seed deals, before any forced move, and with empty diaries."""
        states = dealt(stepwise(variant), seed, log=True)
        return cls(variant, states, [Diary(seat) for seat in range(variant.players)])

    @classmethod
    def deal(cls, variant: Variant, seed: int) -> "Chronicle":
        """The game that this seed deals."""
        first = cls.unread(variant, seed)
        skipped = first.copy()
        skipped._play_forced()
        # As in the engine, the first move is asked if forced moves would end the game.
        return skipped if skipped.legal else first

    @classmethod
    def guess(cls, variant: Variant, world: States, known: Diary, seed: int) -> "Chronicle":
        """Resample `world` in place for the diary's seat. The other seats remember nothing."""
        assert known.viewer is not None
        world.resample(known.viewer, seed)
        now = int(world.logs["count"][0])
        diaries = [Diary(seat, since=now) for seat in range(variant.players)]
        diaries[known.viewer] = known.copy()
        return cls(variant, world, diaries)

    def catch_up(self) -> None:
        """Take in a step that was played directly on its states."""
        self.legal = self.states.legal()
        for diary in self.diaries:
            diary.update(self.states)

    def copy(self) -> "Chronicle":
        twin = copy.copy(self)
        twin.states = self.states.take()
        twin.diaries = [diary.copy() for diary in self.diaries]
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> "Chronicle":
        return self.copy()

    @property
    def mover(self) -> int:
        return int(self.states.movers[0])

    def observe(self, seat: int) -> np.ndarray:
        """A seat's flat observation."""
        return np.asarray(self.states.observe(seats=None if seat == self.mover else seat)[0])

    def diary(self, seat: int) -> Diary:
        """A seat's diary, up to date."""
        self.diaries[seat].update(self.states)
        return self.diaries[seat]

    def play(self, action: int) -> None:
        """Play a legal action, and any forced moves that are skipped."""
        self._play_one(action)
        self._play_forced()

    def _play_forced(self) -> None:
        while self.variant.options.skip_forced and len(self.legal) == 1:
            self._play_one(self.legal[0])

    def _play_one(self, action: int) -> None:
        self.states.play([action])
        self.legal = self.states.legal()
        count = int(self.states.logs["count"][0])
        for diary in self.diaries:
            if count - diary.next_event > LOG_LENGTH // 4:
                diary.update(self.states)
