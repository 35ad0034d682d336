"""Pages and reports from Jinja templates, which escape every value."""

from pathlib import Path
from typing import Any


def render_template(path: Path, **values: Any) -> str:
    """Fill a template. It may include the files beside it."""
    import jinja2  # slow to load, and most commands make no page

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(path.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(path.name).render(values)
