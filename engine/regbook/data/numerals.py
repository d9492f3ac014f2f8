"""Numbers as people write them: `1,234.5`, `1.234,5`, `1 234`, `$12`."""

import re
from collections.abc import Iterable
from typing import Literal

Mark = Literal[".", ","]

EXACT_LIMIT = 2.0**53  # from here on, float64 skips whole numbers

# These are missing in any column. The next are missing among numbers, dates and yes/no, but levels among other text.
BLANKS = frozenset(
    {"", ".", "#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NV"}
)
MISSING_WORDS = frozenset(
    {"NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "<NA>", "NULL", "null", "NaT", "\\N", ".."}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)

_SPACES = " '’\u00a0\u202f\u2009"
_CURRENCY = "$€£¥₹"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    )
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    signed = (
        rf"(?:[-+−]?(?:[{_CURRENCY}] ?)?|[{_CURRENCY}] ?[-−]){digits}(?:[{_SPACES}]?[{_CURRENCY}])?"
    )
    return re.compile(rf"{signed}|[-+]?inf(?:inity)?", re.IGNORECASE | re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    mark: str.maketrans({**dict.fromkeys(other + _SPACES + _CURRENCY), "−": "-", mark: "."})
    for mark, other in (".,", ",.")
}
_NUMBER_LIKE = re.compile(
    rf"[-+−(<>=~'{_CURRENCY} ]*+(?:[.,]?\d[\d.,{_SPACES}]*+(?:[eE][-+]?\d+)?[-%){_CURRENCY} ]*+|(?i:inf(?:inity)?))"
)


def plain(text: str, mark: Mark) -> str | None:
    """The number as Python writes it, or None if the text is not a number with this decimal mark."""
    if text.isdecimal() and text.isascii():
        return text
    return text.translate(_PLAIN[mark]) if _PATTERNS[mark].fullmatch(text) else None


def looks_like_number(text: str) -> bool:
    """Also true of `12%`, `(12)` and `<0.5`, which have no one value."""
    return _NUMBER_LIKE.fullmatch(text) is not None


def evident_marks(texts: Iterable[str]) -> set[Mark]:
    """The decimal marks that these cells prove: `1,5` proves a comma, and `1,500` proves nothing."""
    marks: set[Mark] = set()
    for text in texts:
        if ("," in text or ("." in text and "." not in marks)) and text[-1] not in ".,":
            point, comma = (_PATTERNS[mark].fullmatch(text) is not None for mark in ".,")
            if point != comma:
                marks.add("." if point else ",")
    return marks


def number(text: str) -> float | None:
    """A number in a spec."""
    return (
        float(text)
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII)
        else None
    )


def spell_number(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
