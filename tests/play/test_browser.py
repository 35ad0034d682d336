"""The page in a real browser, against servers that these tests start on loopback.

They use Chromium, or the Firefox whose path is in `BUNNY_TEST_FIREFOX`. Firefox ESR 153 needs
Playwright 1.58, since the pinned one sends it a command that it does not know.
"""

import json
import os
import shutil
import socket
import threading
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import count

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

import bunny_envs
from bunny_envs.games import VERSIONS, load_game, make_variant, shortest_name
from bunny_envs.play.api import Lobby, replay_api
from bunny_envs.play.server import HOST, make_app
from bunny_envs.play.session import Session
from bunny_envs.play.story import moments
from bunny_envs.replays import Replay, load_replay
from bunny_envs.runtime.state.frames import event_lines

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = os.environ.get("BUNNY_TEST_FIREFOX")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
# Firefox's background traffic is switched off by preferences, and it looks up no names.
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.search.update": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}
SEED = 987654321
NARROW, WIDE = {"width": 360, "height": 700}, {"width": 1366, "height": 650}

pytestmark = pytest.mark.skipif(not (CHROMIUM or FIREFOX), reason="needs chromium on PATH")

# The texts of the parts that leave the window or their seat, spill over, or lie on another.
UNTIDY = """() => {
  const kinds = "#felt :is(.card, .fan, .label, .figure, h3), .move";
  const parts = [...document.querySelectorAll(kinds)];
  const boxes = parts.map((part) => part.getBoundingClientRect());
  return parts.filter((part, n) => {
    const box = boxes[n], home = part.closest(".seat, .middle, #controls");
    const room = home.getBoundingClientRect();
    const covered = parts.some((other, m) => m < n && home.contains(other) &&
      Math.min(box.right, boxes[m].right) - Math.max(box.left, boxes[m].left) > 1 &&
      Math.min(box.bottom, boxes[m].bottom) - Math.max(box.top, boxes[m].top) > 1);
    const outside = box.left < room.left || box.right > Math.min(room.right, innerWidth) + 1;
    return box.width && (covered || outside || part.scrollWidth > part.clientWidth + 1);
  }).map((part) => part.textContent);
}"""


# What is too small to tap, and which cards in the viewer's hand show no text.
CRAMPED = """() => {
  const small = [...document.querySelectorAll("button:not(.label), select")].filter((target) => {
    const box = target.getBoundingClientRect();
    return box.width && Math.min(box.width, box.height) < 44;
  });
  const texts = [...document.querySelectorAll(".own .hand .text")];
  const mute = texts.filter((text) => !text.offsetParent);
  return [...small, ...mute].map((part) => part.textContent);
}"""
# How many of these elements lie in the window, with nothing over their middle.
IN_SIGHT = """(parts) => parts.filter((part) => {
  const box = part.getBoundingClientRect();
  return part.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}).length"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with sync_playwright() as playwright:
        if FIREFOX:  # this channel speaks WebDriver BiDi, which an ordinary Firefox knows
            downloads = str(tmp_path_factory.mktemp("downloads"))
            folder = {"browser.download.folderList": 2, "browser.download.dir": downloads}
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=FIREFOX,
                firefox_user_prefs=QUIET_FIREFOX | folder,
            )
        else:
            yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


class Visit:
    """A page, and all that it was sent."""

    def __init__(self, page, address):
        self.page, self.address = page, address
        self.responses, self.requests, self.errors = [], [], []
        self._clicks = count()
        page.set_default_timeout(300_000)  # a first request may compile a game
        page.on("response", lambda response: self.responses.append(response))
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(address)
        self.settle()

    def settle(self):
        self.page.evaluate("""async () => {
          while (document.body.ariaBusy !== "false") await new Promise((go) => setTimeout(go, 2));
        }""")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, target):
        # Each click lands beside the last, or two quick ones would be a double click.
        target.click(force=True, position={"x": 8 + 12 * (next(self._clicks) % 3), "y": 12})
        self.settle()

    def deal(self, game, players):
        game = shortest_name(load_game(game))
        for field, value in [("#game", game), ("#players", players), ("#opponents", "heuristic")]:
            self.page.select_option(field, str(value))
            self.settle()
        self.click(self.page.locator("#deal"))

    def moves(self):
        return self.page.locator(".move").evaluate_all("(moves) => moves.map((m) => m.value)")


@pytest.fixture
def visit(browser):
    visits = []

    def open_page(api, viewport=WIDE):
        listener = stack.enter_context(socket.create_server((HOST, 0)))
        server = uvicorn.Server(uvicorn.Config(make_app(api), log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        page = stack.enter_context(browser.new_page(viewport=viewport))
        visits.append(Visit(page, f"http://{HOST}:{listener.getsockname()[1]}/"))
        return visits[-1]

    with ExitStack() as stack:
        yield open_page
    for made in visits:
        assert made.errors == []
        assert [url for url in made.requests if not url.startswith(made.address)] == []


def open_lobby(visit, viewport=WIDE, seed=SEED, players=2, **more):
    lobby = Lobby(make_variant("dumb_bunny", num_players=players), seed=seed, **more)
    return visit(lobby.api(), viewport), lambda: next(reversed(lobby._tables.values())).session


def first_seats_moves(game, seed):
    """How many moves the browser would have to make with this seed."""
    session = Session(make_variant(game), ["heuristic"], 0, seed)
    adviser = bunny_envs.make_agent("heuristic", session.env, seed=0)
    for made in count():
        session.let_agents_play()
        if session.over:
            return made
        session.play(adviser.act(session.env))


def assert_holds_nothing_hidden(view, env, made):
    """The view is exactly that of a game in which all that seat 0 cannot know was drawn afresh."""
    twin = env.resample("player_0", made).states
    log, news = view.pop("log"), view.pop("news")
    known = list(event_lines(twin, 0).values())[-100:]  # a resample's log is scrubbed
    events = [line for line in log if not line.startswith("Your only move")]
    assert [line.removesuffix(" (your only move)") for line in events][-len(known) :] == known
    assert isinstance(news, int)
    assert set(view.pop("legend")) <= set("+0123456789 ,_is player left right neighbour")
    expected = asdict(twin.frame(0)) | {"moves": twin.move_names(0), "made": made}
    assert view == json.loads(json.dumps(expected))


@pytest.mark.parametrize("game", VERSIONS)
def test_a_browser_plays_to_the_end_and_is_sent_no_hidden_card(visit, game):
    seed = min(range(SEED, SEED + 12), key=lambda seed: first_seats_moves(game, seed))
    tab, session = open_lobby(visit, seed=seed)
    tab.deal(game, load_game(game).players[0])
    env, made = session().env, 0
    adviser = bunny_envs.make_agent("heuristic", env, seed=0)

    sent = [response for response in tab.responses if "/api/" in response.url]
    *before, dealt = sent
    assert all(r.url.partition("?")[0].endswith(("/start", "/agents")) for r in before)
    assert set(dealt.json()) == {"key", "about", "agents", "view"}
    assert str(seed) not in "".join(response.text() for response in sent)
    assert_holds_nothing_hidden(dealt.json()["view"], env, made)

    while not session().over:
        tab.responses.clear()
        place = env.states.legal().index(adviser.act(env))
        if place < 9 and made % 8:
            tab.press(str(place + 1))
        else:
            tab.click(tab.page.locator(".move").nth(place))
        made += 1
        (answer,) = [response for response in tab.responses if "/api/" in response.url]
        assert_holds_nothing_hidden(answer.json(), env, made)
    assert (tab.page.text_content("#status") == "You win") == (env.rewards["player_0"] > 0)
    assert tab.page.text_content("#situation") == session().frame().verdict != ""
    assert tab.page.evaluate(UNTIDY) == []


@pytest.mark.parametrize("game", VERSIONS)
def test_the_largest_table_is_tidy_in_a_wide_and_a_narrow_window(visit, played, game):
    replay = Replay.of(played(game, num_players=load_game(game).players[-1]))
    seen = list(moments(replay, 0))
    tab = visit(replay_api(replay, [seen[0], seen[-2], seen[-2]._replace(viewer=None)]))
    for _ in range(3):
        for viewport in (NARROW, WIDE):
            tab.page.set_viewport_size(viewport)
            tab.page.evaluate("dispatchEvent(new Event('resize'))")
            assert tab.page.evaluate(UNTIDY) == []
            assert tab.page.evaluate(CRAMPED) == []
            assert tab.page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        tab.press("ArrowRight")


def test_the_keyboard_alone_deals_reads_the_cards_gets_a_hint_and_plays(visit):
    tab, session = open_lobby(visit, NARROW)
    tab.press("Tab", "ArrowDown", "Tab", "Tab", "Tab", "Enter")
    assert session().env.variant.players == 3
    tab.press("r")
    sheet = tab.page.inner_text("#sheet")
    assert all(card.text in sheet for card in session().env.variant.game_spec.cards)
    tab.press("Escape")
    tab.page.select_option("#adviser", "ismcts:200")
    before = tab.moves()
    tab.press("h")
    assert tab.moves() == before
    chances = [int(text[:-1]) for text in tab.page.locator(".chance").all_text_contents()]
    assert sum(chances) == pytest.approx(100, abs=3)
    assert "expects a payoff of" in tab.page.text_content("#advice")
    best = tab.page.locator(".move:focus").get_attribute("value")
    assert chances[before.index(best)] == max(chances)
    tab.press("Enter")
    assert session().env.history == [session().env.variant.action(best)]
    assert tab.page.text_content("#log .new") == session().diary.lines[-1]


def test_a_click_on_a_card_plays_it_or_offers_its_moves_and_a_reload_keeps_the_game(visit):
    tab, session = open_lobby(visit)
    tab.deal("dumb_bunny", 2)
    card = tab.page.locator("button.card").last
    rank = card.locator(".name").text_content()
    tab.click(card)
    assert session().env.history == [session().env.variant.action(f"table {rank}")]

    while not (pair := next((m for m in session().moves() if m.endswith("x2")), None)):
        tab.press("1")
    tab.page.reload()
    tab.settle()
    name = tab.page.get_by_text(pair.split()[1], exact=True)
    tab.click(tab.page.locator("button.card", has=name))
    assert tab.moves()[:2] == [pair.replace("x2", "x1"), pair]
    assert all(move.startswith(pair[:-1]) for move in tab.moves())
    tab.press("Escape")
    assert tab.moves() == session().moves()


def test_a_replay_steps_both_ways_and_its_text_stays_text(visit, played):
    env = played()
    replay = replace(Replay.of(env), players=("<b id='bold'>Ann</b>", "Bo"))
    tab = visit(replay_api(replay, list(moments(replay, None))))
    tab.press("ArrowRight", "ArrowRight")
    tab.click(tab.page.locator("#previous"))
    steps = len(env.history) + 1
    assert tab.page.text_content("#step") == f"Step 2 of {steps}"
    assert tab.page.text_content("#prompt") == list(moments(replay, None))[1].choice
    assert tab.page.locator("#bold").count() == 0
    assert "<b id='bold'>Ann</b>" in tab.page.inner_text("#felt")
    tab.page.reload()
    tab.settle()
    assert tab.page.text_content("#step") == f"Step 2 of {steps}"
    for key, step in [("End", steps), ("Home", 1)]:
        tab.click(tab.page.locator("#next"))
        tab.press(key)
        assert tab.page.text_content("#step") == f"Step {step} of {steps}"


def test_a_double_click_or_a_held_key_makes_one_move(visit):
    tab, session = open_lobby(visit)
    tab.deal("dumb_bunny", 2)
    tab.click(tab.page.locator(".move").first)
    tab.page.locator(".move").first.dispatch_event("click", {"detail": 2})  # on the next moves
    tab.settle()
    assert len(session().env.history) == 1
    for made, key in enumerate(["1", "Enter"], 2):
        for _ in range(4):
            tab.page.keyboard.down(key)
            tab.settle()
        tab.page.keyboard.up(key)
        assert sum(line.startswith("You ") for line in session().diary.lines) == made


def test_a_new_deal_asks_first_and_records_the_game_that_is_given_up(visit):
    recorded = []
    tab, session = open_lobby(visit, on_end=recorded.append)
    tab.deal("dumb_bunny", 2)
    tab.press("1")
    first = session()
    for answer in ("#stay", "#leave"):
        assert (session(), recorded, tab.moves()) == (first, [], first.moves())
        for button in ("#new-game", "#deal", answer):
            tab.click(tab.page.locator(button))
        assert tab.page.is_visible("#board")
    assert session() is not first
    assert recorded == [first.replay()]


def test_a_card_that_cannot_be_played_says_why_and_is_not_discarded_by_a_click(visit):
    tab, session = open_lobby(visit)
    tab.deal("rooneys_emporium-v0", 2)
    cards = session().env.variant.game_spec.cards
    weapons = [f"lay {card.name}" for card in cards if card.badge.endswith("weapon")]
    weapon = next(move for move in tab.moves() if move in weapons)
    tab.press(str(tab.moves().index(weapon) + 1), "1")
    made = list(session().env.history)
    tab.click(tab.page.locator("button.card", has_text="Top Run"))
    assert session().env.history == made
    assert tab.page.text_content("#prompt").endswith("cannot be played: you have no bunny.")
    assert tab.page.text_content(".move span") == f"Discard {weapon.removeprefix('lay ')} unplayed"


@pytest.mark.parametrize("viewport", [NARROW, WIDE], ids=["phone", "laptop"])
def test_your_hand_the_news_and_the_moves_are_in_sight_at_once(visit, viewport):
    tab, _ = open_lobby(visit, viewport)
    tab.deal("evil_baby_orphanage", 4)
    while tab.page.locator("#log .new").count() < 12:
        tab.press("1")
    hand = tab.page.locator(".own .zone", has_text="Hand (").locator(".card")
    assert hand.evaluate_all(IN_SIGHT) == hand.count() > 0
    assert tab.page.locator("#log .new").evaluate_all(IN_SIGHT) >= 6
    assert tab.page.locator(".move").evaluate_all(IN_SIGHT) >= 2
    assert tab.page.evaluate(CRAMPED) == []


def test_a_slow_deal_shows_progress(visit, monkeypatch):
    tab, _ = open_lobby(visit)
    compiled = threading.Event()
    monkeypatch.setattr(Session, "let_agents_play", lambda session: compiled.wait(60))
    tab.page.click("#deal")
    tab.page.wait_for_selector("#progress", timeout=30_000)
    assert "compiled" in tab.page.text_content("#progress")
    compiled.set()
    tab.settle()
    assert tab.page.is_hidden("#progress")


def test_each_seat_gets_the_opponent_that_was_named_for_it(visit):
    tab, session = open_lobby(visit, players=3, agents=["random", "heuristic"], seat=1)
    tab.click(tab.page.locator("#deal"))
    assert session().players == ["random", "a person", "heuristic"]


def test_a_game_that_cannot_be_recorded_ends_and_can_be_downloaded(visit, tmp_path):
    lobby = Lobby(
        make_variant("dumb_bunny", max_turns=1),
        on_end=lambda replay: replay.save(tmp_path / "gone" / "game.json"),
    )
    tab = visit(lobby.api())
    tab.deal("dumb_bunny", 2)
    while tab.moves():
        tab.press("1")
    assert tab.page.text_content("#status") == "Nobody wins"
    assert "The recording failed" in tab.page.inner_text("#unsaved")
    with tab.page.expect_download() as download:
        tab.page.click("#download")
    text = tab.page.evaluate("async (url) => (await fetch(url)).text()", download.value.url)
    (tmp_path / "game.json").write_text(text)
    assert load_replay(tmp_path / "game.json").payoffs() == [-1, -1]
