"""The names that the API reference shows, and the command's flags.

As a script, it records them in `tests/public_api.txt`. Run it when one of them changes.
"""

import inspect
import pkgutil
import re

import typer
import yaml
from checkout import ROOT

from bunny_envs import cli

RECORD = ROOT / "tests" / "public_api.txt"
_DIRECTIVE = re.compile(r"^::: (\S+)\n((?:    .*\n)*)", re.MULTILINE)


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith(("bunny_envs", "bunny_training"))


def _members(value, inherited):
    if inspect.ismodule(value):
        own = (name for name, each in vars(value).items() if inspect.getmodule(each) is value)
        return getattr(value, "__all__", None) or list(own)
    if not (inspect.isclass(value) and is_ours(value)):
        return []
    classes = filter(is_ours, value.__mro__ if inherited is True else [value])
    names = {x for each in classes for x in [*vars(each), *inspect.get_annotations(each)]}
    if isinstance(inherited, list):
        names |= {name for name in inherited if hasattr(value, name)}
    return sorted(name for name in names if not name.startswith("model_"))


def _walk(name, value, options):
    yield name, value
    left_out = [each.removeprefix("!") for each in options.get("filters", ["!^_"])]
    for member in _members(value, options.get("inherited_members")):
        if not any(re.search(pattern, member) for pattern in left_out):
            yield from _walk(f"{name}.{member}", getattr(value, member, None), options)


def documented():
    """Each module, class, function and attribute of the reference, by its dotted name."""
    found = {}
    for page in sorted((ROOT / "docs" / "reference").glob("*.md")):
        for name, settings in _DIRECTIVE.findall(page.read_text("utf-8")):
            options = (yaml.safe_load(settings) or {}).get("options", {})
            found.update(_walk(name, pkgutil.resolve_name(name), options))
    return found


def parameters(value):
    """Those of one of our functions, or of a constructor that we wrote. Otherwise none."""
    function = inspect.unwrap(value.__init__ if inspect.isclass(value) else value)
    if not (inspect.isroutine(function) and is_ours(function)):
        return []
    return [p for p in inspect.signature(function).parameters.values() if p.name != "self"]


def _spelt(parameter):
    """`a` may be given by position, and `:a` only by name. An optional one ends in `=`."""
    mark = {parameter.KEYWORD_ONLY: ":", parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}
    name = "" if parameter.kind.name.startswith("VAR") else parameter.name
    return mark.get(parameter.kind, "") + name + "=" * (parameter.default is not parameter.empty)


def spelling(value):
    return [_spelt(parameter) for parameter in parameters(value)]


def interface():
    """For each name its arguments, and for each subcommand its flags."""
    found = {name: spelling(value) for name, value in documented().items()}
    for name, command in typer.main.get_command(cli._app([])).commands.items():
        flags = (flag for each in command.params for flag in each.opts + each.secondary_opts)
        found[f"bunny-{name}"] = [f":{flag}=" for flag in flags if flag.startswith("-")]
    return found


if __name__ == "__main__":
    lines = (" ".join([name, *words]) + "\n" for name, words in sorted(interface().items()))
    RECORD.write_text("".join(lines), encoding="utf-8", newline="\n")
