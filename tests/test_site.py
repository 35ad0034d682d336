"""The docs as a site: its API reference, and the checks on its links."""

import importlib
import inspect
import re
import shutil
import subprocess
import sys

import pytest
from checkout import ROOT
from mkdocstrings import Inventory
from playwright.sync_api import sync_playwright

EXPORTING = ["", ".agents", ".arena", ".conformance", ".engine", ".play", ".replays"]
EXPORTING += [".bridges.jax", ".bridges.minari", ".bridges.openspiel", ".bridges.textarena"]
PACKAGES = [*(f"bunny_envs{name}" for name in EXPORTING), "bunny_training"]
PARTS = [f"bunny_envs.engine.{name}" for name in ("piles", "ledger", "windows", "tables")]


def build(project, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", site]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    built = build(ROOT, folder)
    assert built.returncode == 0, built.stderr
    return folder


def public_names(module):
    if module.__name__ in PACKAGES:
        return module.__all__
    members = vars(module).items()
    own = (name for name, each in members if callable(each) and inspect.getmodule(each) is module)
    return [name for name in own if not name.startswith("_")]


def test_every_public_name_is_in_the_reference(site):
    with open(site / "objects.inv", "rb") as file:
        documented = Inventory.parse_sphinx(file)
    wanted = set()
    for name in PACKAGES + PARTS:
        wanted |= {f"{name}.{each}" for each in public_names(importlib.import_module(name))}
    assert {"bunny_envs.States", "bunny_envs.engine.piles.shuffle"} <= wanted
    assert sorted(wanted - set(documented)) == []


def test_the_pages_load_nothing_from_other_hosts(site):
    loaded = re.compile(r'<(?:script|link|img)\b[^>]*\b(?:src|href)="([^"]*)"')
    addresses = {
        a for page in site.rglob("*.html") for a in loaded.findall(page.read_text("utf-8"))
    }
    assert addresses
    assert [address for address in addresses if "//" in address] == []


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_search_works_from_the_disk_and_finds_the_reference_first(site):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_context(offline=True).new_page()
        page.goto((site / "index.html").as_uri())
        page.get_by_role("textbox", name="Search").press_sequentially("make_vec")
        found = page.locator(".md-search-result__link")
        assert "/reference/environments.html" in found.first.get_attribute("href")
        assert not page.locator(".md-search-result__link[href*='/repository/']").count()


def build_small(folder, readme="", guide=""):
    """The project's own settings and hooks, on a README and one page."""
    (folder / "docs").mkdir()
    shutil.copy(ROOT / "docs" / "hooks.py", folder / "docs")
    settings = (ROOT / "mkdocs.yml").read_text("utf-8").partition("\nplugins:")[0]
    (folder / "mkdocs.yml").write_text(f"{settings}\nplugins: []\nnav: [index.md, guide.md]\n")
    (folder / "README.md").write_text(f"# Home\n\n{readme}\n")
    (folder / "docs" / "guide.md").write_text(f"# Guide\n\n{guide}\n")
    (folder / "notes.txt").write_text("<b>as typed</b>")
    return build(folder, folder / "site")


def test_links_that_work_on_a_git_host_work_on_the_site(tmp_path):
    guide = "[home](../README.md#home) [notes](../notes.txt) `call[0](nothing)`"
    built = build_small(tmp_path, "[guide](docs/guide.md#guide)", guide)
    assert built.returncode == 0, built.stderr
    site = tmp_path / "site"
    assert '<a href="guide.html#guide">guide</a>' in (site / "index.html").read_text("utf-8")
    page = (site / "guide.html").read_text("utf-8")
    assert '<a href="index.html#home">home</a>' in page
    notes = site / re.search(r'<a href="([^"]*)">notes</a>', page)[1]
    assert "&lt;b&gt;as typed&lt;/b&gt;" in notes.read_text("utf-8")


def test_each_kind_of_broken_link_fails_the_build(tmp_path):
    readme = "[a](docs/no-page.md) [b](docs/guide.md#no-anchor)"
    guide = "[c](../no-file.py) ![d](../no-picture.png) [e](#no-heading)"
    built = build_small(tmp_path, readme, guide)
    assert built.returncode == 1
    warnings = "\n".join(line for line in built.stderr.splitlines() if "WARNING" in line)
    for missing in ("no-page", "no-anchor", "no-file", "no-picture", "no-heading"):
        assert missing in warnings
