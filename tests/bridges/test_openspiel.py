"""The games in OpenSpiel: its own checks, what each seat knows, and serialisation."""

import base64
import copy
import dataclasses
import itertools
import json
import pickle
import random
import subprocess
import sys
from typing import Literal

import numpy as np
import pyspiel
import pytest
from absl import flags
from open_spiel.python import observation
from open_spiel.python.algorithms import generate_playthrough
from small_games import FEW_CARDS

import bunny_envs
from bunny_envs import InputError, States
from bunny_envs.bridges import openspiel
from bunny_envs.engine import BaseOptions
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.errors import IllegalActionError, MissingPartError
from bunny_envs.games import GAMES, make_variant
from examples import high_card, kuhn_poker

each_game = pytest.mark.parametrize("name", GAMES)


@pytest.fixture(autouse=True, scope="module")
def registered():
    for game in (None, kuhn_poker.GAME, FEW_CARDS):
        openspiel.register(game)


def dealt(game, seed):
    state = game.new_initial_state()
    if game.tree:
        return state.child(seed % len(state.chance_outcomes()))
    for byte in seed.to_bytes(4, "big"):
        state.apply_action(byte)
    return state


def walk(state, steps, seed=0):
    """Each decision of a random game, with the action that is then played."""
    rng = random.Random(seed)
    while steps and not state.is_terminal():
        action = rng.choice(state.legal_actions())
        yield action
        state.apply_action(action)
        steps -= 1


def after(game, steps, seed=0):
    state = dealt(game, seed)
    list(walk(state, steps, seed))
    return state


def knowledge(state):
    return [state.information_state_string(seat) for seat in range(state.num_players())]


def sampler(seed):
    return pyspiel.UniformProbabilitySampler(seed, 0.0, 1.0)


@pytest.mark.parametrize(
    "text",
    [*(f"{name}(players=4,max_turns=5)" for name in GAMES), "kuhn_poker", "high_card-v0"],
)
def test_openspiels_own_checks_pass(text):
    pyspiel.random_sim_test(pyspiel.load_game(f"bunny_{text}"), 2, serialize=True, verbose=False)


@each_game
@pytest.mark.parametrize("skip_forced", [True, False])
def test_a_seed_plays_the_same_game_as_our_environment(name, skip_forced):
    options = {"num_players": 3, "max_turns": 8, "skip_forced": skip_forced}
    env, game = bunny_envs.make(name, **options), openspiel.load(name, **options)
    env.reset(seed=70_000)
    state = dealt(game, 70_000)
    for action in walk(state, 1000):
        assert env.agent_selection == f"player_{state.current_player()}"
        assert state.legal_actions() == env.states.legal()
        assert state.observation_tensor(1) == env.observe("player_1")["observation"].tolist()
        assert state.action_to_string(action) == env.action_names[action]
        env.step(action)
    assert state.is_terminal()
    assert state.returns() == list(env.rewards.values())
    assert game.min_utility() <= min(state.returns()) <= max(state.returns()) <= game.max_utility()


def test_a_stall_is_why_the_games_are_not_zero_sum():
    game = pyspiel.load_game("bunny_kill_the_hippies(max_turns=1)")
    assert after(game, 100).returns() == [-1, -1]
    assert game.get_type().utility == pyspiel.GameType.Utility.GENERAL_SUM


def test_parameters_are_the_games_options(tmp_path):
    game = pyspiel.load_game("bunny_dumb_bunny-v0(players=4,decks=2,tens_always=true)")
    wanted = make_variant("dumb_bunny", num_players=4, decks=2, tens_always=True)
    assert game.variant.options == wanted.options
    assert (game.num_players(), game.num_distinct_actions()) == (4, wanted.num_actions)
    assert pyspiel.load_game(str(openspiel.load(wanted))).variant.options == wanted.options

    table = make_variant("kill_the_hippies").table
    (tmp_path / "cards.csv").write_text(table.csv.replace("Megaphone", "Bullhorn"))
    own = pyspiel.load_game("bunny_kill_the_hippies", {"cards": str(tmp_path / "cards.csv")})
    assert (
        "play Bullhorn" in pyspiel.load_game(str(openspiel.load(own.variant))).variant.action_names
    )

    with pytest.raises(InputError, match="seats 2 to 17 players, not 1"):
        pyspiel.load_game("bunny_dumb_bunny(players=1)")
    with pytest.raises(InputError, match="max_turns"):
        pyspiel.load_game("bunny_dumb_bunny(max_turns=0)")


def test_a_later_version_and_every_kind_of_option():
    class Options(BaseOptions):
        stake: float = 1
        mode: Literal["a", "b"] = "a"
        limit: int | None = None
        open_cards: bool | None = None
        order: tuple[int, ...] = (1, 2)

    openspiel.register(dataclasses.replace(FEW_CARDS, version=1, options=Options))
    game = pyspiel.load_game("bunny_high_card-v1(stake=0.5,mode=b,limit=0,open_cards=0)")
    chosen = game.variant.options
    assert (chosen.stake, chosen.mode, chosen.limit, chosen.open_cards) == (0.5, "b", 0, False)
    defaults = pyspiel.load_game("bunny_high_card-v1").variant
    assert (defaults.options.limit, defaults.options.open_cards) == (None, None)
    openspiel.register(FEW_CARDS)
    assert pyspiel.load_game("bunny_high_card").variant.game.version == 1
    assert openspiel.load(defaults, order=(2, 1), open_cards=True).variant.options.order == (2, 1)
    assert pyspiel.load_game(str(openspiel.load(game.variant))).variant.options == chosen


def test_a_plain_name_is_the_newest_version_and_refuses_an_older_ones_state():
    openspiel.register("rooneys_emporium-v0")
    newest, old = (pyspiel.load_game(f"bunny_rooneys_emporium{end}") for end in ("", "-v0"))
    assert (newest.variant.game.version, old.variant.game.version) == (2, 0)
    assert str(openspiel.load(old.variant)).startswith("bunny_rooneys_emporium-v0(")
    with pytest.raises(InputError, match="another game, version"):
        newest.deserialize_state(old.new_initial_state().serialize())


def test_kuhn_poker_is_openspiels_kuhn_poker():
    """The information states pair off one to one, so ours neither leak nor forget."""
    ours, theirs = pyspiel.load_game("bunny_kuhn_poker"), pyspiel.load_game("kuhn_poker")
    pairs, deals = set(), {}
    for seed in range(40):
        state = dealt(ours, seed)
        deals[tuple(int(np.argmax(state.observation_tensor(s)[2:5])) for s in (0, 1))] = state
    assert sorted(deals) == list(itertools.permutations(range(3), 2))

    def compare(state, twin):
        assert state.current_player() == twin.current_player()
        assert state.legal_actions() == twin.legal_actions()
        assert [2 * payoff for payoff in state.returns()] == twin.returns()
        if not state.is_terminal():
            for seat in (0, 1):
                assert state.observation_tensor(seat) == twin.information_state_tensor(seat)
                key = (seat, twin.information_state_string(seat))
                pairs.add((state.information_state_string(seat), key))
        for action in state.legal_actions():
            compare(state.child(action), twin.child(action))

    for cards, state in deals.items():
        compare(state, theirs.new_initial_state().child(cards[0]).child(cards[1]))
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) == 24


@each_game
def test_an_information_state_holds_the_seats_events_and_decisions_and_no_more(name):
    game = openspiel.load(name, num_players=3)
    state, truth = dealt(game, 5), States(game.variant, 1, log=True)
    truth.start(5)
    wanted, told, last = [[], [], []], 0, [[], [], []]
    for action in walk(state, 120):
        for seat in range(3):
            wanted[seat] += [game.variant.word(e) for e in truth.events(seat, since=told)]
        told, mover = int(truth.logs["count"][0]), state.current_player()
        _, *past, view, moves = state.information_state_string().split("\n")
        assert [line.partition(" (seeing ")[0] for line in past] == wanted[mover]
        assert past[: len(last[mover])] == last[mover]
        assert state.observation_string().split("\n")[1:] == [view, moves]
        last[mover] = past
        wanted[mover].append(f"You choose {game.variant.action_names[action]}")
        truth.play([action])
    assert told > 20


def test_a_seat_remembers_a_view_that_no_event_tells_of():
    def remembered(seed):
        return dealt(game, seed).child(high_card.STAY).information_state_string(0).split("\n")[1]

    game = pyspiel.load_game("bunny_high_card")
    pairs = {(dealt(game, s).observation_string(0), remembered(s)) for s in range(60)}
    assert len(pairs) == len(dict(pairs)) == len({line for _, line in pairs}) == 5


def test_a_seat_remembers_more_events_than_the_engines_log_holds():
    state = after(pyspiel.load_game("bunny_dumb_bunny(players=4)"), 500, seed=3)
    count = int(state.chronicle.states.logs["count"][0])
    lines = state.information_state_string(2).split("\n")
    assert len([line for line in lines if not line.startswith("You ")]) == count
    assert count > LOG_LENGTH


def test_a_waiting_seat_cannot_tell_who_is_asked_or_how_many_decisions_others_made():
    options = {"num_players": 4}
    asking = dealt(openspiel.load("evil_baby_orphanage", skip_forced=False, **options), 1)
    skipping = dealt(openspiel.load("evil_baby_orphanage", **options), 1)
    passes = forced = 0

    def others_doing(text):
        return [line for line in text.split("\n") if not line.startswith("You choose")]

    for action in walk(asking, 200):
        before, child = knowledge(asking), asking.child(action)
        log = [int(s.chronicle.states.logs["count"][0]) for s in (asking, child)]
        if asking.action_to_string(action) == "pass" and log[0] == log[1]:
            waiting = set(range(4)) - {asking.current_player(), child.current_player()}
            unchanged = [
                asking.observation_tensor(s) == child.observation_tensor(s) for s in waiting
            ]
            if all(unchanged):
                passes += 1
                assert all(child.information_state_string(s) == before[s] for s in waiting)
        if len(asking.legal_actions()) == 1:
            forced += 1
            continue
        assert [*map(others_doing, knowledge(skipping))] == [*map(others_doing, before)]
        skipping.apply_action(action)
    assert passes > 5
    assert forced > 5


@each_game
def test_a_resample_keeps_the_seats_knowledge_and_nothing_else(name):
    game = openspiel.load(name, num_players=3)
    state = after(game, 12, seed=2)
    for seat in range(3):
        worlds = [state.resample_from_infostate(seat, sampler(seed)) for seed in range(4)]
        for world in worlds:
            assert world.information_state_string(seat) == state.information_state_string(seat)
            assert world.observation_tensor(seat) == state.observation_tensor(seat)
            assert world.history() == []
            for other in set(range(3)) - {seat}:
                assert world.information_state_string(other) == world.observation_string(other)
        assert len({world.chronicle.states.records.tobytes() for world in worlds}) == 4
        # Nothing of the true state is left, or this would differ.
        again = worlds[1].resample_from_infostate(seat, sampler(0))
        assert (str(again), knowledge(again)) == (str(worlds[0]), knowledge(worlds[0]))


def test_a_game_without_resampling_says_so():
    state = dealt(pyspiel.load_game("bunny_high_card"), 0)
    with pytest.raises(MissingPartError, match="has no resampling"):
        state.resample_from_infostate(0, sampler(0))


def test_copies_go_on_alike_and_apart():
    game = pyspiel.load_game("bunny_kill_the_hippies(players=3)")
    played = after(game, 20)
    for state in (played, played.resample_from_infostate(1, sampler(0))):
        list(walk(state, 5))
        before = knowledge(state)
        copies = [
            state.clone(),
            copy.deepcopy(state),
            pickle.loads(pickle.dumps(state)),
            game.deserialize_state(state.serialize()),
            pyspiel.deserialize_game_and_state(pyspiel.serialize_game_and_state(game, state))[1],
        ]
        for each in copies:
            assert (each.history(), knowledge(each)) == (state.history(), before)
            list(walk(each, 10))
        assert knowledge(state) == before
        assert len({(str(each), *knowledge(each)) for each in copies}) == 1


VERSION_1 = {
    "format": "openspiel-state",
    "format_version": 1,
    "table": {
        "game": "kuhn_poker",
        "version": 0,
        "options": {"num_players": 2, "max_turns": 3, "skip_forced": True},
        "cards": None,
    },
    "steps": [0, 0, 0, 7, 0, [1, 99], 1],
}


def test_a_version_1_text_opens():
    state = pyspiel.load_game("bunny_kuhn_poker").deserialize_state(json.dumps(VERSION_1))
    assert state.observation_tensor(0)[5:] == [1, 0, 0, 1, 0, 0]
    assert json.loads(state.serialize()) == VERSION_1 | {"format_version": 2, "chance": "seed"}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"steps": [0, 0, 0, 256]}, "0 to 255"),
        ({"steps": [0, 0, 0, 0, 2]}, "illegal"),
        ({"steps": [0, 0, 0, 0, 0, 0, 0]}, "the game is over"),
        ({"steps": [0, 0, 0, 0, [2, 0]]}, "Seats run from 0 to 1"),
        ({"steps": [0, 0, 0, 0, [0, 2**70]]}, "sampler"),
        ({"steps": [2**70]}, "not a step"),
        ({"steps": ["0"]}, "not a step"),
        ({"steps": None}, "no list of steps"),
        ({"steps": [0] * 400_000}, "at most 1,000,000"),
        ({"table": {"game": "os:getcwd"}}, "another game"),
        ({"format_version": 3}, "Upgrade"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_text_is_refused(change, problem):
    with pytest.raises(InputError, match=problem):
        pyspiel.load_game("bunny_kuhn_poker").deserialize_state(json.dumps(VERSION_1 | change))


def test_loading_never_unpickles(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    text = "history=\nmove_number=0\n__dict__=" + base64.b64encode(pickle.dumps(Touch())).decode()
    with pytest.raises(InputError, match="not from state"):
        pyspiel.load_game("bunny_kuhn_poker").deserialize_state(text)
    assert not (tmp_path / "ran").exists()


def test_an_illegal_action_changes_nothing():
    state = after(pyspiel.load_game("bunny_dumb_bunny"), 3)
    before = state.history(), state.serialize(), knowledge(state)
    for action in (state.legal_actions_mask().index(0), 10_000, -5):
        with pytest.raises(IllegalActionError):
            state.apply_action(action)
    assert (state.history(), state.serialize(), knowledge(state)) == before


def test_a_playthrough_is_written_and_replayed(tmp_path):
    flags.FLAGS.mark_as_parsed()  # `replay` reads one
    name = "bunny_dumb_bunny(max_turns=2)"
    (tmp_path / "game.txt").write_text(generate_playthrough.playthrough(name, None, seed=0))
    written, replayed = generate_playthrough.replay(str(tmp_path / "game.txt"))
    assert "InformationStateString(1)" in written
    assert written == replayed
    game = pyspiel.load_game(name)
    assert game.action_to_string(0, 3) == game.variant.action_names[3]


@pytest.mark.parametrize("transform", ["misere", "zerosum", "cached_tree"])
def test_openspiels_transforms_take_our_games(transform):
    game = pyspiel.load_game(f"{transform}(game=bunny_dumb_bunny(max_turns=2))")
    pyspiel.random_sim_test(game, 1, serialize=False, verbose=False)


def test_observers():
    game = pyspiel.load_game("bunny_kuhn_poker")
    state, observer = dealt(game, 0), observation.make_observation(game)
    observer.set_from(state, 1)
    assert observer.dict["seat"].tolist() == [0, 1]
    assert observer.string_from(state, 1) == state.observation_string(1)
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert observation.make_observation(game, public) is None
    with pytest.raises(InputError, match="no parameters"):
        observation.make_observation(game, params={"size": 1})
    with pytest.raises(InputError, match="no information-state tensor"):
        state.information_state_tensor()


def test_nothing_is_imported_early_and_the_process_exits_cleanly():
    code = """
import sys, bunny_envs, bunny_envs.bridges
assert not {"pyspiel", "textarena"} & set(sys.modules)
for library, bridge in ("pyspiel", "openspiel"), ("textarena", "textarena"):
    sys.modules[library] = None
    try:
        __import__(f"bunny_envs.bridges.{bridge}")
    except bunny_envs.MissingExtraError as error:
        print(error)
    del sys.modules[library]
from bunny_envs.bridges import openspiel
openspiel.register("dumb_bunny")
game = openspiel.load("dumb_bunny")
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "'openspiel' extra" in printed
    assert "'textarena' extra" in printed
