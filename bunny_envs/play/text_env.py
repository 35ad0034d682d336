"""One seat against agents, in text, for training a language model."""

import random
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs.engine.game import Game
from bunny_envs.envs.checks import batch_seeds
from bunny_envs.errors import IllegalActionError, InputError, ResetNeededError
from bunny_envs.games import make_variant
from bunny_envs.play.chat import Chat, Message, system_prompt
from bunny_envs.play.text import MAX_RETRIES, Decision, reply_text
from bunny_envs.runtime.state.arguments import OwnsArrays
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.single_agent.games import SingleAgentGames

Info = dict[str, Any]


class TextVecEnv(OwnsArrays):
    """Many games of `TextEnv`, whose opponents decide for all of them at once.

    Args:
        game: As in `make`.
        num_envs: The number of games.
        opponents: As for `TextEnv`, like all that follow but `autoreset`.
        seat: The model's seat.
        retries: How many refused replies in a row are forgiven.
        shuffle: Whether the legal moves are listed in shuffled order.
        system_role: Whether the rules are a system message, or else open the first observation.
        seed: The seed of the first `reset`, if that is given none.
        autoreset: Whether a game that ends is dealt again in the same step. Its observation is
            then the new game's first, and its info gains `final_obs` and `final_info`.
        **options: The game's options.
    """

    def __init__(
        self,
        game: str | Game | Variant,
        num_envs: int = 16,
        opponents: Any = "heuristic",
        *,
        seat: int | str | None = None,
        retries: int = 2,
        shuffle: bool = True,
        system_role: bool = True,
        seed: int | Sequence[int] | None = None,
        autoreset: bool = True,
        **options: Any,
    ) -> None:
        self.variant = make_variant(game, **options)
        self.variant.game.require("scene", purpose="text play")
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self._games = SingleAgentGames(self.variant, num_envs, opponents, True, seat=seat)
        self.states, self.num_envs = self._games.states, self._games.count
        rules = system_prompt(self.variant)
        self.system_prompt, self._opening = (rules, "") if system_role else ("", f"{rules}\n\n")
        self._shuffle, self._autoreset = shuffle, autoreset
        self._first_seeds = None if seed is None else batch_seeds(seed, self.num_envs)
        self._seeded = False  # until then each reset draws seeds, so that copies deal differently
        self._chats = [Chat()] * self.num_envs
        self._refusals = np.zeros(self.num_envs, np.int64)  # in a row
        self._playing = np.zeros(self.num_envs, np.bool_)

    def reset(self, seed: int | Sequence[int] | None = None) -> tuple[list[str], list[Info]]:
        """Deal in all the games, from one `seed` or a list. With none, each deals its next."""
        if seed is None and self._seeded:
            self._games.restart()
        else:
            seed = self._first_seeds if seed is None else seed
            self._games.start(batch_seeds(seed, self.num_envs))
            self._seeded = seed is not None
        rows = range(self.num_envs)
        return [self._begin(row) for row in rows], [self._info(row) for row in rows]

    def step(
        self, replies: Sequence[str] | Mapping[int, str]
    ) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray, list[Info]]:
        """Play `replies`: one for each game, or a dict by the games' numbers, and the rest wait.

        Gives the observations, rewards, terminations, truncations and infos, in the same order.
        """
        said = self._checked(replies)
        rows = np.array(list(said), np.int64)
        moves, errors = self._read(said)
        self._refusals[list(moves)] = 0
        self._refusals[list(errors)] += 1
        self.states.forfeit(np.flatnonzero((self._refusals > self._retries) & ~self.states.over))
        actions, idle = np.zeros(self.num_envs, np.int64), np.ones(self.num_envs, np.bool_)
        for row, move in moves.items():
            actions[row], idle[row] = self.variant.action(move), False
        rewards, ended = self._games.play(actions, idle)[rows], self.states.over[rows]
        self._playing[rows] = ~ended

        observations, infos = [], []
        for row, reply in said.items():
            chat = self._chats[row].add(reply)
            asks_again = row in errors and self._playing[row]
            self._chats[row] = chat.refuse(errors[row]) if asks_again else self._tell(chat, row)
            observations.append(self._chats[row].turns[-1])
            infos.append(self._info(row, moves.get(row), errors.get(row, "")))
        if self._autoreset and ended.any():
            self._games.restart(rows[ended])
            for place in np.flatnonzero(ended):
                final = {"final_obs": observations[place], "final_info": infos[place]}
                observations[place] = self._begin(rows[place])
                infos[place] = self._info(rows[place]) | final
        return observations, rewards, ended, np.zeros_like(ended), infos

    def messages(self, row: int) -> list[Message]:
        """The chat so far of game number `row`, as a list of `role` and `content`."""
        chat = self._chats[whole_number("A game's number", row, 0, self.num_envs - 1)]
        return chat.messages(self.system_prompt)

    def _checked(self, replies: Sequence[str] | Mapping[int, str]) -> dict[int, str]:
        if not isinstance(replies, Mapping):
            is_list = isinstance(replies, list | tuple | np.ndarray)
            if not is_list or len(replies) != self.num_envs:
                got = len(replies) if is_list else type(replies).__name__
                raise InputError(
                    f"Expected a list of {self.num_envs} replies, or a dict; got {got}."
                )
            replies = dict(enumerate(replies))
        said = {
            whole_number("A game's number", row, 0, self.num_envs - 1): reply_text(reply)
            for row, reply in replies.items()
        }
        if not self._playing[list(said)].all():
            raise ResetNeededError("A reply is for a game that is not in progress: call reset().")
        return said

    def _read(self, said: Mapping[int, str]) -> tuple[dict[int, str], dict[int, str]]:
        """By row, the move that was chosen, or else why none was."""
        moves, errors = {}, {}
        for row, reply in said.items():
            if self.states.over[row]:  # before the model had a move, so any reply pays out
                continue
            try:
                moves[row] = Decision(self.states, row).read_reply(reply, self._chats[row].moves)
            except IllegalActionError as error:
                errors[row] = str(error)
        return moves, errors

    def _begin(self, row: int) -> str:
        self._chats[row] = self._tell(Chat(), row).opening_with(self._opening)
        self._refusals[row], self._playing[row] = 0, True
        return self._chats[row].turns[0]

    def _tell(self, chat: Chat, row: int) -> Chat:
        order = self._games.seeds[row] if self._shuffle else None
        return chat.tell(self.states, int(self._games.seats[row]), row, order)

    def _info(self, row: int, move: str | None = None, error: str = "") -> Info:
        seat = int(self._games.seats[row])
        info = {
            "seat": seat,
            "legal_moves": list(self._chats[row].moves),
            "move": move,
            "error": error,
            "forfeited": bool(self.states.forfeiters[row] == seat),
        }
        return info if self._playing[row] else info | {"messages": self.messages(row)}


class TextEnv:
    """One seat against agents. An observation says what is new, and an action is a model's reply.

    The reward is the seat's payoff, at the end. If the model gets no move in a game, the first
    step takes any reply and pays out.

    Args:
        game: As in `make`.
        opponents: Anything that `make_agent` takes, or a list from which each game draws one to
            play all the other seats.
        seat: The model's seat. By default it is drawn for each game.
        retries: How many refused replies in a row are forgiven, to 100. One more forfeits.
        shuffle: Whether the legal moves are listed in shuffled order.
        system_role: Whether the rules are in `system_prompt`. If not, that is empty, and they open
            each game's first observation.
        seed: The seed of the first `reset`, if that is given none.
        **options: The game's options.

    Attributes:
        system_prompt: The rules, the cards and how to answer. It is the same for every seat.
    """

    def __init__(
        self,
        game: str | Game | Variant,
        opponents: Any = "heuristic",
        *,
        seat: int | str | None = None,
        retries: int = 2,
        shuffle: bool = True,
        system_role: bool = True,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        self._batch = TextVecEnv(
            make_variant(game, **options),
            1,
            opponents,
            seat=seat,
            retries=retries,
            shuffle=shuffle,
            system_role=system_role,
            seed=None if seed is None else [seed],
            autoreset=False,
        )
        self.variant, self.states = self._batch.variant, self._batch.states
        self.system_prompt = self._batch.system_prompt
        self._random = random.Random(0)  # each reset seeds it

    def reset(self, seed: int | None = None) -> tuple[str, Info]:
        """Deal the game that `make_single` deals for this `seed`, or with none, the next."""
        (observation,), (info,) = self._batch.reset(None if seed is None else [seed])
        self._random.seed(observation)
        return observation, info

    def step(self, reply: str) -> tuple[str, float, bool, bool, Info]:
        """Play the move that `reply` chooses, and then the opponents' moves.

        Gives the observation, the reward, whether the game has ended, False, and the info.
        """
        (observation,), rewards, ended, _, (info,) = self._batch.step([reply])
        return observation, rewards.item(), ended.item(), False, info

    def messages(self) -> list[Message]:
        """This game's chat so far, as a list of `role` and `content`."""
        return self._batch.messages(0)

    def sample_random_action(self) -> str:
        """A reply that chooses a legal move at random."""
        return f"Move: {self._random.choice(self.states.move_names() or ['none'])}"

    @property
    def unwrapped(self) -> Self:
        return self
