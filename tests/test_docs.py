"""Runs every `python` and `bash` block of README.md and docs/.

Each page runs top to bottom in a process of its own, in a temporary copy of the checkout. Its
Python blocks share one namespace. A block of any language whose first line is `# NAME.EXT` is
first saved under that name. Output belongs in `text` blocks, which are not run.

Commands that would be slow, interactive or reach outside go through `stand_ins.py`, which says what
it does to each: budgets shrink, servers are opened and stopped, `make` only plans, and `pip` lines
are checked here and really run by `make test-install`. Standard input holds a move and `quit`.

For the rest, a comment just above a block, which readers do not see, says how to run it:

    <!-- test: replace 3_000_000 with 2048 -->
    <!-- test: integrations -->                   (runs under `make test-integrations` only)
"""

import subprocess
import sys

import pytest
from checkout import ROOT, copy_checkout
from pages import PAGES, blocks
from stand_ins import environment

SHOWN_ONLY = {"text", "toml", "csv", "json", "bibtex", "mermaid"}
# Their blocks start many processes, and other tests cover the commands that they show.
SLOW = {"training", "own-algorithm", "playing", "evaluating", "libraries", "gpu", "performance"}
SLOW |= {"checking", "datasets", "score", "bridges", "adding-a-game", "agents"}
each_page = pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem in SLOW)) for page in PAGES],
    ids=lambda page: str(page.relative_to(ROOT)),
)


def run_page(page, folder):
    copy_checkout(folder)
    command = [sys.executable, ROOT / "tests" / "support" / "pages.py", page]
    return subprocess.run(command, cwd=folder, env=environment(folder), timeout=1200).returncode


@each_page
def test_every_block_runs(page, tmp_path):
    languages = {block.language for block in blocks(page)}
    assert languages <= {"python", "bash", *SHOWN_ONLY}, "Code would go untested"
    if languages - SHOWN_ONLY:
        assert run_page(page, tmp_path) == 0


@pytest.mark.parametrize(
    "block",
    [
        "python\nassert 1 == 2",
        "bash\nfalse | cat\ntrue",
        "bash\nmake no-such-target",
        "bash\npip install '.[no-such-extra]'",
        "bash\npip install bunny-envs",
        "bash\nbunny play --web --no-such-flag",
    ],
)
def test_a_broken_block_fails_its_page(block, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{block}\n```\n")
    assert run_page(page, tmp_path / "folder") == 1


def test_the_tutorial_shows_the_example_games_own_code():
    page = ROOT / "docs/adding-a-game.md"
    first, *rest = [block for block in blocks(page) if "@kernel" in block.code]
    assert (ROOT / "examples/high_card.py").read_text().endswith(first.code.partition("\n")[2])
    partners = page.read_text().partition("\n## Partners and points")[0].count("\n")
    shown = [block.code for block in rest if block.line > partners]
    for code, example in zip(shown, ["whist"] + ["pickpocket"] * 3, strict=True):
        source = (ROOT / f"examples/{example}.py").read_text()
        assert all(part in source for part in code.split("\n\n\n"))
