"""What the page may ask for: games against agents, or the moments of a replay."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, StrictInt

from bunny_envs._support.settings import choice
from bunny_envs.agents import default_agent
from bunny_envs.agents.search.lookahead import DEFAULT_WORLDS
from bunny_envs.engine.game import Game
from bunny_envs.engine.rng import check_seed, derive_seeds
from bunny_envs.games import PACKAGED, load_game, make_variant, shortest_name
from bunny_envs.play.session import Session, line_up
from bunny_envs.play.story import Moment, heading
from bunny_envs.play.text import rules_text
from bunny_envs.render.text import seat_legend
from bunny_envs.replays import Replay
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

MAX_OPEN_GAMES = 16
LOG_LINES = 400
BUILT_IN_AGENTS = {
    "heuristic": ["heuristic"],
    "ismcts:200": ["heuristic", "resampling"],
    "random": [],
}
"""Each with the optional parts of a game that it needs."""
DEFAULT_SEARCH = f"lookahead:{DEFAULT_WORLDS}"
_CLOSED = "That game is no longer open. Start a new one."

Json = dict[str, Any]


class NewGame(BaseModel, extra="forbid"):
    """The page picks from lists that we send. No text of its own reaches a loader."""

    game: str
    players: StrictInt
    seat: StrictInt = 0
    opponents: str | list[str]  # one agent for all the other seats, or one for each


class Move(BaseModel, extra="forbid"):
    name: str
    made: StrictInt  # the person's own moves so far, so that a stale click is not played


@dataclass
class _OpenGame:
    session: Session
    wish: NewGame
    made: int = 0
    news_from: int = 0  # where the log stood before the person's last move
    left: bool = False  # given up, and kept only because it could not be recorded
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def ended(self) -> bool:
        return self.left or self.session.over


class Lobby:
    """The open games. `preset` and `agents`, from the command line, are offered first.

    With `record`, each game is saved after every move, as that file or a numbered one beside it.
    """

    def __init__(
        self,
        preset: Variant,
        agents: Sequence[str] = (),
        seat: int = 0,
        seed: int | None = None,
        record: Path | None = None,
    ) -> None:
        line_up(preset, agents or [default_agent(preset)], seat)
        self._preset, self._own_agents, self._seat, self._record = preset, agents, seat, record
        first = check_seed(seed)
        self._seeds = chain([first], (int(derive_seeds(first, 1, 2, n)[0]) for n in count(1)))
        self._tables: OrderedDict[str, _OpenGame] = OrderedDict()
        self._lock = threading.Lock()
        games = [preset.game, *(load_game(name) for name in PACKAGED if name != preset.game.id)]
        self._games = {shortest_name(game): game for game in games}

    def api(self) -> APIRouter:
        router = APIRouter()
        router.get("/start")(self.start)
        router.get("/agents")(self.agents)
        router.post("/games")(self.deal)
        router.get("/games/{key}")(self.look)
        router.delete("/games/{key}")(self.leave)
        router.post("/games/{key}/move")(self.move)
        router.post("/games/{key}/retry")(self.retry)
        router.get("/games/{key}/hint")(self.hint)
        router.get("/games/{key}/replay")(self.rescue)
        return router

    def start(self) -> Json:
        games = [
            {"name": name, "title": _title(g), "summary": g.summary, "players": list(g.players)}
            for name, g in self._games.items()
        ]
        preset = {
            "players": self._preset.players,
            "seat": self._seat,
            "opponents": self._own_agents,
        }
        return {"mode": "play", "games": games, "records": bool(self._record)} | preset

    def agents(self, game: str, players: int) -> list[str]:
        return self._agents(self._variant(game, players))

    def deal(self, wish: NewGame) -> Json:
        variant = self._variant(wish.game, wish.players)
        names = [wish.opponents] if isinstance(wish.opponents, str) else wish.opponents
        opponents = [choice("agent", name, self._agents(variant)) for name in names]
        with self._lock:
            seed = next(self._seeds)
        session = Session(variant, opponents, wish.seat, seed, self._record)
        session.let_agents_play()
        key = secrets.token_urlsafe(16)
        with self._lock:
            if len(self._tables) >= MAX_OPEN_GAMES:  # a finished game goes first, else the idlest
                del self._tables[max(self._tables, key=lambda k: self._tables[k].ended)]
            self._tables[key] = _OpenGame(session, wish)
        return self.look(key)

    def look(self, key: str) -> Json:
        with self._table(key) as table:
            session = table.session
            about = _about(session.env.states, session.players) | {"peekers": session.peekers}
            lobby = {"wish": table.wish, "agents": self._agents(session.env.variant)}
            return {"key": key, "about": about, "view": _seat_view(table)} | lobby

    def leave(self, key: str) -> Json | None:
        """Close a game. One that could not be recorded is kept for `rescue`, with the reason."""
        with suppress(HTTPException), self._table(key) as table:
            table.left = True
            if table.session.unsaved:
                return {"unsaved": table.session.unsaved}
        with self._lock:
            self._tables.pop(key, None)
        return None

    def rescue(self, key: str) -> Response:
        """A game that could not be recorded. Its replay holds the seed, so no other is sent."""
        with self._table(key) as table:
            if not (table.ended and table.session.unsaved):
                raise HTTPException(403, "Only a game that has ended unrecorded is sent.")
            return Response(table.session.replay().to_json(), media_type="application/json")

    def move(self, key: str, move: Move) -> Json:
        with self._table(key, move.made) as table:
            session = table.session
            name = choice("move", move.name, session.moves())
            table.made, table.news_from = table.made + 1, len(session.diary.lines)
            session.play(session.env.variant.action(name))
            session.let_agents_play()
            return _seat_view(table)

    def retry(self, key: str) -> Json:
        """Ask again an agent whose model could not be reached."""
        with self._table(key) as table:
            table.session.let_agents_play()
            return _seat_view(table)

    def hint(self, key: str, agent: str, made: int | None = None) -> Json:
        with self._table(key, made) as table:
            adviser = choice("agent", agent, self._agents(table.session.env.variant))
            return table.session.hint(adviser)._asdict()

    def _variant(self, game: str, players: int) -> Variant:
        found = self._games[choice("game", game, self._games)]
        preset = self._preset
        if found is not preset.game:
            return make_variant(found, num_players=players)
        if players == preset.players:
            return preset
        own_limit = None if preset.max_turns == preset.game_spec.max_turns else preset.max_turns
        return make_variant(preset, num_players=players, max_turns=own_limit)

    def _agents(self, variant: Variant) -> list[str]:
        """The first is the default: the user's own, at the table that they were named for."""
        first = self._own_agents if variant is self._preset else ()
        usable = [name for name, parts in BUILT_IN_AGENTS.items() if variant.game.has(*parts)]
        default = default_agent(variant)
        searches = [DEFAULT_SEARCH] if default == "pretrained" else []
        names = [*first, default, *searches, *usable, *self._own_agents]
        return list(dict.fromkeys(names))

    @contextmanager
    def _table(self, key: str, made: int | None = None) -> Iterator[_OpenGame]:
        """A game, locked. With `made`, it must still be as the page showed it."""
        with self._lock:
            if key not in self._tables:
                raise HTTPException(404, _CLOSED)
            self._tables.move_to_end(key)
            table = self._tables[key]
        with table.lock:
            if made is not None and table.left:
                raise HTTPException(404, _CLOSED)
            if made not in (None, table.made):
                raise HTTPException(409, "The game had moved on in another tab. Here it is now.")
            yield table


def replay_api(replay: Replay, moments: Sequence[Moment]) -> APIRouter:
    """Routes that step through these moments."""
    router = APIRouter()

    @router.get("/start")
    def start() -> Json:
        about = _about(moments[0].states, replay.players)
        steps = {"count": len(moments), "first_step": moments[0].step}
        return {"mode": "replay", "heading": heading(replay), "about": about} | steps

    @router.get("/moments/{place}")
    def moment(place: int) -> Json:
        if not 0 <= place < len(moments):
            raise HTTPException(404, f"The moments run from 0 to {len(moments) - 1}.")
        now = moments[place]
        log = [event for earlier in moments[: place + 1] for event in earlier.news]
        shown = {"moves": now.moves(), "choice": now.choice, "step": now.step}
        return asdict(now.frame()) | shown | _log(log, len(log) - len(now.news))

    return router


def _title(game: Game) -> str:
    return game.title + f" (version {game.version})" * bool(game.version)


def _about(states: States, players: Sequence[str]) -> Json:
    """What stays the same through a game, all of it public."""
    variant = states.variant
    return {
        "rules": rules_text(variant),
        "cards": [asdict(card) for card in variant.game_spec.cards],
        "players": players,
    }


def _seat_view(table: _OpenGame) -> Json:
    """All that the browser learns of a game. It is sent only when the person is asked, or at the
    end, so that it cannot tell how many decisions the others made in between."""
    session = table.session
    frame, moves = session.frame(), session.moves()
    mine = {"moves": moves, "legend": seat_legend(frame, moves), "made": table.made}
    mine |= {"unsaved": session.unsaved, "trouble": session.trouble}
    return asdict(frame) | mine | _log(session.diary.lines, table.news_from)


def _log(lines: Sequence[str], news_from: int) -> Json:
    """The end of the log, and how many of its last lines are new."""
    return {"log": lines[-LOG_LINES:], "news": len(lines) - news_from}
