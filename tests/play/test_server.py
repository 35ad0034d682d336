import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from fastapi.testclient import TestClient

from bunny_envs.games import make_variant
from bunny_envs.play.api import MAX_OPEN_GAMES, Lobby
from bunny_envs.play.server import HOST, MAX_BODY, make_app
from bunny_envs.replays import load_replay

WISH = {"game": "dumb_bunny", "players": 2, "opponents": ["heuristic"]}


def client_of(lobby):
    """A client that calls the app in this process, through no socket."""
    return TestClient(make_app(lobby.api()), base_url=f"http://{HOST}:8000")


@pytest.fixture
def client():
    return client_of(Lobby(make_variant("dumb_bunny"), seed=1))


def deal(client, **wish):
    game = client.post("/api/games", json=WISH | wish).json()
    return f"/api/games/{game['key']}", game["view"]


def finish(client, path, view):
    while view["moves"]:
        move = {"name": view["moves"][-1], "made": view["made"]}
        view = client.post(f"{path}/move", json=move).json()
    return view


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": f"http://{HOST}:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "other.test:8000"}, 400),
        ({"Host": "localhost.other.test"}, 400),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": f"http://{HOST}:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_our_own_host_and_origin_are_answered(client, headers, status):
    assert client.post("/api/games", json=WISH, headers=headers).status_code == status
    assert client.get("/api/start", headers=headers).status_code == status


def test_the_page_may_load_only_from_this_server(client):
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    "wish",
    [
        {"game": "examples.kuhn_poker:GAME"},
        {"opponents": [__file__]},
        {"opponents": ["ismcts:999999"]},
        {"opponents": ["examples.kuhn_poker:GAME"]},
        {"cards": __file__},
        {"seed": 1},
        {"players": 99},
        {"players": "two"},
        {"seat": -1},
    ],
)
def test_the_browser_can_only_pick_from_our_lists(client, wish):
    refusal = client.post("/api/games", json=WISH | wish)
    assert refusal.status_code == 400
    assert re.match(r"Unknown (game|agent) .* Choose from|Bad |.* seat", refusal.json()["detail"])


def test_a_hint_comes_only_from_a_listed_agent(client):
    path, _ = deal(client)
    assert client.get(f"{path}/hint", params={"agent": "heuristic"}).status_code == 200
    assert -1 <= client.get(f"{path}/hint", params={"agent": "lookahead:128"}).json()["value"] <= 1
    refusal = client.get(f"{path}/hint", params={"agent": "examples.kuhn_poker:GAME"})
    assert refusal.json()["detail"].startswith("Unknown agent")


def test_a_large_or_broken_request_is_refused(client):
    assert client.post("/api/games", json=WISH | {"game": "x" * MAX_BODY}).status_code == 413
    assert client.post("/api/games", content="{").status_code == 400


def test_an_illegal_or_repeated_move_changes_nothing(client):
    path, view = deal(client)
    assert client.post(f"{path}/move", json={"name": "flip", "made": 0}).status_code == 400
    move = {"name": view["moves"][0], "made": 0}
    after = client.post(f"{path}/move", json=move).json()
    assert client.post(f"{path}/move", json=move).status_code == 409
    assert client.get(path).json()["view"] == after


def test_past_the_limit_a_finished_game_is_closed_first_and_then_the_idlest(client):
    games = [deal(client) for _ in range(MAX_OPEN_GAMES)]
    finish(client, *games[5])
    client.get(games[0][0])
    deal(client)
    deal(client)
    closed = [n for n, (path, _) in enumerate(games) if client.get(path).status_code == 404]
    assert closed == [1, 5]


def test_each_game_is_a_new_deal_and_the_seed_fixes_them_all():
    def deals():
        client = client_of(Lobby(make_variant("dumb_bunny"), seed=1))
        return [deal(client)[1] for _ in range(2)]

    first, second = deals()
    assert first != second
    assert deals() == [first, second]


def test_the_command_lines_options_and_agents_reach_the_page():
    client = client_of(Lobby(make_variant("dumb_bunny", tens_always=True), ["ismcts:5"]))
    table = {"game": "dumb_bunny", "players": 2}
    assert client.get("/api/agents", params=table).json()[0] == "ismcts:5"
    game = client.post("/api/games", json=WISH | {"players": 3}).json()
    assert "tens_always = True" in game["about"]["rules"]


@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 0), ("SIGTERM", -15)])
def test_the_command_records_each_game_however_it_is_stopped(tmp_path, stop, status):
    command = [sys.executable, "-m", "bunny_envs", "play", "--web", "--no-browser", "--record"]
    with subprocess.Popen([*command, tmp_path / "g.json"], stdout=subprocess.PIPE) as server:
        try:
            address = re.search(rb"http://127\.0\.0\.1:\d+", server.stdout.readline())[0].decode()
            with httpx.Client(base_url=address, trust_env=False, timeout=300) as client:
                results = [finish(client, *deal(client))["result"] for _ in range(2)]
                path, view = deal(client)  # still open at the stop
                move = {"name": view["moves"][0], "made": 0}
                results.append(client.post(f"{path}/move", json=move).json()["result"])
            server.send_signal(getattr(signal, stop))
            assert server.wait(60) == status
        finally:
            server.kill()
    for name, result in zip(["g.json", "g-2.json", "g-3.json"], results, strict=True):
        *_, states = load_replay(tmp_path / name).positions()
        assert states.result() == result
    assert len(load_replay(tmp_path / "g-3.json").actions) == 1


def test_the_seed_is_sent_only_with_a_game_that_could_not_be_recorded(
    client, tmp_path, monkeypatch
):
    path, view = deal(client)
    assert client.get(f"{path}/replay").status_code == 403
    finish(client, path, view)
    assert client.get(f"{path}/replay").status_code == 403

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    client = client_of(Lobby(make_variant("dumb_bunny"), record=tmp_path / "gone" / "g.json"))
    path, view = deal(client)
    assert client.get(f"{path}/replay").status_code == 403  # it would show the cards in play
    assert client.delete(path).json()["unsaved"].startswith("Cannot write")
    assert client.get(f"{path}/replay").json()["steps"] == []
    move = {"name": view["moves"][0], "made": 0}
    assert client.post(f"{path}/move", json=move).status_code == 404


def test_a_port_that_is_taken_gets_one_line(bunny):
    with socket.create_server((HOST, 0)) as taken:
        outcome = bunny("play", "--web", "--no-browser", "--port", taken.getsockname()[1])
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "Cannot use port" in outcome.err
