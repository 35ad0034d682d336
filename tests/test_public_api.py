"""The documented names keep working, and the reference explains their arguments."""

import dataclasses
import inspect
import re

import pytest
from public_api import RECORD, documented, interface, is_ours, parameters, spelling

DOCUMENTED = documented()
IN_A_SENTENCE = 4  # a function with more arguments than this lists them under `Args:`


def still_fits(old, new):
    """Whether every call that fitted the old arguments fits the new ones."""
    before, now = ({word.rstrip("="): word.endswith("=") for word in x} for x in (old, new))
    by_position, placed = ([name for name in x if name[0] not in ":*"] for x in (before, now))
    kept = all(name in now and now[name] >= optional for name, optional in before.items())
    added = all(now[name] or name[0] == "*" for name in now.keys() - before.keys())
    return kept and added and placed[: len(by_position)] == by_position


def test_every_recorded_name_and_flag_takes_the_same_arguments():
    today = interface()
    recorded = map(str.split, RECORD.read_text("utf-8").splitlines())
    broken = [
        name for name, *old in recorded if name not in today or not still_fits(old, today[name])
    ]
    assert not broken, (
        "If that is meant, give the upgrade step in CHANGELOG.md, and then run: "
        "python tests/support/public_api.py"
    )


@pytest.mark.parametrize(
    ("changed", "fits"),
    [
        (lambda a, b=2, more=0, *, c=3, **rest: None, True),
        (lambda a, *, c=3: None, False),
        (lambda a, new=0, b=2, *, c=3: None, False),
        (lambda a, b=2, *, c: None, False),
        (lambda a, b=2, *, c=3, new: None, False),
    ],
)
def test_a_breaking_change_is_noticed(changed, fits):
    changed.__module__ = "bunny_envs"
    assert still_fits(["a", "b=", ":c="], spelling(changed)) == fits


def explanation(name):
    """A name's docstring, with those of the methods that it overrides and of any "as for `x`"."""
    owner, _, member = name.rpartition(".")
    value, bases = DOCUMENTED[name], getattr(DOCUMENTED.get(owner), "__mro__", ())
    parts = [value, *(getattr(base, member) for base in bases if member in vars(base))]
    parts += [value.__init__] if inspect.isclass(value) else []
    text = "\n".join(inspect.getdoc(part) or "" for part in parts)
    for other in set(re.findall(r"[Aa]s\s+(?:for|in)\s+`(\w+)`", text)) - {member}:
        text += "".join(
            f"\n{inspect.getdoc(v)}" for k, v in DOCUMENTED.items() if k.endswith(f".{other}")
        )
    return text


def unexplained(name):
    """The arguments that a docstring neither lists nor, if they are few, names in backticks."""
    owner, _, member = name.rpartition(".")
    value, bases = DOCUMENTED[name], getattr(DOCUMENTED.get(owner), "__mro__", ())
    if dataclasses.is_dataclass(value) or any(member in vars(x) for x in bases if not is_ours(x)):
        return []  # the reference lists a record's fields, and another library its own methods
    names, text = [parameter.name for parameter in parameters(value)], explanation(name)
    unlisted = [name for name in names if not re.search(rf"^    \**{name}:", text, re.MULTILINE)]
    if len(unlisted) > IN_A_SENTENCE:
        return unlisted
    return [name for name in unlisted if not re.search(rf"`\**{name}\b", text)]


def test_the_reference_explains_every_argument():
    missing = {name: unexplained(name) for name in DOCUMENTED}
    assert "bunny_envs.make_vec" in missing
    assert {name: arguments for name, arguments in missing.items() if arguments} == {}
