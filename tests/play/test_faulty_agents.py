"""An agent that fails costs a person no game, and shows them no card."""

import io
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient

import bunny_envs
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.play import TextAgent
from bunny_envs.play.api import Lobby
from bunny_envs.play.server import HOST, make_app
from bunny_envs.replays import load_replay


class Faulty(bunny_envs.Agent):
    """Its errors tell all that it knows."""

    def choose(self, states, rows):
        secrets = f"SECRET {states.move_names()}"
        if self.fault == "illegal":
            return states.masks(rows).argmin(axis=1)
        if self.fault == "gives up":
            raise bunny_envs.ForfeitError({0: secrets}, np.array([-1]))
        if self.fault == "nonsense":
            return [secrets]
        raise {"raises": ValueError, "exits": SystemExit}[self.fault](secrets)


def seat(monkeypatch, make):
    monkeypatch.setattr("bunny_envs.play.session.make_agent", lambda _, table, seed: make(table))


def faulty(fault):
    return type("Mine", (Faulty,), {"fault": fault})


@pytest.mark.parametrize("game", VERSIONS)
def test_on_the_page_it_forfeits_and_no_message_names_a_card(game, monkeypatch, tmp_path):
    variant = make_variant(game)
    names = "|".join(re.escape(card.name) for card in variant.game_spec.cards)
    for fault in ("illegal", "gives up", "nonsense", "raises", "exits"):
        seat(monkeypatch, faulty(fault))
        lobby = Lobby(variant, seed=0, record=tmp_path / f"{fault}.json")
        client = TestClient(make_app(lobby.api()), base_url=f"http://{HOST}")
        wish = {"game": lobby.start()["games"][0]["name"], "players": variant.players}
        dealt = client.post("/api/games", json=wish | {"opponents": ["random"]}).json()
        path, view = f"/api/games/{dealt['key']}", dealt["view"]
        refusal = client.get(f"{path}/hint", params={"agent": "random"}).json()["detail"]
        assert refusal.startswith("random gives no hint")
        while view["moves"]:
            move = {"name": view["moves"][-1], "made": view["made"]}
            view = client.post(f"{path}/move", json=move).json()
        assert (view["headline"], view["verdict"][-18:]) == ("You win", "forfeits the game.")
        assert "'s agent " in view["trouble"]
        assert not re.search(rf"SECRET|\b({names})\b", f"{view['trouble']} {refusal}")
        assert load_replay(tmp_path / f"{fault}.json").forfeit


def test_in_the_terminal_only_a_spectator_reads_its_error(bunny, monkeypatch):
    seat(monkeypatch, faulty("raises"))
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n1\n1\n1\n"))
    played = bunny("play", "dumb_bunny", "--seed", 4)
    assert "gives no hint" in played.out
    assert "player_1's agent raised ValueError" in played.out
    assert (played.status, "SECRET" in played.out + played.err) == (0, False)
    assert "raised ValueError: SECRET" in bunny("play", "dumb_bunny", "--watch").out


def test_in_the_terminal_a_model_that_is_down_is_asked_again(bunny, monkeypatch, tmp_path):
    def ask(prompt):
        calls.append(prompt)
        raise ConnectionError(prompt)

    calls, record = [], tmp_path / "game.json"
    seat(monkeypatch, lambda variant: TextAgent(variant, ask))
    monkeypatch.setattr("sys.stdin", io.StringIO("\nquit\n"))
    out = bunny("play", "dumb_bunny", "--seat", 1, "--record", record).out
    assert out.count("could not reach its model (ConnectionError)") == len(calls) == 2
    assert "Legal moves" not in out
    assert load_replay(record).payoffs() is None
    assert "ask raised ConnectionError" in bunny("play", "dumb_bunny", "--watch").err


def test_the_terminal_says_who_sees_hidden_cards(bunny, monkeypatch):
    class Oracle(bunny_envs.Agent):
        sees_hidden_cards = True

        def choose(self, states, rows):
            return states.masks(rows).argmax(axis=1)

    seat(monkeypatch, Oracle)
    monkeypatch.setattr("sys.stdin", io.StringIO("hint oracle\n"))
    out = bunny("play", "dumb_bunny", "--opponents", "oracle").out
    assert "player_1 is oracle (sees hidden cards)" in out
    assert "oracle (sees hidden cards) would play" in out


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGHUP")
def test_a_terminal_that_hangs_up_leaves_the_game_so_far(tmp_path):
    command = [sys.executable, "-u", "-m", "bunny_envs", "play", "dumb_bunny", "--record"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, tmp_path / "game.json"], **pipes) as game:
        try:
            print("1", file=game.stdin, flush=True)
            next(line for line in game.stdout if "You lay" in line)
            game.send_signal(signal.SIGHUP)
            game.communicate(timeout=60)
        finally:
            game.kill()
    assert len(load_replay(tmp_path / "game.json").actions) == 1
