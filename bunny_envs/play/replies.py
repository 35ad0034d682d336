"""Which move an answer chooses. To mention a move is not to choose it."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from bunny_envs.errors import IllegalActionError

_WORD = re.compile(r"[+-]\d+|[^\W_]+")  # a number keeps its sign: `+1` is a seat
_MOVE_LINE = re.compile(
    r"(?<![^\W_])(?:move|final (?:answer|action|choice|decision))[*_\s]*:[*_\s]*(.+)", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"[.!?]\s|(?<![:*\s])[* \t\r]*+\n")
_COMMENT = re.compile(r"[(,;.!\n\u2013\u2014]|\s-\s|\b(?:because|since)\b")
_LEAD_IN = 200  # characters, at most

# The only words that may stand before and after a move's name, in the clause that chooses it.
_BEFORE = re.compile(
    r"(?!should|shall|will|is|am)"
    r"((so|ok|okay|well|then|therefore|thus|now|i|we|ll|will|shall|should|am|m|d|let|s|us|think"
    r"|want|like|going|go|with|to|choose|pick|play|select|my|the|final|best|next|move|action"
    r"|answer|choice|decision|is|chosen|selected|legal|revised|corrected|updated|new|here|it|better"
    r"|safer) )*+"
)
_GROUNDS = re.compile(
    r"\A\W*(based on|given|considering|overall|in (conclusion|summary|short))\b[^,]*,",
    re.IGNORECASE,
)
_AFTER = re.compile(
    r"((now|please|again|here|this|turn|time|a|another|one|more|card|it|is|my|the|best|move"
    r"|choice|instead) )*+"
)
_LATER = re.compile(r"\b(then|next)\b")  # what follows is a plan, if a move was named before
_DOUBT = re.compile(
    r"\b(unless|but|or|instead|wait|actually|maybe|perhaps|however|worst|wrong|mistake)\b"
    r"|^\W*if\b|(^|[.!] )\W{0,9}(no|not|never|bad)\s*([^\w\s]|$)"
)
_RETRACTION = re.compile(
    r"\A\W*(but|however|hm+)\b|(^|[.!?] )[^\w\n]{0,9}(wait|actually|no,|correction|oops)"
    r"|second thoughts?|scratch that|changed? my mind|reconsider\w*",
    re.IGNORECASE | re.MULTILINE,
)

_BRACKETED = re.compile(r"\[([^\[\]]*)\]")
_RULED_OUT = re.compile(r"(\bnot|\bnever|\bavoid|\bthan|\binstead of|n['\u2019]t)( \w+)?[ *]*$")
_LEADS_ASIDE = re.compile(r"\b(because|since|if|then|over|later)( \w+){0,2}[ *]*$")
_TRAILS_ASIDE = re.compile(r"[ *]*(is|was|would|could|might|may)\b")


class Spellings:
    """The ways to write each move: its name, and for a legal one also its label."""

    def __init__(self, names: Iterable[str], labels: Mapping[str, str]) -> None:
        taken = {_spelt(name) for name in labels}
        own = {_spelt(label): label for label in labels.values() if _spelt(label) not in taken}
        # A label goes before the name of a move that is not legal.
        self.moves = {name: name for name in names if _spelt(name) not in own}
        self.moves |= {label: name for name, label in labels.items() if label in own.values()}
        spelt = ((spelling, f" {_spelt(spelling)}") for spelling in self.moves if _spelt(spelling))
        self._longest_first = sorted(spelt, key=lambda pair: -len(pair[1]))

    def found_in(self, text: str) -> list[str]:
        """Those that the text holds as whole words, and not inside a longer one, in its order."""
        rest, places, known = f" {_plain(text)}", {}, {}
        for spelling, words in self._longest_first:
            if words in rest:
                known[words] = rest.index(words)
                while words in rest:
                    rest = rest.replace(words, " ".ljust(len(words) - 1, "|") + " ")
            if words in known:
                places[spelling] = known[words]
        return sorted(places, key=places.__getitem__)


def chosen_name(answer: str, spellings: Spellings) -> str:
    """The move that a `final_answer` chooses, or an `IllegalActionError` that says why none is."""
    line = _last_move_line(answer)
    if line and (retractions := list(_RETRACTION.finditer(answer[line.end() :]))):
        afterthought = answer[line.end() + retractions[-1].end() :]
        if name := _closing_choice(afterthought, spellings):
            return name
        raise IllegalActionError("That takes its move back, and does not clearly choose another.")
    text = (line[1] if line else answer).strip()
    choice = _stated_choice if line else _closing_choice
    if name := spellings.moves.get(text) or choice(text, spellings):
        if line and _second_choice(answer[line.end() :], spellings) not in ("", name):
            raise IllegalActionError("That chooses one move, and then another; choose just one.")
        return name
    named = list(dict.fromkeys(spellings.moves[each] for each in spellings.found_in(text)))
    if len(named) > 1:
        raise IllegalActionError(f"That names {len(named)} moves; name just one.")
    if named:
        raise IllegalActionError(f"That mentions {named[0]!r}, but does not clearly choose it.")
    raise IllegalActionError("That names no move.")


def unbracketed(answer: str, spellings: Spellings) -> str:
    """An answer in TextArena's style, with the square brackets that choose as a `Move:` line."""
    firm: list[re.Match[str]] = []
    asides: list[re.Match[str]] = []
    for found in list(_BRACKETED.finditer(answer))[-_LEAD_IN:]:
        before = answer[max(found.start() - _LEAD_IN, 0) : found.start()].casefold()
        ends = not _WORD.search(answer, found.end())
        if (ends or spellings.found_in(found[1])) and not _RULED_OUT.search(before):
            aside = _LEADS_ASIDE.search(before) or _TRAILS_ASIDE.match(answer, found.end())
            (asides if aside else firm).append(found)
    if not (marks := firm or asides):
        return answer
    return f"Move: {marks[-1][1] or '?'}\n{answer[marks[-1].end() :]}"


def _last_move_line(answer: str) -> re.Match[str] | None:
    """Such words as `Worst move:` do not count, nor does `Next move:` after another."""
    last = None
    for found in _MOVE_LINE.finditer(answer):
        before = answer[max(found.start() - _LEAD_IN, 0) : found.start()].rpartition("\n")[2]
        if _leads_in(before) and not (last and _LATER.search(before.casefold())):
            last = found
    return last


def _stated_choice(line: str, spellings: Spellings) -> str:
    """The move of a `Move:` line, which may go on with a comment; empty if it is in doubt."""
    name, comment = _opening_move(line, spellings)
    others = {each for each in spellings.found_in(comment) if spellings.moves[each] != name}
    for own in set(spellings.found_in(comment)) - others:  # its own words raise no doubt
        comment = comment.replace(own.casefold(), " ")
    if others and (comment[0] in ",;" or _closing_choice(comment, spellings)):
        return ""
    if _plain(comment).startswith(("because ", "since ")):
        comment = "".join(_SENTENCE_END.split(comment, maxsplit=1)[1:])  # what follows the reason
    return "" if _DOUBT.search(comment) else name


def _closing_choice(text: str, spellings: Spellings) -> str:
    """The move that the text's last sentence plainly states, if no earlier one states another."""
    *earlier, last = [part for part in _SENTENCE_END.split(text) if _plain(part)] or [""]
    name, comment = _opening_move(last, spellings)
    reason = _plain(comment).startswith(("because ", "since "))
    if (_plain(comment) and not reason) or "?" in text[text.rindex(last) :]:
        return ""
    if {spellings.moves[each] for each in spellings.found_in("\n".join(earlier))} - {name}:
        is_bare = _plain(last) in map(_plain, spellings.found_in(last))  # as at the end of a list
        stated = {_opening_move(part, spellings)[0] for part in earlier[-_LEAD_IN:]}
        if is_bare or _LATER.search(last.casefold()) or stated - {name, ""}:
            return ""
    return name


def _second_choice(text: str, spellings: Spellings) -> str:
    """The move that the words after a `Move:` line end on, unless it is a plan for later."""
    conclusion = text.rpartition(", so ")[2]
    return "" if _LATER.search(text.casefold()) else _closing_choice(conclusion, spellings)


def _opening_move(text: str, spellings: Spellings) -> tuple[str, str]:
    """The first move in the text and the comment after it, if its clause only states it."""
    spelt, text = spellings.found_in(text), text.casefold()
    if not spelt or (len(spelt) > 1 and _plain(spelt[0]) == _plain(spelt[1])):
        return "", ""
    words, wanted = list(_WORD.finditer(text)), _WORD.findall(spelt[0].casefold())
    all_words = [word[0] for word in words]
    first = next(at for at in range(len(words)) if all_words[at : at + len(wanted)] == wanted)
    before, after = text[: words[first].start()], text[words[first + len(wanted) - 1].end() :]
    after = after.removeprefix(spelt[0].casefold().rpartition(wanted[-1])[2])  # its punctuation
    clause = _COMMENT.split(after, maxsplit=1)[0]
    if not _leads_in(before) or not _AFTER.fullmatch(_plain(clause)) or set(after) & set("?~"):
        return "", ""
    return spellings.moves[spelt[0]], after[len(clause) :]


def _leads_in(text: str) -> bool:
    """Whether the text's last, unfinished sentence only introduces a choice."""
    return bool(_BEFORE.fullmatch(_plain(_GROUNDS.sub("", _SENTENCE_END.split(text)[-1]))))


def _plain(text: str) -> str:
    """Lower-case words, each followed by one space."""
    return "".join(f"{word} " for word in _WORD.findall(text.casefold()))


_spelt = lru_cache(maxsize=4096)(_plain)  # for moves, which come again at every decision
