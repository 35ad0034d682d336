"""The page in a real browser, against servers that these tests start on loopback.

They use Chromium, or the Firefox whose path is in `BUNNY_TEST_FIREFOX`. Firefox ESR 153 needs
Playwright 1.58, since the pinned one sends it a command that it does not know.
"""

import json
import os
import re
import shutil
import socket
import threading
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import count

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import sync_playwright
from versions import OLDER_ARE_SLOW

import bunny_envs
from bunny_envs.games import load_game, make_variant, shortest_name
from bunny_envs.play import TextAgent
from bunny_envs.play.api import Lobby, Move, NewGame, replay_api
from bunny_envs.play.server import HOST, make_app
from bunny_envs.play.session import Session
from bunny_envs.play.story import moments
from bunny_envs.replays import Replay, load_replay
from bunny_envs.runtime.state.frames import event_lines, move_labels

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
PHONE = {"width": 390, "height": 720}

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
CLICK_AT = """(part, [milliseconds, detail]) => {
  const click = new MouseEvent("click", { detail, bubbles: true, cancelable: true });
  part.dispatchEvent(Object.defineProperty(click, "timeStamp", { value: milliseconds }));
}"""
# Clicks each card that has a move or is the viewer's own. Gives the moves that each offered, or
# else what was said of it.
CLICK_CARDS = """() => [...document.querySelectorAll("button.card, .own .card")].map((card) => {
  card.click();
  const sheet = document.querySelector("#sheet"), said = sheet.open && sheet.querySelector("p");
  sheet.close();
  const moves = [...document.querySelectorAll(".move")].map((move) => move.value);
  return card.matches("button") ? moves : said?.textContent;
})"""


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
    unseen = re.compile(r"(draws|lays|takes|steals|scouts) a card")  # in a log that was scrubbed
    known = [line for line in event_lines(twin, 0).values() if unseen.search(line)][-20:]
    told = [line.removesuffix(" (your only move)") for line in log if unseen.search(line)]
    assert told[len(told) - len(known) :] == known
    assert (view.pop("unsaved"), view.pop("trouble")) == ("", "")
    assert isinstance(news, int)
    assert set(view.pop("legend")) <= set("+0123456789 ,_is player left right neighbour")
    expected = asdict(twin.frame(0)) | {"moves": twin.move_names(0), "made": made}
    assert view == json.loads(json.dumps(expected))


@pytest.mark.parametrize("game", OLDER_ARE_SLOW)
def test_a_browser_plays_to_the_end_and_is_sent_no_hidden_card(visit, game):
    seed = min(range(SEED, SEED + 12), key=lambda seed: first_seats_moves(game, seed))
    tab, session = open_lobby(visit, seed=seed)
    tab.deal(game, load_game(game).players[0])
    env, made = session().env, 0
    adviser = bunny_envs.make_agent("heuristic", env, seed=0)

    sent = [response for response in tab.responses if "/api/" in response.url]
    *before, dealt = sent
    assert all(r.url.partition("?")[0].endswith(("/start", "/agents")) for r in before)
    assert set(dealt.json()) == {"key", "about", "agents", "view", "wish"}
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


@pytest.mark.parametrize("game", OLDER_ARE_SLOW)
@pytest.mark.slow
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
    tab.page.focus("#adviser")
    before = tab.moves()
    tab.press("h")
    assert tab.page.input_value("#adviser") == "ismcts:200"
    assert tab.moves() == before
    chances = [int(text[:-1]) for text in tab.page.locator(".chance").all_text_contents()]
    assert sum(chances) == pytest.approx(100, abs=3)
    assert "expects a payoff of" in tab.page.text_content("#advice")
    best = tab.page.locator(".move:focus").get_attribute("value")
    assert chances[before.index(best)] == max(chances)
    tab.press("Enter")
    assert session().env.history == [session().env.variant.action(best)]
    assert tab.page.text_content("#log .new") == session().diary.lines[-1]


def test_a_click_on_a_card_offers_its_moves_and_a_reload_keeps_the_game(visit):
    tab, session = open_lobby(visit)
    tab.deal("dumb_bunny", 2)
    card = tab.page.locator("button.card").last
    rank = card.locator(".name").text_content()
    tab.click(card)
    assert (session().env.history, tab.moves()) == ([], [f"table {rank}"])
    tab.press("Enter")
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
    for milliseconds in (5000, 5150):  # the second lands on the next moves
        tab.page.locator(".move").first.evaluate(CLICK_AT, [milliseconds, 1])
        tab.settle()
    assert len(session().env.history) == 1
    for made, key in enumerate(["1", "Enter"], 2):
        for _ in range(4):
            tab.page.keyboard.down(key)
            tab.settle()
        tab.page.keyboard.up(key)
        assert sum(line.startswith("You ") for line in session().diary.lines) == made


def test_a_new_deal_asks_first_and_records_the_game_that_is_given_up(visit, tmp_path):
    tab, session = open_lobby(visit, record=tmp_path / "game.json")
    tab.deal("dumb_bunny", 2)
    tab.press("1")
    first = session()
    for answer in ("#stay", "#leave"):
        assert (session(), tab.moves()) == (first, first.moves())
        for button in ("#new-game", "#deal", answer):
            tab.click(tab.page.locator(button))
        assert tab.page.is_visible("#board")
    assert session() is not first
    assert load_replay(tmp_path / "game.json").actions == first.replay().actions != ()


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


def test_a_game_that_cannot_be_recorded_ends_and_can_be_downloaded(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    lobby = Lobby(make_variant("dumb_bunny", max_turns=1), record=tmp_path / "gone" / "game.json")
    tab = visit(lobby.api())
    tab.deal("dumb_bunny", 2)
    assert (tab.page.is_visible("#unsaved"), tab.page.is_visible("#download")) == (True, False)
    while tab.moves():
        tab.press("1")
    assert tab.page.text_content("#status") == "Nobody wins"
    assert "The recording failed" in tab.page.inner_text("#unsaved")
    with tab.page.expect_download() as download:
        tab.page.click("#download")
    text = tab.page.evaluate("async (url) => (await fetch(url)).text()", download.value.url)
    (tmp_path / "game.json").write_text(text)
    assert load_replay(tmp_path / "game.json").payoffs() == [-1, -1]


def hardest_decisions(session):
    """Plays at random, and yields how many moves, letters and news each decision so far had."""
    rng, sizes, told = np.random.default_rng(0), [], 0
    while not session.over and len(sizes) < 80:
        labels, scene = move_labels(session.env.states).values(), session.env.states.scene(0)
        words = len(scene.situation + scene.prompt + "".join(labels))
        sizes.append((len(labels), words, len(session.diary.lines) - told))
        told = len(session.diary.lines)
        yield sizes
        session.play(rng.choice(session.env.states.legal()))
        session.let_agents_play()


# What a person can neither see nor is told about. A sign counts the moves that are out of sight,
# and clicks on it must bring every one.
OUT_OF_REACH = f"""() => {{
  const inSight = {IN_SIGHT};
  const all = (kinds) => [...document.querySelectorAll(kinds)];
  const hidden = (kinds) => all(kinds).filter((part) => !inSight([part]));
  const [sign, news] = all("#more-moves, #more-log");
  const faults = hidden("#status, #events h2").map((part) => part.textContent);
  if (hidden("#log .new").length && !(inSight([news]) && /new event/.test(news.textContent)))
    faults.push("news");
  if (all("button.card").length && !inSight(all("button.card"))) faults.push("cards");
  let unseen = hidden(".move");
  if (unseen.length && !(inSight([sign]) && parseInt(sign.textContent) >= unseen.length))
    faults.push("sign");
  for (let clicks = 0; clicks < 30 && unseen.length; clicks++) {{
    sign.click();
    document.dispatchEvent(new Event("scroll"));
    unseen = unseen.filter((move) => !inSight([move]));
  }}
  return [...faults, ...unseen.map((move) => move.value)];
}}"""


@pytest.mark.parametrize("game", OLDER_ARE_SLOW)
def test_every_move_is_in_reach_and_no_click_on_a_card_plays_one(visit, game):
    variant = make_variant(game, num_players=min(load_game(game).players[-1], 6))
    *_, sizes = hardest_decisions(Session(variant, ["random"], 0, SEED))
    lobby = Lobby(variant, seed=SEED)
    name = lobby.start()["games"][0]["name"]
    key = lobby.deal(NewGame(game=name, players=variant.players, opponents=["random"]))["key"]
    table, tab = lobby._tables[key], visit(lobby.api())
    tab.page.goto(f"{tab.address}#{key}")
    for so_far in hardest_decisions(table.session):
        if len(so_far) - 1 not in np.argmax(sizes, axis=0):
            continue
        table.news_from = len(table.session.diary.lines) - so_far[-1][2]
        tab.page.reload()
        tab.settle()
        assert tab.moves() == table.session.moves()
        for viewport in (PHONE, WIDE):
            tab.page.set_viewport_size(viewport)
            tab.page.evaluate("moves.scrollTop = 0; dispatchEvent(new Event('resize'))")
            assert tab.page.evaluate(OUT_OF_REACH) == []
        for answer in tab.page.evaluate(CLICK_CARDS):
            assert answer
            assert isinstance(answer, str) or set(answer) <= set(table.session.moves())
    tab.settle()
    assert table.made == 0


def test_a_steady_series_of_clicks_makes_a_move_each(visit):
    tab, _ = open_lobby(visit)
    tab.deal("badass_bunnies", 2)
    for count_so_far in range(1, 7):  # the browser counts them on, as if all were one gesture
        tab.page.locator(".move").first.evaluate(
            CLICK_AT, [9000 + 300 * count_so_far, count_so_far]
        )
        tab.settle()
    assert sum(url.endswith("/move") for url in tab.requests) == 6


def test_close_stays_in_sight_at_the_end_of_the_rules(visit):
    tab, _ = open_lobby(visit, PHONE)
    tab.deal("kill_the_hippies", 2)
    tab.press("r")
    tab.page.locator("#sheet .card").last.scroll_into_view_if_needed()
    assert tab.page.locator("#sheet form button").evaluate_all(IN_SIGHT) == 1


def test_a_stale_tab_is_refreshed_by_a_hint_and_a_reload_keeps_the_choices(visit):
    lobby = Lobby(make_variant("badass_bunnies"), seed=SEED)
    tab = visit(lobby.api())
    tab.deal("dumb_bunny", 3)
    tab.page.select_option("#adviser", "random")
    ((key, table),) = lobby._tables.items()
    lobby.move(key, Move(name=tab.moves()[0], made=0))
    tab.press("h")
    assert (tab.moves(), tab.page.text_content("#advice")) == (table.session.moves(), "")
    assert "moved on" in tab.page.inner_text("#error")

    tab.page.reload()
    tab.settle()
    for button in ("#new-game", "#deal", "#leave"):
        tab.click(tab.page.locator(button))
    (again,) = lobby._tables.values()
    assert again is not table
    assert (again.wish, tab.page.input_value("#adviser")) == (table.wish, "random")


def test_the_page_waits_for_a_model_that_is_down_and_says_who_peeks(visit, monkeypatch):
    outages = [TimeoutError()]

    def ask(prompt):
        if outages:
            raise outages.pop()
        return "Move: " + prompt.partition("## Legal moves\n- ")[2].splitlines()[0]

    def peeker(name, env, seed):
        agent = TextAgent(env, ask)
        agent.sees_hidden_cards = True
        return agent

    monkeypatch.setattr("bunny_envs.play.session.make_agent", peeker)
    tab, _ = open_lobby(visit, seat=1)
    tab.deal("dumb_bunny", 2)
    assert "could not reach its model (TimeoutError)" in tab.page.inner_text("#trouble")
    tab.click(tab.page.locator("#retry"))
    assert tab.page.inner_text("#trouble") == "player_0 sees hidden cards."
    tab.press("h")
    assert "(sees hidden cards) favours" in tab.page.inner_text("#advice")
