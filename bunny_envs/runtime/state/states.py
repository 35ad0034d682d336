"""An array of games of one variant. Environments, agents and the arena are all built on this."""

from typing import Any, NoReturn

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.jit import driver
from bunny_envs.engine.rng import check_seed, derive_seeds
from bunny_envs.errors import IllegalActionError, InputError
from bunny_envs.runtime.state import drivers
from bunny_envs.runtime.state.arguments import (
    all_below,
    one_for_each,
    require_distinct,
    whole_actions,
)
from bunny_envs.runtime.state.frames import ShownRows
from bunny_envs.runtime.state.meters import count_simulated
from bunny_envs.runtime.state.rows import MAX_ROWS, Numbers, Rows, copy_rows, read_only
from bunny_envs.runtime.state.variant import Variant

_FORFEIT = -1
_draw_uniforms = driver(drivers.draw_uniforms)


class States(ShownRows):
    """`count` games of one `variant`, side by side. Each game is a *row*.

    Every environment has one as `env.states`, and an agent's `choose` receives it. A row holds no
    game until `start` deals one, and a finished game stays until `restart`. With `log`, each row
    also keeps its latest events. Methods take `rows` as a list of numbers, a boolean for each row,
    or None for all. They show every hidden card, so your agent is given a resampled copy.
    """

    _deals: tuple[np.ndarray, np.ndarray] | None = None

    def play(self, actions: Any, rows: Rows = None, *, forfeit_illegal: bool = False) -> None:
        """Play `actions` in `rows`. An illegal one raises first, unless `forfeit_illegal`."""
        chosen = self.rows(rows)
        if chosen is not self.all_rows:
            require_distinct(chosen)
        with self.lock:
            drivers.play_rows.unchecked(self, chosen, self._legal(actions, chosen, forfeit_illegal))
        if self._resampled:
            count_simulated(len(chosen))

    def check(self, actions: Any, rows: np.ndarray, *, in_range_only: bool = False) -> np.ndarray:
        """The `actions` as int64s, if legal in these `rows` or, with `in_range_only`, in range."""
        return self._legal(actions, self.rows(rows), in_range_only)

    def _legal(self, actions: Any, rows: np.ndarray, in_range_only: bool) -> np.ndarray:
        checked = whole_actions(actions, rows)
        place = drivers.first_refused.unchecked(self, rows, checked, bool(in_range_only), False)
        if place >= 0:
            self.refuse(int(rows[place]), int(np.asarray(actions)[place]))
        return checked

    def refuse(self, row: int, action: int) -> NoReturn:
        """Raise the error for an illegal `action` in a `row`."""
        names = self.variant.action_names
        what = f"({names[action]})" if 0 <= action < len(names) else f"(not 0 to {len(names) - 1})"
        where = f" in game {row}" if len(self) > 1 else ""
        legal = ", ".join(f"{a} ({names[a]})" for a in self.legal(row)) or "none, the game is over"
        who = seat_name(int(self.movers[row]))
        raise IllegalActionError(
            f"Action {action} {what} is illegal for {who}{where}. Legal actions: {legal}."
        )

    def forfeit(self, rows: Rows = None) -> None:
        """End the game in each of these `rows` against the seat to decide."""
        chosen = self.rows(rows)
        drivers.play_rows.unchecked(self, chosen, np.full(len(chosen), _FORFEIT, np.int64))

    def relist(self, rows: Rows = None) -> None:
        """Work out the legal moves of these `rows` again, after editing `records` by hand."""
        drivers.relist_rows.unchecked(self, self.rows(rows))

    def resample(self, seats: Numbers, seeds: Numbers, rows: Rows = None) -> None:
        """In these `rows`, draw afresh from `seeds` all that `seats` do not know."""
        self.variant.link_resampling()
        chosen = self.rows(rows)
        drivers.resample_rows.unchecked(
            self, chosen, self._seats(seats, chosen), one_for_each("Seeds", seeds, chosen)
        )
        self._resampled = True

    def sample_worlds(self, rows: Rows, count: int, seed: int | None = None) -> "States":
        """`count` resamples of each row: games that its mover cannot tell from the real one.

        The worlds of `rows[i]` are rows `i * count` to `(i + 1) * count - 1` of the result. `seed`
        fixes them.
        """
        chosen = self.rows(rows)
        count = whole_number("count", count, 1, MAX_ROWS // max(len(chosen), 1))
        worlds = self.take(np.repeat(chosen, count))
        worlds.resample(worlds.movers, derive_seeds(check_seed(seed), len(worlds)))
        return worlds

    def _private_copy(self, rows: np.ndarray, seeds: np.ndarray) -> "States":
        """A copy in which these checked rows are resampled for their movers, if the game can be.

        Any other row would show what another seat knows, so it repeats the first of these.
        """
        self.keep_log()  # the events cannot be found again from a resample
        if not self.variant.game.has("resampling"):
            return self.take()
        private, others = type(self)(self.variant, len(self), log=True), np.ones(len(self), bool)
        with self.lock:
            slots = self.slots
            copy_rows(private, rows, self, rows)
            private._stamps["serial"] = self.serials
            private._deals = self._deals or (slots["seed"].copy(), slots["episode"].copy())
            marks = self.episode_uniforms(2)[rows] @ np.array([2.0**48, 2.0**24])
        private.resample(private.movers[rows], seeds, rows)
        private.slots["seed"][rows] = marks  # so that `episode_uniforms` lasts for a whole game
        others[rows] = False
        for array in private._arrays()[: 2 if len(rows) else 0]:
            array[others] = array[rows[0]]
        return private

    def _deal_of(self, row: int) -> tuple[int, int]:
        """The seed and the episode of a row's real game, for our records of a private copy too."""
        seeds, episodes = self._deals or (self.slots["seed"], self.slots["episode"])
        return int(seeds[row]), int(episodes[row])

    def observe(self, rows: Rows = None, seats: Numbers | None = None) -> np.ndarray:
        """The flat observations of `seats` in these `rows`; by default, of the movers."""
        chosen = self.rows(rows)
        out = np.empty((len(chosen), self.variant.observation_size), np.float32)
        drivers.observe_rows.unchecked(self, chosen, self._seats(seats, chosen), False, out)
        return out

    def expose(self, rows: Rows = None, seats: Numbers | None = None) -> np.ndarray:
        """The flat secrets in these `rows` that `seats`, by default the movers, do not know."""
        self.variant.game.require("secrets", purpose="the state of the whole table")
        self.variant.link("expose")
        chosen = self.rows(rows)
        out = np.empty((len(chosen), self.variant.secrets.size), np.float32)
        drivers.observe_rows.unchecked(self, chosen, self._seats(seats, chosen), True, out)
        return out

    def whole_table(self, rows: Rows = None) -> np.ndarray:
        """For a centralised critic, in these `rows`: the mover's observation, secrets and seat."""
        seats = np.eye(self.variant.players, dtype=np.float32)[self.movers[self.rows(rows)]]
        return np.concatenate([self.observe(rows), self.expose(rows), seats], axis=1)

    def census(self, rows: Rows = None) -> np.ndarray:
        """The cards of each kind in these `rows`: always `variant.game_spec.copies`."""
        self.variant.game.require("census", purpose="counting the cards")
        self.variant.link("census")
        chosen = self.rows(rows)
        out = np.empty((len(chosen), len(self.variant.game_spec.cards)), np.int64)
        drivers.census_rows.unchecked(self, chosen, out)
        return out

    def stats(self, rows: Rows = None) -> dict[str, np.ndarray]:
        """The game's own figures in these `rows` by name, each of shape (rows, players)."""
        game, chosen = self.variant.game, self.rows(rows)
        game.require("stats", purpose="states.stats")
        assert game.stats
        with self.lock:
            found = game.stats(read_only(self.records.view(np.recarray)), self.variant.game_spec)
            return {
                name: np.asarray(figures)[chosen, : self.variant.players].astype(np.float32)
                for name, figures in found.items()
            }

    def episode_uniforms(self, count: int) -> np.ndarray:
        """For each row, `count` uniform numbers below 1 that stay the same until its next deal."""
        out = np.empty((len(self), whole_number("count", count, 0, MAX_ROWS)), np.float32)
        with self.lock:
            _draw_uniforms.unchecked(0, len(self), self.address, out)
        return out

    def seats(self, seats: Numbers | None, rows: np.ndarray) -> np.ndarray:
        """These `seats`, checked, one for each of these `rows`; by default, the movers."""
        return self._seats(seats, self.rows(rows))

    def _seats(self, seats: Numbers | None, rows: np.ndarray) -> np.ndarray:
        if seats is None:
            return np.asarray(self.movers[rows], np.int64)
        chosen = one_for_each("Seats", seats, rows)
        if not all_below(chosen, self.variant.players):
            raise InputError(f"Seats run from 0 to {self.variant.players - 1}; got {seats}.")
        return chosen


def dealt(variant: Variant, seeds: Numbers, *, log: bool = False) -> States:
    """The first game of each seed, a row for each."""
    states = States(variant, np.size(seeds), log=log)
    states.start(seeds)
    return states
