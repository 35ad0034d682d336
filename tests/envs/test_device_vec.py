"""The batch on a device: what it promises beyond playing as the CPU does."""

import copy
import dataclasses
import math
import pickle

import numpy as np
import pytest
import torch
from device_helpers import assert_same, on_host

from bunny_envs import (
    DeviceError,
    IllegalActionError,
    InputError,
    KernelError,
    ResetNeededError,
    make_agent,
    make_vec,
)
from bunny_envs.agents.baselines import RandomAgent
from bunny_envs.engine import kernel
from bunny_envs.games import make_variant
from bunny_envs.runtime.device import kernels, views
from examples import high_card

SHORT = make_variant("dumb_bunny", num_players=3, max_turns=6)


def pair(games=5, game=SHORT, device="cuda", **settings):
    here, there = (
        make_vec(game, games, **settings),
        make_vec(game, games, device=device, **settings),
    )
    assert_same(there.reset(7), here.reset(7))
    return here, there


def play_both(here, there, steps=30):
    ended, agent = 0, make_agent("random", here, 0)
    for _ in range(steps):
        batch = here.step(actions := agent.act_batch(here))
        assert_same(there.step(actions), batch)
        ended += batch.done.sum()
    assert ended


@pytest.mark.parametrize("encoder", ["flat", "dict", "history"])
@pytest.mark.parametrize("reuse", [False, True])
def test_final_observations_and_later_resets_match(gpu, encoder, reuse):
    here, there = pair(encoder=encoder, final_observations=True, copy=not reuse)
    play_both(here, there)
    assert_same(there.reset(), here.reset())
    assert there.seeds == here.seeds


def test_the_cpu_is_a_device_too():
    play_both(*pair(device="cpu", encoder="history", final_observations=True))


def test_a_batch_wider_than_a_block_of_threads_matches(gpu):
    play_both(*pair(300, high_card.GAME), steps=4)


def test_restarts_draw_from_given_positions(gpu):
    here, there = pair(encoder="history")
    play_both(here, there)
    positions = here.states.take([1, 3])
    assert_same(there.reset(2, positions), here.reset(2, positions))
    play_both(here, copy.deepcopy(there))


def test_a_copy_plays_on_by_itself(gpu):
    here, there = pair()
    before = there.states.take().records.tobytes()
    play_both(here, pickle.loads(pickle.dumps(there)))
    assert there.states.take().records.tobytes() == before


@pytest.mark.parametrize("reuse", [False, True])
def test_only_a_batch_without_copies_is_overwritten(gpu, reuse):
    _, there = pair(copy=not reuse)
    agent = make_agent("random", there, 0)
    first, second = (there.step(agent.act_batch(there)) for _ in range(2))
    assert torch.equal(first.observation, second.observation) == reuse


def test_nothing_on_the_device_points_at_the_hosts_memory(gpu):
    variant = make_variant("examples.high_card:GAME")
    here, there = make_vec(high_card.GAME, 5), make_vec(variant, 5, device="cuda")
    here.reset(0), there.reset(0)
    variant.game_spec.setup.deck_size, variant.program.actions = 2, 0
    play_both(here, there)


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
def test_an_illegal_action_is_flagged_and_harms_no_game(gpu, on_illegal):
    here, there = pair(on_illegal=on_illegal)
    masks, before = here.states.masks(), here.states.take()
    actions = masks.argmax(1)
    actions[:3] = -1, 2**40, masks[2].argmin()
    batch = there.step(torch.tensor(actions, device="cuda"))
    assert there.illegal.tolist() == [True, True, True, False, False]
    assert batch.done.tolist() == [False, False, on_illegal == "forfeit", False, False]
    still = 2 if on_illegal == "forfeit" else 3
    assert there.states.take().records[:still].tobytes() == before.records[:still].tobytes()
    assert not batch.rewards[:still].any()

    actions[:still] = masks[:still].argmax(1)
    wanted = here.step(actions)
    assert_same(tuple(x[still:] for x in batch[:6]), tuple(x[still:] for x in wanted[:6]))
    there.step(batch.action_mask.argmax(1))
    assert not there.illegal.any()


@pytest.mark.parametrize(
    "actions", [torch.zeros(5), torch.zeros(4).long(), torch.zeros(5).bool(), "a"]
)
def test_actions_of_a_wrong_shape_or_type_are_refused(gpu, actions):
    with pytest.raises(IllegalActionError, match="Expected 5 whole-number actions"):
        pair()[1].step(actions)


def test_misuse_is_refused_before_it_reaches_the_device(gpu):
    there = make_vec(SHORT, 5, device="cuda")
    with pytest.raises(ResetNeededError):
        there.step([0] * 5)
    there.reset(0)
    with pytest.raises(InputError, match="Rows must be"):
        make_agent("random", there).act_batch(there, torch.tensor([5], device="cuda"))
    with pytest.raises(InputError, match="another table"):
        make_agent("random", make_variant(high_card.GAME)).act_batch(there)


@pytest.mark.parametrize("device", ["gpu", "meta", "cuda:99", 1.5])
def test_a_device_that_cannot_hold_games_is_refused(device):
    with pytest.raises(InputError, match="Cannot use the device"):
        make_vec(SHORT, 5, device=device)


@pytest.mark.parametrize("name", ["random", "heuristic", "pretrained"])
def test_a_step_and_our_agents_never_wait_for_the_device(gpu, name):
    _, there = pair(game="dumb_bunny", encoder="history", final_observations=True)
    agent = make_agent(name, there, 0)
    there.step(agent.act_batch(there))
    with gpu.never_waiting():
        for _ in range(3):
            there.step(agent.act_batch(there))
    assert not there.illegal.any()


@pytest.mark.parametrize("name", ["random", "pretrained", "ismcts:3"])
def test_an_agent_chooses_as_it_does_on_the_cpu(gpu, name):
    here, there = pair(8, "dumb_bunny")
    ours, theirs = make_agent(name, here, 1), make_agent(name, there, 1)
    for rows in [None] * 10 + [[6, 2], []]:
        assert_same(theirs.act_batch(there, rows), ours.act_batch(here, rows))
        play = here.states.masks().argmax(1)
        here.step(play), there.step(play)


def test_the_heuristic_chooses_as_on_the_cpu_given_the_same_draws(gpu):
    here, there = pair(1, "dumb_bunny")
    ours, theirs = make_agent("heuristic", here, 1), make_agent("heuristic", there, 1)
    for _ in range(40):
        assert_same(theirs.act_batch(there), actions := ours.act_batch(here))
        here.step(actions), there.step(actions)


class Lowest(RandomAgent):
    encoder = "history:2"

    def choose(self, states, rows):
        assert self.observe(states, rows).shape[1] > states.variant.observation_size
        return states.masks(rows).argmax(1)


def test_a_subclass_that_chooses_for_itself_is_asked_about_a_copy(gpu):
    _, there = pair()
    agent = make_agent(Lowest(SHORT), there)
    assert not agent.acts_on_device
    batch = there.step(agent.act_batch(there))
    assert torch.equal(agent.act_batch(there), batch.action_mask.argmax(1))


@kernel
def curved_payoff(state, setup, seat: int) -> float:
    return math.tanh(state.cards[seat]) + float(state.cards[0]) % 0.3


def test_arithmetic_that_a_gpu_does_differently_is_refused_by_name():
    variant = make_variant(dataclasses.replace(high_card.GAME, payoff=curved_payoff))
    with pytest.raises(KernelError, match="tanh, % or // on floats"):
        kernels.play_games.code(variant)


@kernel
def fragile_observe(state, setup, viewer: int, view) -> None:
    if state.cards[0] == 99:
        raise ValueError("no such card")


def test_an_error_in_the_rules_is_reported_at_the_next_wait(gpu):
    here, there = pair(game=dataclasses.replace(high_card.GAME, observe=fragile_observe))
    here.states.records["cards"][3] = 99
    there.states.load(here.states)
    assert on_host(there.step([high_card.STAY] * 5).seat).tolist() == [1] * 5
    with pytest.raises(DeviceError, match="raised an error on cuda:0"):
        there.states.take()
    assert not np.any(on_host(there.reset(0).seat))


def test_a_game_whose_code_is_edited_gets_new_code():
    edited = dataclasses.replace(high_card.GAME, observe=fragile_observe)
    filler = views.view_filler(edited.view, "observe")
    codes = {filler.code(make_variant(game)) for game in (high_card.GAME, edited)}
    assert len(codes) == 2


def test_games_of_another_table_or_number_are_not_loaded(gpu):
    here, there = pair()
    for other in (here.states.take([0]), make_vec(high_card.GAME, 5).states):
        with pytest.raises(InputError, match="Expected 5 games of dumb_bunny"):
            there.states.load(other)
