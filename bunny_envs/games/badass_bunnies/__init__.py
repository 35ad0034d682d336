"""Badass Bunnies: a push-your-luck deck-builder for 2 to 4 players."""

from typing import Any

from bunny_envs.engine import Game, GameSpec
from bunny_envs.engine.game import parts_in
from bunny_envs.engine.play import top_score_payoff
from bunny_envs.games.badass_bunnies import heuristic, rules, view, wording
from bunny_envs.games.badass_bunnies.narrator import BadassNarrator
from bunny_envs.games.badass_bunnies.state import MAX_PLAYERS, Options, Setup, copies_in_use

TURNS_PER_PLAYER = 100


def make_spec(options: Options) -> GameSpec:
    copies = copies_in_use(options.num_players)
    setup = Setup.new()
    for card, count in enumerate(copies):
        setup.copies[card] = count
    setup.target = options.target
    setup.bust_scores_zero = options.bust_scores_zero
    return GameSpec(
        setup,
        max_turns=TURNS_PER_PLAYER * options.num_players,
        actions=wording.action_names(options.num_players),
        cards=wording.CARDS,
        copies=copies,
    )


def stats(states: Any, spec: GameSpec) -> dict[str, Any]:
    seats = states.seats
    return {
        "score": seats.score,  # the bunnies of its latest turn
        "cards": seats.deck.count,
        "sleeping_foxes": seats.sleeping_foxes,
    }


GAME = Game(
    name="badass_bunnies",
    title="Badass Bunnies",
    summary=wording.SUMMARY,
    players=range(2, MAX_PLAYERS + 1),
    benchmark_players=(2, 4),
    options=Options,
    make_spec=make_spec,
    payoff=top_score_payoff,
    payoffs_are_wins=True,
    stats=stats,
    events=wording.EVENTS,
    scene=wording.scene,
    narrator=BadassNarrator(),
    **parts_in(rules, view, heuristic),
)
