"""Every game says which card each action names, and what each axis of its fields runs over."""

import copy
import dataclasses

import numpy as np
import pytest
import torch

from bunny_envs import InputError, States, make_agent
from bunny_envs.conformance import facts
from bunny_envs.conformance.faults import Fault
from bunny_envs.conformance.sample import Sample
from bunny_envs.engine import CardAction
from bunny_envs.games import VERSIONS, make_variant
from examples import kuhn_poker

each_game = pytest.mark.parametrize("game", VERSIONS)


def positions(variant, count=48):
    """Games from the deal to about their 200th decision."""
    states, player = States(variant, count), make_agent("heuristic", variant, 0)
    states.start(0, episodes=states.all_rows)
    for step in range(4 * count):
        rows = states.all_rows[step // 4 :]
        states.play(player.choose(states, rows), rows)
        states.restart(states.over)
    return states


def kuhn_with(**changes):
    def make_spec(options):
        return dataclasses.replace(kuhn_poker.GAME.make_spec(options), **changes)

    return make_variant(dataclasses.replace(kuhn_poker.GAME, make_spec=make_spec))


@each_game
def test_an_action_has_the_card_that_is_in_its_name(game):
    variant = make_variant(game)
    cards = [card.name for card in variant.game_spec.cards]
    for name, kind in zip(variant.action_names, variant.action_cards, strict=True):
        spelled = f"{name.replace('pay ', 'pay Defense ')} "
        named = [card for card in cards if f" {card} " in spelled]
        assert kind == (cards.index(max(named, key=len)) if named else -1), name
    assert (variant.action_cards >= 0).any()


@each_game
def test_a_field_whose_axis_runs_over_cards_counts_those_very_cards(game):
    """A wrong `first_card` would count cards that the viewer's scene does not show."""
    states = positions(variant := make_variant(game))
    counts, cards = variant.view.counts(states.observe()), variant.game_spec.cards
    shown = [repr(states.scene(int(seat), row)) for row, seat in enumerate(states.movers)]
    remembered = {"known", "known_in_deck", "buried", "to_beat", "affords"}
    for field in variant.view.fields:
        for axis, first in enumerate(field.first_cards, 1):
            if first is not None and not field.told and field.name not in remembered:
                for place in np.argwhere(counts[field.name]):
                    name = cards[first + place[axis]].name
                    assert repr(name) in shown[place[0]], field.name


@each_game
def test_no_axis_that_the_card_table_sizes_is_left_undeclared(game):
    variant = make_variant(game)
    places = {"taken", "spots", "bunnies", "hungry"}  # of the table, where any card may lie
    for field in (*variant.view.fields, *variant.secrets.fields):
        axes = zip(field.axes, field.shape, field.first_cards, field.first_seats, strict=True)
        for axis, length, first_card, first_seat in axes:
            if first_seat is not None:
                assert first_seat + length == variant.players
            elif axis in variant.game_spec.sizes.keys() - places:
                assert first_card is not None, axis
                assert first_card + length <= len(variant.game_spec.cards)


def test_an_array_and_a_tensor_give_the_same_whole_numbers():
    states = positions(variant := make_variant("dumb_bunny"))
    seen, hidden = variant.view.counts(states.observe()), variant.secrets.counts(states.expose())
    assert np.array_equal(seen["hand"].sum(axis=1), seen["hand_sizes"][:, 0])
    assert np.array_equal(hidden["hands"].sum(axis=2), seen["hand_sizes"][:, 1:])
    tensors = variant.view.counts(torch.from_numpy(states.observe()))
    assert all(np.array_equal(tensors[name].numpy(), seen[name]) for name in seen)
    with pytest.raises(InputError, match="Expected vectors of"):
        variant.view.counts(np.zeros((2, 5)))


def test_a_card_action_is_its_name_and_must_name_a_card_of_the_game():
    action = copy.deepcopy(CardAction("show", 2))
    variant = kuhn_with(actions={0: "pass", 1: action})
    assert (variant.action_names, variant.action_cards.tolist()) == (("pass", "show"), [-1, 2])
    with pytest.raises(InputError, match="CardAction"):
        kuhn_with(actions={0: "pass", 1: CardAction("show", 3)})


def test_the_checks_notice_a_missing_or_wrong_declaration():
    name = f"show {kuhn_poker.wording.FACES[0].name}"
    facts.facts(sample := Sample(kuhn_with(actions={0: "pass", 1: name}), 4, 0))
    assert name in sample.notes[facts.UNDECLARED]
    with pytest.raises(Fault, match="runs past the 2 cards"):
        facts.facts(Sample(kuhn_with(cards=kuhn_poker.wording.FACES[:2], copies=[1, 1]), 4, 0))
