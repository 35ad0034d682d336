"""The policies that a run keeps along the way."""

from training_helpers import KUHN, UPDATE, ctrl_c_after, tiny, weights

from bunny_envs.agents import Policy
from bunny_envs.games import make_variant


def kept(folder):
    return {file.stem: file.read_bytes() for file in sorted(folder.glob("milestone-*"))}


def test_they_are_the_policies_at_even_shares_of_the_budget(tmp_path):
    seen = {}

    def watch(update):
        seen[update.figures["steps"]] = update.policy.layers[0].weight

    run = tiny(tmp_path / "kept", milestones=2, callbacks=[watch])
    assert list(kept(run.folder)) == ["milestone-33", "milestone-66"]
    for name, steps in zip(kept(run.folder), (2 * UPDATE, 4 * UPDATE), strict=True):
        policy = Policy.load(run.folder / f"{name}.safetensors", make_variant(KUHN))
        assert policy.training["steps"] == steps
        assert (policy.layers[0].weight == seen[steps]).all()
    plain = tiny(tmp_path / "plain")
    assert not kept(plain.folder)
    assert (plain.policy.layers[0].weight == run.policy.layers[0].weight).all()


def test_an_update_that_passes_several_keeps_one_and_the_last_keeps_none(tmp_path):
    assert list(kept(tiny(tmp_path, milestones=9, steps=2 * UPDATE).folder)) == ["milestone-50"]


def test_a_resumed_run_has_the_same_ones_and_none_of_lost_training(tmp_path):
    whole, cut = tiny(tmp_path / "whole", milestones=2).folder, tmp_path / "cut"
    with ctrl_c_after(3):
        tiny(cut, milestones=2)
    (cut / "milestone-90.safetensors").write_bytes(weights(cut))
    assert kept(tiny(cut, milestones=2, resume=True).folder) == kept(whole)
