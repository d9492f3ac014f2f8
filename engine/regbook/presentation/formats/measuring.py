"""How wide text is, and where it breaks."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from regbook.presentation import maths
from regbook.presentation.escaping import to_plain

Measure = Callable[[str], float]

_WORD = re.compile(rf"(?:{maths.SPAN.pattern}| [<>=≤≥≠] |[^ ])+")
_EMS = (
    dict.fromkeys(" ,.;:!'[]|ijlf", 0.3)
    | dict.fromkeys("()rstI*", 0.4)
    | dict.fromkeys("−×<>=mw%&MW—", 0.8)
)


@lru_cache(maxsize=1 << 14)
def ems(text: str) -> float:
    """Roughly the width in a serif font."""
    return sum(
        _EMS.get(character) or (0.72 if character.isupper() else 0.5)
        for character in to_plain(text)
    )


def characters(text: str) -> int:
    """The width in a terminal."""
    if text.isascii() and "\\" not in text:
        return len(text)
    widths = (
        1 + (unicodedata.east_asian_width(c) in "WF")
        for c in to_plain(text)
        if not unicodedata.combining(c)
    )
    return sum(widths)


def wrap(text: str, width: float, measure: Measure) -> list[str]:
    """Words, formulas and comparisons stay whole."""
    if measure(text) <= width:
        return [text]
    lines: list[str] = []
    for word in (match[0] for match in _WORD.finditer(text)):
        if lines and measure(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines or [""]
