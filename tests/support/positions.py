"""A game that a test arranges by hand and plays by action names."""

import numpy as np

from bunny_envs.agents import make_agent
from bunny_envs.engine.records import leaves
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.states import States


class Position:
    """Edit `state` (the live record), then play. Forced moves are asked unless told otherwise."""

    def __init__(self, game, seed=0, **options):
        self.variant = make_variant(game, **{"skip_forced": False, **options})
        self.states = States(self.variant, 1, log=True)
        self.states.start(seed)
        self.state = self.states.records[0]

    @property
    def mover(self):
        return int(self.state.mover)

    def legal(self):
        self.states.relist()
        return {self.variant.action_names[action] for action in self.states.legal()}

    def play(self, *names):
        self.states.relist()
        for name in names:
            self.states.play([self.variant.action(name)])
        return self

    def view(self, seat):
        """A seat's observation, as whole numbers by field name."""
        return self.variant.view.counts(self.states.observe(seats=seat)[0])

    def payoffs(self):
        return np.round(self.states.payoffs()[0].astype(float), 4).tolist()

    def events(self, viewer=None):
        return [self.variant.word(event) for event in self.states.events(viewer)]

    def heuristic(self, seed=0):
        """The name of the heuristic's move."""
        self.states.relist()
        action = make_agent("heuristic", self.variant, seed).act(self.states)
        return self.variant.action_names[action]


def same_games(one, other):
    """Whether two `States` agree in every field of every game."""
    pairs = zip(leaves(one.records), leaves(other.records), strict=True)
    return all(np.array_equal(first, second) for (_, first), (_, second) in pairs)
