"""A stored arena goes on under a later release, with the weights that it began with."""

import json
import shutil

import pytest
from arena_helpers import first_set_only, listed, outputs
from checkout import ROOT

from bunny_envs.arena import html_report, run_arena
from bunny_envs.games import make_variant

FIRST = ROOT / "tests" / "samples" / "arena-v1-pretrained"
VARIANT = make_variant("dumb_bunny", num_players=4, max_turns=100)
AGENTS = ["pretrained", "heuristic", "random"]


def within(old, new):
    """Whether `new` has every field of `old`, with the same value."""
    if isinstance(old, dict):
        return all(within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return new == (pytest.approx(old, abs=1e-3) if isinstance(old, float) else old)


def test_an_arena_without_tables_has_the_first_releases_games_and_figures(tmp_path):
    with first_set_only():
        run_arena(VARIANT, AGENTS, deals=1, out=tmp_path)
    (old, old_games), (new, new_games) = outputs(FIRST), outputs(tmp_path)
    del old["format"], old["versions"]
    listed(old["matches"])
    assert within(old, new)
    for before, now in zip(old_games.splitlines(), new_games.splitlines(), strict=True):
        assert now.startswith(before.rpartition(",")[0])  # up to the package's version


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_later_release_extends_a_run_with_its_old_policies(format_version, tmp_path, monkeypatch):
    out = tmp_path / "stored"
    with first_set_only():
        if format_version == 1:
            shutil.copytree(FIRST, out)
        else:
            run_arena(VARIANT, AGENTS, deals=1, out=out)
        run_arena(VARIANT, AGENTS, deals=2, out=tmp_path / "today")

    monkeypatch.setattr("bunny_envs.arena.run.__version__", "9.0")
    blocks = {file: file.read_bytes() for file in out.glob("blocks/*")}
    run_arena(VARIANT, AGENTS, deals=1, out=out)
    assert blocks == {file: file.read_bytes() for file in out.glob("blocks/*")}
    results = run_arena(VARIANT, AGENTS, deals=2, out=out)
    assert outputs(out) == outputs(tmp_path / "today")
    assert "pretrained is pretrained-1" in html_report(results)

    fresh = json.loads(run_arena(VARIANT, AGENTS, deals=1).to_json())
    assert [agent["pretrained"] for agent in fresh["agents"]] == ["pretrained-4", "", ""]
