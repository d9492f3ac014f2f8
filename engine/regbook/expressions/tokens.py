"""Cuts an expression into tokens, and answers habits from Stata and R with our spelling."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from regbook.errors import RegbookError, refusal

MAX_LENGTH = 20_000

OPERATOR_WORDS = frozenset({"and", "or", "not", "in"})
TRUTHS = {"true": 1.0, "True": 1.0, "TRUE": 1.0, "false": 0.0, "False": 0.0, "FALSE": 0.0}

# Beyond ASCII everything but spaces and typeset punctuation is a letter, so that combining marks
# stay in their names.
_LETTER = r"(?:[A-Za-z_]|[^\x00-\x7f\s“”„‘’−–—≤≥≠×])"
_NAME = rf"{_LETTER}(?:{_LETTER}|[0-9.])*"
_STATA_PREFIX = r"(?:[icLFD]|ib[0-9]+|ibn|[LFD][0-9]+)\."
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<text>"[^"]*"|'[^']*'|[“„][^“”]*[“”]|‘[^’]*’)
    |(?P<name>`[^`]+`)
    |(?P<date>[0-9]{{4}}-[0-9][0-9]?-[0-9][0-9]?\b|[0-9][0-9]?/[0-9][0-9]?/[0-9]{{4}}\b)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<prefix>{_STATA_PREFIX})
    |(?P<word>{_NAME})
    |(?P<operator>\*\*|[<>=!]=|[-+*/^<>()\[\],:−–≤≥≠×])
    |(?P<stray>%in%|~=|.)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"**": "^", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!=", "×": "*"}
_HABITS = {
    "&": "Write 'and'.",
    "|": "Write 'or'. Fixed effects go under 'absorb'.",
    "!": "Write 'not'.",
    "~": "Write 'not'. A model takes 'outcome' and a list of 'regressors', not a formula.",
    "~=": "Write '!='.",
    "=": "Compare with '==', '>=' or '<='.",
    "%in%": "Write: x in [1, 2].",
    "#": "Write a:b for a product, a*b for both and their product, and x^2 for a square.",
    ".": "Test for a missing value with missing(x).",
    "$": "Name the column alone, without its data frame.",
    "i.": "Write factor(x) for i.x, a:b for a#b and a*b for a##b.",
    "c.": "Write x for c.x, x^2 for c.x#c.x, a:b for a#b and a*b for a##b.",
    "L": "Write lag(x, 1).",
    "F": "Write lag(x, -1).",
    "D": "Write (x - lag(x, 1)).",
    "i": "Write factor(x), and set 'base' under 'variables'.",
} | dict.fromkeys("\"'`“„‘", "Close the quote.")


class Token(NamedTuple):
    """A word or sign of an expression, with its place in the text."""

    kind: str  # text, name, number or operator
    value: str
    start: int
    end: int


def unreadable(text: str, cause: str, remedy: str = "") -> RegbookError:
    """The refusal of an expression, which quotes its start."""
    shown = " ".join(text.split())
    if len(shown) > 80:
        shown = shown[:77] + "..."
    return refusal(f"Cannot read '{shown}': {cause}.", remedy)


def is_bare(name: str) -> bool:
    """Whether a name can be written without backticks."""
    match = _TOKEN.match(name)
    whole_word = match is not None and match.lastgroup == "word" and match.end() == len(name)
    return whole_word and name not in OPERATOR_WORDS and name not in TRUTHS


def tokenize(text: str) -> Iterator[Token]:
    """The tokens of an expression, without its spaces."""
    if len(text) > MAX_LENGTH:
        cause = f"it is longer than {MAX_LENGTH:,} characters"
        raise unreadable(text[:100], cause, "Split it into derived variables.")
    for match in _TOKEN.finditer(text):
        if match.lastgroup != "space":
            kind, value = _classify(str(match.lastgroup), match.group(), text)
            yield Token(kind, value, *match.span())


def _classify(kind: str, written: str, text: str) -> tuple[str, str]:
    """A token's kind and value, from the group of `_TOKEN` that matched it."""
    match kind:
        case "text" | "name":
            return kind, written[1:-1]
        case "word" if written in TRUTHS:
            return "number", str(TRUTHS[written])
        case "word":
            return ("operator" if written in OPERATOR_WORDS else "name"), written
        case "number" | "operator":
            return kind, _SYNONYMS.get(written, written)
        case "date":
            cause = f"{written} looks like a date"
            remedy = (
                'Quote a date, as in "2020-01-31". For arithmetic, put spaces around the signs.'
            )
        case "prefix":
            cause = f"'{written}' is Stata's notation"
            ours = _HABITS.get(written) or _HABITS[written[0]]
            remedy = f"{ours} A column so named needs `backticks`."
        case _:
            cause = f"{written!r} has no meaning here"
            in_a_name = "Put a column's name in `backticks` if it has such characters."
            remedy = _HABITS.get(written, in_a_name)
    raise unreadable(text, cause, remedy)
