"""The games as TextArena environments. This needs the extra `textarena`."""

import re
from typing import Any

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.game import Game
from bunny_envs.engine.rng import check_seed
from bunny_envs.errors import IllegalActionError, InputError, ResetNeededError, import_extra
from bunny_envs.games import PACKAGED, load_game, make_variant
from bunny_envs.play.markup import final_answer
from bunny_envs.play.replies import unbracketed
from bunny_envs.play.story import NarratedDiary
from bunny_envs.play.text import Decision, introduction, situation
from bunny_envs.render.text import paint_text
from bunny_envs.runtime.state.states import States, dealt

ta: Any = import_extra("textarena", "textarena")

__all__ = ["TextArenaEnv", "register"]

MAX_ERROR_ALLOWANCE = 1000
_WRAPPED = re.compile(r"\[([^\[\]]*)\]")  # as TextArena's wrapper leaves a reply with no brackets
_NO_BRACKETS = str.maketrans("[]", "()")
_HOW_TO_ANSWER = "End your answer with one legal move in square brackets, exactly as it is listed."


class _OneGame(ta.ObservationWrapper):  # type: ignore[misc]
    """TextArena's wrappers keep their messages after a reset, and so would mix two games."""

    def reset(self, num_players: int, seed: int | None = None) -> None:
        super().reset(num_players, seed)
        self.full_observations.clear()


class _AllMessages(_OneGame, ta.wrappers.LLMObservationWrapper):  # type: ignore[misc]
    pass


class _LatestBoard(_OneGame, ta.wrappers.GameMessagesAndCurrentBoardObservationWrapper):  # type: ignore[misc]
    pass


def register(game: str | Game | None = None) -> None:
    """Let `textarena.make` make every packaged game, or this `game`, as `bunny_NAME-vN`.

    As with TextArena's own games, the id has the default wrappers, and there are also ids that end
    in `-train` and `-raw`. A game takes the place of an earlier one with its name.
    """
    brackets = ta.wrappers.ActionFormattingWrapper
    endings = {"": [_AllMessages, brackets], "-train": [_LatestBoard, brackets], "-raw": []}
    for each in map(load_game, PACKAGED if game is None else [game]):
        each.require("scene", purpose="TextArena")
        for ending, default_wrappers in endings.items():
            name = f"bunny_{each.id}{ending}"
            ta.envs.registration.ENV_REGISTRY.pop(name, None)
            ta.register(name, TextArenaEnv, default_wrappers, game=each)


class TextArenaEnv(ta.Env):  # type: ignore[misc]
    """One `game` at a time, in text, with these `options`.

    A player may try again after `error_allowance` invalid moves in a row. One more forfeits.
    """

    def __init__(self, game: str | Game, error_allowance: int = 1, **options: Any) -> None:
        load_game(game).require("scene", purpose="TextArena")
        if "num_players" in options:
            raise InputError("In TextArena, num_players is an argument of reset().")
        self.error_allowance = whole_number(
            "error_allowance", error_allowance, 0, MAX_ERROR_ALLOWANCE
        )
        self.variant = make_variant(game, **options)
        self._options = options | ({"cards": self.variant.table} if self.variant.table else {})
        self._states: States | None = None

    def reset(self, num_players: int, seed: int | None = None) -> None:
        """Deal the game that this seed deals in every other environment."""
        variant = make_variant(self.variant.game, num_players=num_players, **self._options)
        states = dealt(variant, check_seed(seed), log=True)
        self.variant, self._states = variant, states
        self._diaries = [NarratedDiary(seat, states) for seat in range(variant.players)]
        self.state = ta.FFAMultiPlayerState(variant.players, error_allowance=self.error_allowance)
        self.state.reset(
            game_state={},
            player_prompt_function=self._prompt,
            role_mapping={seat: seat_name(seat) for seat in range(variant.players)},
        )
        self._ask_mover()

    def get_observation(self) -> tuple[int, list[Any]]:
        """The seat to decide, and the messages that it has not yet been given."""
        self._game()
        return self.state.current_player_id, self.state.get_current_player_observation()

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        """Play the move that the reply `action` chooses. Returns `(done, info)`."""
        states, seat = self._game(), self.state.current_player_id
        if self.state.done:
            raise ResetNeededError("The game is over: call reset() to deal another.")
        if not isinstance(action, str):
            raise InputError(f"A reply must be text; got {type(action).__name__}.")
        # A reply may name hidden cards, and even a pass would show who was asked.
        self.state.add_observation(action, ta.ObservationType.PLAYER_ACTION, seat, to_id=seat)
        try:
            move = self._read(action)
        except IllegalActionError as error:
            # The `-train` wrapper leaves out TextArena's own message.
            self._tell(seat, f"Your answer could not be played. {error}")
            if self.state.set_invalid_move(f"{error} {self._legal_moves()}. {_HOW_TO_ANSWER}"):
                states.forfeit()
        else:
            states.play([move])
            for diary in self._diaries:
                diary.follow(move)
        is_retry = self.state.made_invalid_move
        if states.over[0]:
            self._finish()
        done, info = self.state.step(rotate_player=False)
        if not done and not is_retry:
            self._ask_mover()
        return done, info

    def close(self) -> tuple[dict[int, int] | None, dict[int, Any]]:
        """Each seat's reward, or None if the game is not over, and each seat's information."""
        self._game()
        return self.state.rewards, self.state.game_info

    def get_board_str(self) -> str:
        """The table with every card shown, for a spectator."""
        return paint_text(self._game().frame(None))

    def _game(self) -> States:
        if self._states is None:
            raise ResetNeededError("There is no game yet: call reset() first.")
        return self._states

    def _prompt(self, player_id: int, game_state: Any) -> str:
        return f"{introduction(self.variant, player_id)}\n\n{_HOW_TO_ANSWER}"

    def _read(self, reply: str) -> int:
        decision = Decision(self._game())
        if whole := _WRAPPED.fullmatch(reply):
            reply = whole[1]
        answer = unbracketed(final_answer(reply), decision.spellings)
        return self.variant.action(decision.read(answer))

    def _legal_moves(self) -> str:
        names = self._game().move_names()
        return "Legal moves: " + ", ".join(f"[{name.translate(_NO_BRACKETS)}]" for name in names)

    def _ask_mover(self) -> None:
        states = self._game()
        seat = self.state.current_player_id = int(states.movers[0])
        board = f"{situation(states, seat, 0, states.move_names())}\n\n{self._legal_moves()}"
        self._tell_events(seat)
        self.state.add_observation(board, ta.ObservationType.GAME_BOARD, to_id=seat)

    def _tell_events(self, seat: int) -> None:
        """All in one message, since their grouping would show how many decisions others made."""
        if news := "\n".join(self._diaries[seat].lines):
            self._tell(seat, news)
            self._diaries[seat].lines.clear()

    def _tell(self, seat: int, message: str) -> None:
        self.state.add_observation(message, ta.ObservationType.GAME_MESSAGE, to_id=seat)

    def _finish(self) -> None:
        states = self._game()
        payoffs, result = states.payoffs()[0].astype(float).round(6), states.result()
        for seat, payoff in enumerate(payoffs):
            self._tell_events(seat)
            self.state.game_info[seat]["payoff"] = float(payoff)
        self.state.add_observation(result, ta.ObservationType.GAME_ADMIN)
        self.state.set_game_outcome(dict(enumerate(np.sign(payoffs).astype(int).tolist())), result)
