"""What a prompt promises is what the rules then do, and the log says what they did."""

import re
from collections import Counter

import numpy as np
import pytest
from hippies_positions import Hippies
from orphanage_positions import LEFT, RIGHT, Orphanages
from positions import Position
from rooney_positions import Player, TableV1

from bunny_envs.engine.narrator import spelt
from bunny_envs.games import VERSIONS, load_game, make_variant
from bunny_envs.play.text import rules_text
from bunny_envs.runtime.state.frames import event_lines, move_labels

each_game = pytest.mark.parametrize("game", VERSIONS)
NUMBERS = {spelt(number): number for number in range(11)}


class Move:
    """A legal move as its mover was offered it, and what came of it."""

    def __init__(self, states, name):
        self.label, self.seat = move_labels(states)[name], int(states.movers[0])
        self.old, self.states = states.records.copy()[0], states.take()
        since = int(states.logs["count"][0])
        self.states.play([states.variant.action(name)])
        self.new, self.events = self.states.records[0], self.states.events(None, since=since)
        self.lines = list(event_lines(self.states, self.seat, 0, since, self.old).values())
        self.mine, self.mine_now = self.old.seats[self.seat], self.new.seats[self.seat]


def random_positions(game, decisions):
    """From seeded games at the smallest table and at four seats."""
    rng = np.random.default_rng(0)
    for players in {load_game(game).players[0], 4}:
        position = Position(game, players, num_players=players)
        for number in range(decisions):
            if position.states.over[0]:
                position.states.start(number)
            if len(position.states.legal()) > 1:
                yield position.states
            position.states.play([rng.choice(position.states.legal())])


def deadliest_rolls(move):
    """For each bunny that a launch has hit, by its owner: the highest roll that kills it."""
    new = move.new
    if any(bunny.strength for bunny in new.ring):  # the dice wait for the defenders
        return [(int(b.owner), b.strength - b.clovers) for b in new.ring if b.strength]
    rolls = []
    for event, line in zip(move.events, move.lines, strict=True):
        if said := re.search(r"rolls? (\d+) against strength (\d+)(?: less (\d+))?", line):
            deadly = int(said[2]) - int(said[3] or 0)
            assert (" dies" in line) == (event.amount <= deadly)
            rolls.append((event.seat, deadly))
    return rolls


def aims_truly(move, deadly):
    rolls = deadliest_rolls(move)
    others = sum(map(int, re.findall(r"(\d+) of \S+ bunnies", move.label)))
    return (move.old.target, deadly) in rolls and len(rolls) == 1 + others


def owed(move, ward):
    return (
        move.states.variant.game_spec.setup.cards[move.old.card].level - move.new.seats[ward].paid
    )


def lacks(move, short):
    notes = " ".join(card.note for card in move.states.scene(None).cards())
    return re.search(rf"\b{short} {'Convert' if ' Convert to' in move.label else 'Kill'}", notes)


def played_copies(move, copies):
    return move.events[0].amount == copies


# For each game, the labels that hold figures, and whether the move then bore them out.
CLAIMS = {
    "badass_bunnies": {
        r"Stop with (\d+) bunn\w+ and (\d+) carrots?": lambda m, bunnies, carrots: (
            m.events[0].amount == carrots and bunnies in (m.new.turn.bunnies, m.mine_now.score)
        ),
        r"Buy .* for (\d+) carrots?": lambda m, cost: (
            m.old.turn.carrots - cost == m.new.turn.carrots or m.new.mover != m.seat
        ),
    },
    "dumb_bunny": {
        r"Pick up the pile of (\d+) cards?": lambda m, cards: (
            m.mine_now.hand.count == m.mine.hand.count + cards
        ),
        rf"Play ({'|'.join(NUMBERS)}) .*": played_copies,
    },
    "evil_baby_orphanage": {
        r"Give .* to player_(\d+), who has (\d+) Mischief": lambda m, seat, mischief: (
            m.old.seats[seat].totals.mischief == mischief
        ),
    },
    "kill_the_hippies": {
        r"Draw (\d+) cards?": lambda m, cards: (
            sum(line.startswith("You draw") for line in m.lines) >= cards
            and m.old.deck.count + m.old.discards.count >= cards
        ),
        r".*dd (\d+) \w+ to .*, leaving (\d+) to go": lambda m, added, short: (
            any(f"You add {added} " in line for line in m.lines) and lacks(m, short)
        ),
        r".* for (\d+) points?": lambda m, points: m.mine_now.score == m.mine.score + points,
        r"Take (\d+) cards? from player_(\d+)": lambda m, cards, _: (
            m.mine_now.hand.count == m.mine.hand.count + cards
        ),
        r"Make player_(\d+) discard (\d+) cards?": lambda m, seat, cards: (
            m.new.seats[seat].owes == cards
        ),
    },
    "rooneys_emporium": {
        r"Buy .* for (\d+) Dolla": lambda m, cost: m.mine_now.dolla == m.mine.dolla - cost,
        r"Pick .*, which dies on a roll of (\d+) or less.*": aims_truly,
        r"Protect .*, which takes (\d+) .*": lambda m, units: owed(m, m.new.ward) == units,
        r"Pay .*, leaving (\d+) to go": lambda m, units: (
            owed(m, m.old.ward) == units and m.lines[0].endswith(f"leaving {units} to go")
        ),
        r"Pay .*, which stops the weapon there": lambda m: (
            not any(
                e.seat == m.old.ward and " against " in line
                for e, line in zip(m.events, m.lines, strict=True)
            )
            and m.new.ward != m.old.ward
        ),
        r"Pick .*, which (?:dies on|survives) any roll.*": lambda m: any(
            not 0 < deadly < 12 for _, deadly in deadliest_rolls(m)
        ),
    },
}
FIGURE = re.compile(r"(?<!player_)(?<!\d)\d+(?! Clover| cabbage| water)")


@each_game
def test_every_figure_in_a_move_is_what_the_rules_then_apply(game):
    claims, checked = CLAIMS[load_game(game).name], Counter()
    names = "|".join(re.escape(card.name) for card in make_variant(game).game_spec.cards)
    for states in random_positions(game, 700):
        for name, label in move_labels(states).items():
            found = {claim: said for claim in claims if (said := re.fullmatch(claim, label))}
            assert found or not FIGURE.search(re.sub(names, "", label)), f"Unchecked: {label}"
            for claim, said in found.items():
                figures = [NUMBERS.get(figure) or int(figure) for figure in said.groups()]
                checked[claim] += 1
                if checked[claim] < 50 or checked[claim] % 20 == 0:
                    assert claims[claim](Move(states, name), *figures), label
    assert len(checked) >= max(len(claims) - 1, 1)


@each_game
def test_a_card_of_yours_that_cannot_be_played_says_why_and_no_other_does(game):
    explained = 0
    for states in random_positions(game, 200):
        seat, labels = int(states.movers[0]), move_labels(states)
        for zone in states.scene(seat).seats[seat].zones:
            for card in zone.cards:
                uses = [labels[move] for move in card.moves if move in labels]
                if any(use.startswith(("Play", "Pay", "Spend", "Use your", "Lay")) for use in uses):
                    assert card.caution == "", card
                elif not uses and zone.name in (
                    "Hand",
                    "Run",
                    "Toys",
                    "Defense",
                    "Saved",
                    "Face up",
                ):
                    assert card.caution, (zone.name, card)
                    explained += 1
    assert explained or load_game(game).name == "badass_bunnies"  # which has no hand


@each_game
def test_a_line_of_the_log_owes_nothing_to_hidden_cards(game):
    for number, states in enumerate(random_positions(game, 150)):
        viewer, since = number % states.variant.players, int(states.logs["count"][0])
        after, guess = states.take(), states.take()
        after.play(states.legal()[-1:])
        told = event_lines(after, viewer, 0, since, states.records[0])
        guess.resample(viewer, number)
        after.resample(viewer, number)
        assert event_lines(after, viewer, 0, since, guess.records[0]) == told


@each_game
def test_the_rules_explain_the_words_of_the_table(game):
    rules = rules_text(make_variant(game))
    words = {"dumb_bunny": "The count is", "rooneys_emporium": "loots a carrot"}
    assert '"Turns left" counts' in rules
    assert words.get(load_game(game).name, "") in rules


def move(position, name):
    position.states.relist()
    made = Move(position.states, name)
    position.play(name)
    return made


def test_a_saved_minilith_is_in_the_prompt_the_move_and_the_log():
    attacker = Player("Stale Baguette", saved=["The Minilith"], bunnies=["Blue Lop"])
    game = TableV1(attacker, Player(bunnies=["Green Rex"])).dice(10, 11)
    assert "at strength 10" in game.states.scene(0).seats[0].zones[0].cards[0].text
    game.play("play top run", "target +1")
    assert "With The Minilith it hits at strength 10" in game.states.scene(0).situation
    aimed = move(game, "bunny 1")
    assert aimed.label.endswith("10 or less. It also hits 1 of your bunnies at strength 10")
    (launch,), rest = aimed.lines, move(game, "pass").lines
    assert "first bunny (Green Rex): with The Minilith it hits at strength 10" in launch
    assert rest[:3] == [
        "You roll 10 against strength 10, and Blue Lop dies",
        "You lose The Minilith with the last bunny",
        "player_1 rolls 11 against strength 10, and Green Rex survives",
    ]
    assert any("hits at strength 10" in line for line in event_lines(game.states, 1).values())


def test_a_pool_says_what_is_still_owed_and_that_it_fell_short():
    game = TableV1(Player("Falling Piano"), Player(defense=[5]), Player(defense=[1, 3])).dice(9)
    game.aim().play("protect self", "pay 5", "pass")
    assert move(game, "protect +2").label == "Protect player_1, which takes 4 more Defense units"
    assert move(game, "pay 1").label == "Pay Defense 1, leaving 3 to go"
    while "pass" in game.legal():
        game.play("pass")
    told = event_lines(game.states, 0).values()
    assert sum(line.endswith("dies: the Defense fell short, at 6 of 9") for line in told) == 1


def test_a_bunny_that_starves_and_a_baby_that_stays_are_named():
    game = TableV1(Player(bunnies=["Blue Lop", "Green Rex"])).attach("Nibble", 0, 2).idle()
    assert move(game, "let bunny starve").lines == ["Your second bunny (Green Rex) starves"]
    game = Orphanages(lines=["Phantom"], hands=["Baby Gate"]).play("pass", "pass", RIGHT)
    assert move(game, "play Baby Gate").lines[0] == "You play Baby Gate, so Wee Phantom stays"


def test_a_card_that_does_nothing_says_so():
    idle = "You play Confiscate, to no effect: no Relic lies on a Hippie"
    assert move(Hippies("Confiscate", ""), "play Confiscate").lines == [idle]
    game = Hippies("Confiscate, Hymn Book", "").kill("Hymn Book")
    assert move(game, "play Confiscate").lines == ["You play Confiscate"]
    robbery = move(Hippies("Pass the Plate", "").play("play Pass the Plate"), "player +1")
    assert robbery.label == "Take 0 cards from player_1"
    assert robbery.lines[0].endswith("to no effect: player_1's hand is empty")
    assert move(Orphanages(lines=["Hook"]), "pass").lines == [
        "Your Tiny Hook acts up, to no effect"
    ]
    game = Orphanages(lines=["Hook"], toys=["", "Playpen"])
    assert move(game, "pass").lines == ["Your Tiny Hook acts up"]
    assert game.legal() == {LEFT}


def test_a_tens_text_follows_the_house_rule():
    texts = [
        make_variant("dumb_bunny", tens_always=on).game_spec.cards[8].text for on in (False, True)
    ]
    assert ["up to 10" in text for text in texts] == [True, False]
