"""A prompt holds all that its seat may know, and nothing else."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

import bunny_envs
from bunny_envs import States
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.engine.piles import pile_cards
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.play import TextAgent, text_prompt
from bunny_envs.runtime.state.frames import event_lines

each_game = pytest.mark.parametrize("game", VERSIONS)
SUPPLIES = ("Defense", "Cabbage", "Water")
FIXED = ("log", "players", "mover", "over")
# State fields that can change an observation and not the prompt, when they alone are edited.
# Each repeats or totals cards that are shown, or matters only in a phase that shows it.
REDUNDANT = {
    "badass_bunnies-v0": {"seats.deck.count", "turn.free_guns", "turn.steals"},
    "dumb_bunny-v0": {"pile.count", "seats.hand.count"},
    "evil_baby_orphanage-v0": {
        *("seats.hand.count", "task.effect", "task.kind", "seats.totals.housed"),
        *("seats.totals.symbols", "seats.totals.good_toys", "seats.totals.bad_toys"),
    },
    "kill_the_hippies-v0": {"seats.hand.count"},
    "rooneys_emporium-v0": {
        *("seats.hand.count", "seats.saved.count", "ring.owner", "bunnies"),
        *("seats.bunnies", "seats.protected", "target", "place"),
    },
}
REDUNDANT["rooneys_emporium-v1"] = REDUNDANT["rooneys_emporium-v0"] | {"traits", "seats.behind"}
# `behind` says where a bought weapon can be, so it is shown only for one that was bought.
REDUNDANT["rooneys_emporium-v2"] = REDUNDANT["rooneys_emporium-v1"] | {"behind"}


def listed_events(prompt):
    return re.findall(r"^  (.*)", prompt.partition("\nLatest events\n")[2], re.MULTILINE)


def decisions(env, count, seed=0):
    env.reset(seed=seed)
    player = bunny_envs.make_agent("heuristic", env, seed)
    while len(env.history) < count and not env.states.over[0]:
        yield env.seat_of(env.agent_selection)
        env.step(player.act(env))


def numbers(dtype, offset=0, name=""):
    """The offset and the dotted name of each number in a record."""
    if dtype.names:
        for field, (inner, start) in dtype.fields.items():
            yield from numbers(inner, offset + start, f"{name}.{field}".lstrip("."))
    elif dtype.subdtype:
        for start in range(0, dtype.itemsize, dtype.base.itemsize):
            yield from numbers(dtype.base, offset + start, name)
    else:
        yield offset, name


@each_game
def test_a_prompt_has_every_event_since_its_seats_last_decision(game):
    env = bunny_envs.make(game, num_players=4)
    agent = TextAgent(env, str, events=0)
    unheard, told, longest = [[], [], [], []], 0, 0
    for mover in decisions(env, 120):
        for seat in range(4):
            unheard[seat] += event_lines(env.states, seat, since=told).values()
        told = int(env.states.logs["count"][0])
        assert listed_events(agent.prompt(env)) == unheard[mover]
        if len(unheard[mover]) > 10:
            assert listed_events(text_prompt(env, events=10)) == unheard[mover]
        longest, unheard[mover] = max(longest, len(unheard[mover])), []
    assert longest > 10


@each_game
def test_other_hidden_cards_give_the_same_prompt(game):
    env = bunny_envs.make(game, num_players=3)
    agent, changed = TextAgent(env, str, 0, shuffle=True), 0
    for step, _ in enumerate(decisions(env, 120)):
        if step % 5 == 0:
            world = env.states.sample_worlds([0], 1, step)
            assert agent.prompt(world) == agent.prompt(env)
            changed += world.scene(None) != env.states.scene(None)
    assert changed > 3


@each_game
def test_whatever_changes_a_seats_observation_changes_its_prompt(game):
    env = bunny_envs.make(game, num_players=3)
    agent, unseen, tried = TextAgent(env, str, events=0), set(), set()
    fields = [each for each in numbers(env.states.records.dtype) if each[1] not in FIXED]
    for step, _ in enumerate(decisions(env, 81)):
        if step not in (30, 55, 80):
            continue
        states, edits = env.states.take(), Counter()
        raw, observed, prompt = states.records.view(np.uint8), states.observe(), agent.prompt(env)
        for offset, name in fields:
            if edits[name] == 4 or (old := raw[offset]) > 100:
                continue
            raw[offset] = old - 1 if old else 1
            with suppress(LookupError, ValueError, StopIteration):  # no longer a possible position
                if (states.observe() != observed).any():
                    edits[name] += 1
                    unseen |= {name} if agent.prompt(states) == prompt else set()
            raw[offset] = old
        tried |= set(edits)
    assert unseen <= REDUNDANT[game]
    assert len(tried - unseen) > 8


def told_cards(env, meaning):
    line = re.search(f"^- {meaning}: (.*)", text_prompt(env), re.MULTILINE)[1]
    return {name: int(copies) for name, copies in re.findall(r"(.+?) x(\d+)(?:, |$)", line)}


def test_the_hippies_not_yet_seen_are_those_of_their_deck(played):
    env = played("kill_the_hippies", steps=0)
    deck = pile_cards(env.states.records[0].hippies)
    names = Counter(env.variant.game_spec.cards[kind].name for kind in deck)
    assert told_cards(env, "Hippies not yet seen") == names


def test_the_unsold_supplies_are_those_of_their_decks(played):
    env = played("rooneys_emporium-v0", steps=40)
    decks = [z for z in env.states.scene(None).table.zones if z.name in SUPPLIES]
    names = Counter(card.name for deck in decks for card in deck.cards)
    assert told_cards(env, "The cards left in the supply decks") == names


def test_a_told_field_names_the_seats_that_it_is_about():
    env = bunny_envs.make("dumb_bunny", num_players=3)
    env.reset(seed=0)
    env.states.records[0].ledger[0, 1, 12] = 1
    for agent in env.agents:
        assert "all saw go into each hand: player_1 (A x1)\n" in text_prompt(env, agent)


def test_a_prompt_owns_up_to_events_that_the_log_has_lost():
    env = bunny_envs.make("rooneys_emporium-v0", num_players=4)
    seat = next(seat for seat in decisions(env, 9999) if env.states.logs["count"][0] > 300)
    env.states.logs["decided"][0, seat] = 0
    note, *events = listed_events(text_prompt(env))
    assert note == f"({env.states.logs['count'][0] - LOG_LENGTH} events are left out)"
    assert len(events) == LOG_LENGTH


def test_a_new_deal_forgets_the_last_ones_decisions(played):
    env, fresh = played(steps=40), played(steps=0)
    env.reset(seed=1)
    assert env.states.logs["decided"].tolist() == fresh.states.logs["decided"].tolist()
    assert not fresh.states.logs["decided"].any()


def test_a_resample_does_not_say_when_other_seats_were_asked(played):
    states = played("evil_baby_orphanage", steps=40).states
    mover, marks = states.movers[0], states.logs["decided"][0, :3]
    assert len(set(marks)) > 1
    assert set(states.sample_worlds([0], 1, 0).logs["decided"][0, :3]) == {marks[mover]}


def test_a_batchs_rows_have_the_prompts_of_their_own_games(played):
    states = States(make_variant("kill_the_hippies"), 3, log=True)
    states.start([5, 6, 7])
    env = played("kill_the_hippies", steps=25, seed=7)
    for action in env.history:
        states.play([action], [2])
    assert TextAgent(states, str, shuffle=False).prompt(states, 2) == text_prompt(env)
