"""Runs the notebook's cells in order, on a tiny budget."""

import ast
import io
import json
import re
import shlex

import stand_ins
from checkout import ROOT
from PIL import Image

NOTEBOOK = ROOT / "examples" / "quickstart.ipynb"
SHRUNK = {
    "steps=20_000_000": "steps=2048, num_envs=64, evaluation_deals=2, processes=1",
    "search=False": "search=False, fraction=0.002",
}


def cells(kind):
    found = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in found if cell["cell_type"] == kind]


def test_it_installs_trains_scores_and_ends_with_a_picture(tmp_path, monkeypatch, capsys):
    install, *rest = cells("code")
    magic, *words = shlex.split(install)
    assert (magic, stand_ins.pip(words)) == ("%pip", 0)
    assert (NOTEBOOK.parent / words[-1].partition("[")[0]).resolve() == ROOT

    code = "\n".join(rest)
    for real, tiny in SHRUNK.items():
        assert real in code
        code = code.replace(real, tiny)
    (tmp_path / "examples").mkdir()
    monkeypatch.chdir(tmp_path / "examples")
    exec(code, names := {})

    assert (tmp_path / "runs" / "notebook" / "policy.safetensors").is_file()
    assert f"scores {names['card'].score:.1f}" in capsys.readouterr().out
    shown = eval(ast.unparse(ast.parse(code).body[-1]), names)  # as Jupyter shows a last line
    assert Image.open(io.BytesIO(shown._repr_png_())).size == (1280, 800)


def test_its_links_lead_to_files():
    links = re.findall(r"\]\((.*?)\)", "\n".join(cells("markdown")))
    assert links
    assert [link for link in links if not (NOTEBOOK.parent / link).is_file()] == []
