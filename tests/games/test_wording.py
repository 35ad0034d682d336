"""What people are shown: each decision says what it is about, and each event what it did."""

import hashlib
import re

import numpy as np
import pytest
from hippies_positions import Hippies
from orphanage_positions import LEFT, RIGHT, Orphanages
from positions import Position
from rooney_positions import Player, Table

import bunny_envs
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.play import text_prompt
from bunny_envs.play.session import Session
from bunny_envs.play.story import moments
from bunny_envs.render.text import paint_text, question

# Made with the first release. Rewording an event must not change which parts it has.
HISTORY_DIGESTS = {
    "badass_bunnies": "ff1e03205e2c9b82",
    "dumb_bunny": "4f265483eb3901a3",
    "evil_baby_orphanage": "dd95d59c030eb0e1",
    "kill_the_hippies": "949bef8a7fefb5cc",
    "rooneys_emporium": "28485823b7dd2dd5",
}
SHORTHAND = re.compile(r"[+#$]\d|\bx\d|\d/\d|\b[CKL]\d|[a-z][A-Z]|[{}]|None")


def frame_of(game, viewer):
    game.states.relist()
    return game.states.frame(viewer)


def zones_of(area):
    return {zone.name: zone.cards for zone in area.zones}


def top_of(game, pile):
    top = zones_of(frame_of(game, 0).scene.table)[pile][-1]
    return top.name, top.copies


@pytest.mark.parametrize("game", bunny_envs.GAMES)
def test_the_history_encoder_gives_the_released_vectors(game):
    env = bunny_envs.make(f"{game}-v0", num_players=4, encoder="history:16")
    env.reset(seed=0)
    digest, rng = hashlib.sha256(), np.random.RandomState(0)
    for _ in range(1500):
        if env.terminations["player_0"]:
            env.reset()
        seen = env.observe(env.agent_selection)
        digest.update(np.rint(seen["observation"] * 1000).astype("<i4").tobytes())
        env.step(int(rng.choice(np.flatnonzero(seen["action_mask"]))))
    parts = [
        (int(kind), [p for p in ("seat", "target", "card", "other", "amount") if "{" + p in words])
        for kind, words in env.variant.game.events.items()
    ]
    digest.update(repr(parts).encode())
    assert digest.hexdigest()[:16] == HISTORY_DIGESTS[game]


@pytest.mark.parametrize("game", VERSIONS)
def test_a_seat_reads_words_and_is_called_you_from_the_deal_to_the_verdict(game):
    session = Session(make_variant(game, num_players=4), ["heuristic"], 1, 5)
    session.let_agents_play()
    agents = [
        bunny_envs.make_agent(name, session.env, 0) for name in ("random", *["heuristic"] * 2)
    ]
    texts = [card.badge for card in session.env.variant.game_spec.cards]
    while not session.over:
        frame = session.frame()
        assert list(frame.labels) == session.moves()
        assert len(set(frame.labels.values())) == len(frame.labels)
        areas = [frame.scene.table, *frame.scene.seats]
        texts += [card.note for area in areas for zone in area.zones for card in zone.cards]
        texts += [question(frame), *frame.labels.values()]
        session.play(agents[len(session.env.history) % 3].act(session.env))
        session.let_agents_play()
    end = session.frame()
    texts += [*session.diary.lines, end.headline, end.verdict]
    assert [text for text in set(texts) if SHORTHAND.search(text) or "player_1" in text] == []
    assert re.search(r"\b(wins?|lose)$", end.headline)
    assert f"{end.headline}. {end.verdict}\n" in paint_text(end)
    assert end.verdict.endswith(".")


# Outcomes and consequences


def lure():
    hands = ["Lollipop Lure", "Stern Look, Baby Gate"]
    game = Orphanages(lines=["", "Hook, Midas"], hands=hands, num_players=4)
    return game.play("play Lollipop Lure", LEFT, "choose Hook")


def test_an_action_that_may_be_cancelled_is_on_the_table_with_what_it_would_do():
    frame = frame_of(lure(), 1)
    assert [card.name for card in zones_of(frame.scene.table)["Being resolved"]] == [
        "Lollipop Lure"
    ]
    assert frame.scene.situation == "player_0's Lollipop Lure: player_0 would take your Tiny Hook."
    assert frame.labels == {
        "pass": "Let it happen",
        "play Stern Look": "Play Stern Look to cancel it",
    }
    waiting = frame_of(lure(), 2)
    assert (question(waiting), waiting.labels) == ("", {})


def test_every_reaction_is_logged_with_its_outcome():
    cancelled = frame_of(lure().play("play Stern Look"), 1)
    assert cancelled.recent[-1] == "You play Stern Look, which cancels Lollipop Lure"
    kept = frame_of(lure().play("pass", "play Baby Gate"), 0)
    assert kept.recent[-1] == "player_1 plays Baby Gate, so Tiny Hook stays"
    game = Orphanages(lines=["Phantom"], hands=["Baby Gate"]).play("pass", "pass", RIGHT)
    assert frame_of(game, 0).scene.situation.endswith("your Wee Phantom would go to player_2.")
    assert "Wee Phantom caused" in frame_of(game.play("play Baby Gate"), 0).recent[-1]


def test_a_protection_is_logged_once_it_is_paid_for():
    game = Table(Player("Falling Piano"), Player(defense=(5, 7)))
    game.play("play top run", "target +1", "bunny 1")
    assert "about to hit 1 of your bunnies at strength 9" in frame_of(game, 1).scene.situation
    told = frame_of(game.play("protect self", "pay 5", "pay 7"), 0).recent
    start = told.index("player_1 protects themselves")
    assert told[start + 1 : start + 3] == [
        "player_1 pays Defense 5, leaving 4 to go",
        "player_1 pays Defense 7, which stops the weapon there",
    ]


def test_a_prompt_says_what_the_choice_does():
    game = Orphanages(lines=["", "Morgana, Midas, Morgana"], hands=["Long Time-Out"])
    frame = frame_of(game.play("play Long Time-Out", LEFT, "choose Morgana"), 0)
    assert frame.scene.prompt.startswith("Send player_1's Baby Morgana under the Baby Deck.")
    assert frame.labels["copy 2 from the left"] == "The second Baby Morgana from the left"
    game = Orphanages(lines=["Hook"], toys=["", "Playpen, Tin Drum"]).play("pass", LEFT)
    assert question(frame_of(game, 0)) == "Your Tiny Hook grabs. Take one of player_1's toys."


def test_a_hippies_figures_are_true_and_each_card_names_its_kind():
    game = Hippies("Casserole, Zeal", "", hippie="Grand Guru")
    game.state.extra = 2
    frame = frame_of(game.play("play Casserole"), 0)
    assert zones_of(frame.scene.table)["Current Hippie"][0].note == "needs 14 Convert or 14 Kill"
    assert frame.labels["convert side"] == "Add 3 Convert to Grand Guru, leaving 11 to go"
    kinds = {row.name: row.type.name.title() for row in game.variant.table.rows}
    assert all(card.badge.startswith(kinds[card.name]) for card in game.variant.game_spec.cards)


def test_the_count_of_converted_hippies_leaves_out_the_cards_on_them():
    game = Hippies("Hymn Book", "Choir of Angels").kill("Hymn Book").end()
    zones = zones_of(frame_of(game.convert("Choir of Angels"), 0).scene.seats[1])
    assert [(card.name, card.note) for card in zones["Converted"]] == [
        ("Bongo Player", "needs 4 Kill")
    ]
    assert [card.note for card in zones["Kill cards on them"]] == ["on Bongo Player"]


@pytest.mark.parametrize(
    ("player", "rival", "reason"),
    [
        (Player("Custard Pie", bunnies=0), Player(), "you have no bunny"),
        (Player("Custard Pie"), Player(bunnies=0), "no rival has a bunny"),
        (Player("The Minilith"), Player(), "it works by being saved"),
    ],
)
def test_a_top_run_that_cannot_be_played_says_why(player, rival, reason):
    frame = frame_of(Table(player, rival), 0)
    why = f"{player.top} cannot be played: {reason}."
    assert zones_of(frame.scene.seats[0])["Run"][0].caution == why
    assert why in paint_text(frame)


# Piles


def test_the_card_that_was_discarded_last_lies_on_top():
    game = Orphanages(hands=["Nap Time, Teddy Bear"], spent="Lullaby, Teddy Bear, Nap Time")
    assert top_of(game.play("play Nap Time", "play Teddy Bear"), "Spent Pile") == ("Nap Time", 1)
    game = Hippies("Zeal, Pamphlet", discards="Pamphlet, Drum Circle").play("play Zeal")
    assert top_of(game.convert("Pamphlet"), "Discards") == ("Zeal", 1)
    game = Table(Player("Bunny"), discards=["10 Dolla"]).play("discard top run")
    assert top_of(game, "Discards") == ("Bunny", 1)


def test_the_card_that_cleared_the_pile_lies_on_top_of_the_cleared_ones(played):
    states = played(seed=1).states
    cleared = zones_of(states.frame(0).scene.table)["Cleared"]
    assert (cleared[-1].name, cleared[-1].copies) == ("10", 1)
    assert {"J", "Q", "K", "A"} & {card.name for card in cleared}


# Forced moves


def test_a_seats_own_forced_moves_are_marked_and_nobody_elses():
    session = Session(make_variant("dumb_bunny", num_players=3), ["heuristic"], 0, 3)
    asked = Position("dumb_bunny", 3, num_players=3)
    while not session.over:
        session.play(session.env.states.legal()[0])
        session.let_agents_play()
    forced, chosen = [0, 0, 0], iter(session.env.history)
    while not asked.states.over[0]:
        legal = asked.states.legal()
        forced[asked.mover] += len(legal) == 1
        asked.states.play(legal if len(legal) == 1 else [next(chosen)])

    marked = [line for line in session.diary.lines if "only move" in line]
    assert min(forced) > 0
    assert len(marked) == forced[0]
    assert all(re.fullmatch(r"You .* \(your only move\)", line) for line in marked)
    retold = [line for moment in moments(session.replay(), 0) for line in moment.news]
    assert retold == session.diary.lines


def test_the_rules_say_that_forced_moves_are_played(played):
    assert "only one legal move" in text_prompt(played(steps=0))
    assert "only one legal move" not in text_prompt(played(steps=0, skip_forced=False))


# Endings


def test_an_ending_says_who_won_and_why(played):
    states = played("kill_the_hippies").states
    scores = states.records[0].seats["score"][:2].tolist()
    winner = scores.index(max(scores))
    assert [states.frame(viewer).headline for viewer in (winner, 1 - winner)] == [
        "You win",
        f"player_{winner} wins",
    ]
    assert f"{max(scores)} for you and {min(scores)} for player_" in states.frame(winner).verdict

    states = played("dumb_bunny").states
    loser = int(states.payoffs()[0].argmin())
    assert states.frame(loser).headline == "You lose"
    assert states.frame(loser).verdict.startswith("You are the Dumb Bunny")
    assert states.frame(None).headline == f"player_{loser} loses"


@pytest.mark.parametrize("game", VERSIONS)
def test_a_stall_and_a_forfeit_are_explained(played, game):
    stalled = played(game, max_turns=2).states.frame(0)
    assert stalled.headline == "Nobody wins"
    assert "limit" in stalled.verdict
    states = played(game, steps=0).states
    states.forfeit()
    frame = states.frame(int(states.movers[0]))
    assert (frame.headline, frame.verdict) == ("You lose", "You forfeit the game.")


def test_a_game_with_no_narrator_has_its_moves_names_and_a_winner(played):
    env = played("examples.kuhn_poker:GAME", steps=0, agent="random")
    assert [env.states.frame(0).label(move) for move in ("pass", "bet")] == ["pass", "bet"]
    for name in ("bet", "pass"):
        env.step(env.variant.action(name))
    frame = env.states.frame(1)
    assert (frame.headline, frame.recent) == ("player_0 wins", ["player_0 bets", "You pass"])
