"""MkDocs hooks that let the same Markdown work on a git host and on the site.

The pages link to each other, and to any file of the repository, by relative paths. The site makes
the README its home page, and gets a copy of each linked file that lies outside `docs/`. Its
search also works when the pages are opened from the disk.
"""

import json
import logging
import os
from pathlib import Path

from markdown_it import MarkdownIt
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

log = logging.getLogger("mkdocs.hooks")

PICTURES = {".gif", ".png", ".svg"}
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n"

# A page on the disk may not start a worker from a file, but it may start one from a text.
WORKER_FROM_TEXT = """if (location.protocol === "file:") {
  const script = URL.createObjectURL(new Blob([%s]));
  window.Worker = class extends Worker { constructor() { super(script); } };
}
"""


def on_files(files: Files, config: MkDocsConfig) -> Files:
    docs = Path(config.docs_dir).resolve()
    pages = {docs / page.src_uri: page for page in files.documentation_pages()}
    readme = docs.parent / "README.md"
    pages[readme] = File.generated(config, "index.md", content=readme.read_text("utf-8"))
    files.append(pages[readme])

    for source, page in pages.items():
        text = page.content_string
        for link in _relative_links(text):
            target = (source.parent / link).resolve()
            if not (target.exists() and target.is_relative_to(docs.parent)):
                log.warning("%s links to %s, which is not in the repository.", source, link)
                continue
            if target in pages:
                place = pages[target].src_uri
            elif target.is_relative_to(docs) and target.is_file() and target.suffix != ".py":
                place = target.relative_to(docs).as_posix()
            else:
                place = _add_copy(target, docs.parent, files, config)
            moved = Path(os.path.relpath(place, Path(page.src_uri).parent)).as_posix()
            for end in ")#":
                text = text.replace(f"]({link}{end}", f"]({moved}{end}")
        page.content_string = text
    return files


def on_post_build(config: MkDocsConfig) -> None:
    scripts = Path(config.site_dir) / "assets" / "javascripts"
    (worker,) = scripts.glob("workers/search.*.js")
    shim = WORKER_FROM_TEXT % json.dumps(worker.read_text("utf-8"))
    (scripts / "iframe-worker.js").write_text(shim, "utf-8")


def _relative_links(text: str) -> set[str]:
    """The paths that a page's links and pictures lead to, without their anchors."""
    tokens = (token for block in MarkdownIt().parse(text) for token in block.children or ())
    links = (str(token.attrGet("href") or token.attrGet("src") or "") for token in tokens)
    return {link.partition("#")[0] for link in links if ":" not in link} - {""}


def _add_copy(target: Path, root: Path, files: Files, config: MkDocsConfig) -> str:
    """Put a picture, or a page that shows a file or lists a folder, on the site. Say where."""
    name = target.relative_to(root).as_posix()
    content: str | bytes
    if target.suffix in PICTURES:
        place, content = f"repository/{name}", target.read_bytes()
    else:
        place, content = f"repository/{name}.md", f"{UNSEARCHED}# `{name}`\n\n{_listing(target)}"
    if place not in files.src_uris:
        unlisted = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, place, content=content, inclusion=unlisted))
    return place


def _listing(target: Path) -> str:
    if target.suffix == ".ipynb":
        cells = json.loads(target.read_text("utf-8"))["cells"]
        code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        return "".join(f"````python\n{each}\n````\n\n" for each in code)
    if target.is_file():
        return f"````{target.suffix[1:]}\n{target.read_text('utf-8')}\n````\n"
    names = sorted(path.name for path in target.iterdir() if path.name != "__pycache__")
    return "This folder of the repository holds:\n\n" + "".join(f"- `{name}`\n" for name in names)
