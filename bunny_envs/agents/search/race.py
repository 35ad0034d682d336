"""Which of a policy's likeliest moves is best, from noisy trials of them in the same worlds.

Each move is measured by its gain over the policy's favourite. Before any trial, a move that the
policy dislikes is expected to lose a little. The estimate moves from there towards the mean of the
trials as their standard error shrinks, so a lucky few do not overrule the policy.
"""

import numpy as np

CANDIDATES = 5
ENOUGH_WORLDS = 8  # to measure a gain's noise. Fewer are made up with worlds of the usual noise.
_USUAL_NOISE = 0.2
_PRIOR_SPREAD = 0.07  # the standard deviation of a move's true gain, in payoff
# For each unit by which a move's logit is below the favourite's:
_PRIOR_LOSS = 0.003
_MARGIN = 0.001  # off its measured gain, for the value function's error, which no trial removes
_DOUBT = 1.5  # standard deviations by which one move must trail another, to be sure of it
_NEGLIGIBLE = 0.002


class Race:
    """The candidate moves of some games. Arrays are (games, moves), with the favourite first."""

    def __init__(self, logits: np.ndarray, masks: np.ndarray) -> None:
        legal = np.where(masks, logits, -np.inf)
        self.actions = np.lexsort((-legal, masks == 0))[:, :CANDIDATES]
        self.running = np.take_along_axis(masks, self.actions, 1) != 0
        self.unsettled = self.running[:, 1:].any(axis=1)
        best_first = np.take_along_axis(legal, self.actions, 1)
        self._dislike = np.where(self.running, best_first[:, :1] - best_first, 0)
        self._worlds = np.zeros((len(logits), 1))
        self._favourite = np.zeros(len(logits))
        self._sums, self._squares = np.zeros((2, *self.actions.shape))

    def add(self, games: np.ndarray, results: np.ndarray) -> None:
        """Count results of shape (games, moves, worlds). Only those of running moves matter."""
        gains = results - results[:, :1]
        self._worlds[games] += results.shape[2]
        self._favourite[games] += results[:, 0].sum(axis=1)
        self._sums[games] += gains.sum(axis=2)
        self._squares[games] += (gains**2).sum(axis=2)

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean of each running move's gain, and its standard deviation."""
        worlds = np.maximum(self._worlds, 1)
        means, errors = self._sums / worlds, self._variances() / worlds
        trust = _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + errors)
        gains = (
            trust * (means - _MARGIN * self._dislike) - (1 - trust) * _PRIOR_LOSS * self._dislike
        )
        return np.where(self.running, gains, -np.inf), np.sqrt(trust * errors)

    def noise(self) -> float:
        """The standard deviation of one world's gain, over all the moves but the favourites."""
        variances = self._variances()[:, 1:][self.running[:, 1:]]
        return float(np.sqrt(variances.sum() / max(len(variances), 1)))

    def _variances(self) -> np.ndarray:
        deviations = self._squares - self._sums**2 / np.maximum(self._worlds, 1)
        imagined = np.maximum(ENOUGH_WORLDS - self._worlds, 0)
        total = np.maximum(deviations, 0) + imagined * _USUAL_NOISE**2
        return np.asarray(total / (self._worlds + imagined - 1))

    def favourite_values(self) -> np.ndarray:
        return np.asarray(self._favourite / np.maximum(self._worlds[:, 0], 1))

    def winners(self) -> np.ndarray:
        leaders = self.estimates()[0].argmax(axis=1)
        return np.asarray(self.actions[np.arange(len(leaders)), leaders])

    def thin_out(self) -> None:
        """Drop the moves that can hardly win, and settle the games whose winner is clear."""
        gains, spreads = self.estimates()
        games, leaders = np.arange(len(gains)), gains.argmax(axis=1)
        self.running &= gains + _DOUBT * spreads > gains[games, leaders, None] + _NEGLIGIBLE
        self.running[games, leaders] = self.running[:, 0] = True
        is_ahead = (leaders > 0) & ((gains - _DOUBT * spreads)[games, leaders] > -_NEGLIGIBLE)
        self.unsettled &= self.running[:, 1:].sum(axis=1) > is_ahead
