"""The suite can fail: each way of breaking a game or an environment is caught, by its own check."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from flawed_game import GAME, Flaw

import bunny_envs
from bunny_envs import InputError
from bunny_envs.conformance import CHECKS, Fault, check, check_variant, playtest, soak
from bunny_envs.conformance.facts import UNCHANGED, UNOBSERVED
from bunny_envs.engine import kernel, piles
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.parallel import ParallelCardEnv
from bunny_envs.envs.vec import VecEnv
from bunny_envs.games import kill_the_hippies, load_game, make_variant
from bunny_envs.games.kill_the_hippies import state as hippies
from bunny_envs.runtime.state.states import States

CAUGHT = [
    (Flaw.LOSES_A_CARD, "rules", "card was lost"),
    (Flaw.OFFERS_NO_MOVE, "rules", "no legal move"),
    (Flaw.NEVER_ENDS_A_TURN, "rules", "hangs"),
    (Flaw.READS_OUT_OF_BOUNDS, "rules", "out of bounds"),
    (Flaw.PAYS_TOO_MUCH, "rules", "payoffs"),
    (Flaw.REDRAWS_A_WRONG_CARD, "rules", "card was lost .* from a resample"),
    (Flaw.REDRAWS_A_WRONG_CARD, "resamples", "loses or adds cards: Shield"),
    (Flaw.SHOWS_A_HAND_TO_WAITING_SEATS, "leaks", "hidden cards through: extra"),
    (Flaw.PAINTS_THE_DECK, "leaks", "scene .* shows hidden cards: - Deck"),
    (Flaw.PAINTS_THE_DECK, "contract", "changes what player_. is told"),
    (Flaw.MASKS_BY_THE_DECK, "leaks", "changes the mask"),
    (Flaw.FORGETS_NOTHING, "resamples", r"resample: top, hands\[0\], hands\[1\]"),
    (Flaw.KEEPS_THE_DECK, "resamples", "same in every resample: top\n"),
    (Flaw.SHUFFLES_IN_PLACE, "resamples", "resample of a resample differs .* deck.cards"),
    (Flaw.KEEPS_THE_BOTTOM_CARD, "twins", "resamples differ in bottom"),
    (Flaw.KEEPS_THE_THIEFS_LEDGER, "twins", "resamples differ in ledger"),
    (Flaw.ASKS_ONLY_SHIELD_HOLDERS, "twins", "decide who is asked"),
    (Flaw.ASKS_ONLY_SHIELD_HOLDERS, "windows", "what a pass does depends on hidden cards"),
    (Flaw.HIDES_YOUR_OWN_HAND, "twins", "fact that its observation lacks: - Hand"),
    (Flaw.HIDES_YOUR_OWN_HAND, "facts", "with other legal moves"),
    (Flaw.SHOWS_WHO_IS_ASKED, "windows", "observes the question going .* in: turn"),
    (Flaw.PAINTS_WHO_IS_ASKED, "windows", "scene .* shows the question going"),
    (Flaw.ANNOUNCES_PASSES, "windows", "a pass must emit nothing"),
    (Flaw.COUNTS_CHOSEN_PASSES, "windows", "extra|chosen_passes"),
    (Flaw.HEURISTIC_PEEKS, "agents", "heuristic agent's move depends on hidden cards"),
    (Flaw.CLIPS_A_COUNT, "facts", "window holds 2, outside 0 to 1"),
]


def test_a_shuffle_of_cards_that_a_seat_knows_is_caught():
    game = replace(kill_the_hippies.GAME, shuffle_unseen=shuffles_the_next_hippie_too)
    with pytest.raises(Fault, match=r"`shuffle_unseen` changes what player_. knows of: hippies"):
        check(game, only=["resamples"], num_players=2)


@kernel
def shuffles_the_next_hippie_too(state: hippies.State, setup: hippies.Setup) -> None:
    piles.shuffle(state.hippies, state.rng)


def pinch(flaw=Flaw.NONE):
    return make_variant(GAME, flaw=int(flaw))


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_game_passes_every_check(seed):
    (report,) = check(GAME, seed=seed, games=8)
    assert report.passed == list(CHECKS)


@pytest.mark.parametrize(
    ("flaw", "name", "words"), CAUGHT, ids=[f"{flaw.name}-{name}" for flaw, name, _ in CAUGHT]
)
def test_a_flaw_in_a_game_is_caught(flaw, name, words):
    with pytest.raises(Fault, match=words):
        check(GAME, flaw=int(flaw), games=8, only=[name])


@pytest.mark.parametrize(
    ("game", "field"),
    [
        ("dumb_bunny-v0", "top_card"),
        ("kill_the_hippies-v0", "laid.card"),
        ("rooneys_emporium-v1", "ward"),
    ],
)
def test_a_described_fact_that_is_not_observed_is_caught_unless_declared(game, field):
    declared = load_game(game)
    silent = replace(declared, unobserved=tuple(set(declared.unobserved) - {field}))
    settings = {"only": ["descriptions"], "num_players": 4, "seed": 4}
    assert check(declared, **settings)[0].passed == ["descriptions"]
    with pytest.raises(Fault, match=f"description differs.* They differ in .*{field}"):
        check(silent, **settings)


def test_only_twin_histories_catch_a_thiefs_ledger_that_is_kept():
    assert list(check_variant(pinch(Flaw.KEEPS_THE_THIEFS_LEDGER), games=8).faults) == ["twins"]


def test_a_public_fact_that_is_never_observed_is_noted():
    sound, flawed = (
        check_variant(pinch(flaw), games=8, only=["facts"]).notes
        for flaw in (Flaw.NONE, Flaw.HIDES_THE_DISCARDS)
    )
    for title in (UNOBSERVED, UNCHANGED):
        assert set(flawed[title]) - set(sound[title]) == {"shields_used"}


def test_a_fault_leads_back_to_its_position():
    variant = pinch(Flaw.SHOWS_A_HAND_TO_WAITING_SEATS)
    env = check_variant(variant, games=8, only=["leaks"]).faults["leaks"].line.env()
    waiting = next(agent for agent in env.agents if agent != env.agent_selection)
    views = {env.resample(waiting, n).observe(waiting)["observation"].tobytes() for n in range(30)}
    assert len(views) > 1


def test_a_game_that_breaks_its_rules_gets_no_further_checks():
    report = check_variant(pinch(Flaw.NEVER_ENDS_A_TURN))
    assert (list(report.faults), report.passed) == (["rules"], [])


def test_a_move_that_never_returns_is_reported_as_a_hang():
    script = (
        "from bunny_envs.conformance import check, runs; from flawed_game import GAME, Flaw\n"
        "runs.PATIENCE = 0.3; check(GAME, flaw=int(Flaw.SPINS))"
    )
    tests = Path(__file__).parents[1] / "support"
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tests, capture_output=True, text=True, timeout=300
    )
    assert "Fault: The game hangs inside one move" in ran.stderr


def after(method, harm):
    """The method, followed by `harm(self, result)`."""

    def harmed(self, *arguments):
        result = method(self, *arguments)
        harm(self, result)
        return result

    return harmed


def forget_a_seats_reward(env, _):
    env._cumulative_rewards["player_2"] = 0.0


def rotate_rewards(_, batch):
    batch.rewards[:] = np.roll(batch.rewards, 1, axis=1)


def skip_an_episode(vec, batch):
    vec.states.restart(batch.done)


def reuse_buffers(vec, batch):
    vec.copy = False


def disturb_the_generator(_, saved):
    saved["_states"] = saved["_states"].take()
    saved["_states"].slots["seed"] += 1


def unmask_waiting_seats(env, view):
    view["action_mask"][:] = env.states.masks()[0]


def say_who_is_asked(table, result):
    for info in result[-1].values():
        info["asked"] = table.states.movers[0]


def drop_an_info(env, _):
    del env.infos["player_1"]


@pytest.mark.parametrize(
    ("owner", "method", "harm", "name"),
    [
        (CardEnv, "_finish", forget_a_seats_reward, "credit"),
        (VecEnv, "step", rotate_rewards, "credit"),
        (VecEnv, "step", skip_an_episode, "drift"),
        (VecEnv, "step", reuse_buffers, "buffers"),
        (CardEnv, "__getstate__", disturb_the_generator, "copies"),
        (CardEnv, "observe", unmask_waiting_seats, "contract"),
        (ParallelCardEnv, "step", say_who_is_asked, "parallel"),
        (CardEnv, "_finish", drop_an_info, "pettingzoo"),
    ],
)
def test_a_flaw_in_an_environment_is_caught(monkeypatch, owner, method, harm, name):
    monkeypatch.setattr(owner, method, after(getattr(owner, method), harm))
    assert list(check_variant(pinch(), games=8, only=[name]).faults) == [name]


@pytest.mark.filterwarnings("ignore:The parallel view leaks with skip_forced=True")
def test_a_parallel_view_that_skips_forced_moves_is_caught(monkeypatch):
    skipping = partial(bunny_envs.make_parallel, skip_forced=True)
    monkeypatch.setattr("bunny_envs.conformance.environments.make_parallel", skipping)
    with pytest.raises(Fault, match="shows who had a choice"):
        check(GAME, games=8, only=["parallel"])


def test_a_refusal_that_changes_the_game_is_caught(monkeypatch):
    refuse = States.refuse

    def corrupting(states, row, action):
        states.records["rng"]["counter"] += np.uint64(1)
        refuse(states, row, action)

    monkeypatch.setattr(States, "refuse", corrupting)
    with pytest.raises(Fault, match="A refused action changed the game"):
        check(GAME, only=["illegal"])


def test_a_soak_names_what_it_never_reached():
    result = soak(pinch(), 200)
    assert result.games == 200
    assert result.unreached == {
        "actions": ["never_legal"],
        "events": ["PASS"],
        "cards in public events": ["Cup", "Coin", "Club"],
    }


def test_a_soak_fault_comes_back_from_its_seed_alone():
    variant = pinch(Flaw.REDRAWS_A_WRONG_CARD)
    with pytest.raises(Fault) as first:
        soak(variant, 200, seed=1000)
    with pytest.raises(Fault) as again:
        soak(variant, 1, seed=first.value.seed)
    assert first.value.seed > 1000
    assert str(again.value) == str(first.value)


def test_a_playtest_agrees_with_kuhn_poker_worked_by_hand():
    # Between heuristics a third turn comes only when seat 1 holds the king: one deal in three.
    result = playtest(make_variant("examples.kuhn_poker:GAME"), 4000)
    assert result.turns == result.decisions == pytest.approx(7 / 3, abs=0.03)
    assert (result.legal_actions, result.stall_rate) == (2, 0)
    assert result.seat_shares == pytest.approx((0.5, 0.5), abs=result.margin)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"only": ["leak"]}, "Did you mean 'leaks'"), ({"games": 0}, "games"), ({"seed": -1}, "seed")],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        check(GAME, **arguments)


@pytest.mark.parametrize("play", [soak, playtest])
def test_no_games_at_all_are_refused(play):
    with pytest.raises(InputError, match="games must be a whole number from 1"):
        play(pinch(), 0)
