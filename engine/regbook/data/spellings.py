"""Words in other letter cases. `male` and `MALE` are one word; the codes `Aa` and `AA` are not."""

import re
from collections.abc import Sequence

_LETTERS = re.compile(r"[^\W\d_]{4}|^[^\W\d_]{3}$")


def is_word(text: str) -> bool:
    """Cased as people type words, which an identifier such as `aBcD` or the rating `Aaa` is not."""
    if not _LETTERS.search(text) or len(set(text.casefold())) <= 2:
        return False
    if text in (text.lower(), text.upper(), text.title(), text.capitalize()):
        return True
    return all(part.islower() or part.isupper() or part.istitle() for part in text.split())


def by_folded(texts: Sequence[str]) -> dict[str, list[int]]:
    """The places of the texts that share each case-folded form."""
    places: dict[str, list[int]] = {}
    for place, text in enumerate(texts):
        places.setdefault(text.casefold(), []).append(place)
    return places


def commonest(texts: Sequence[str], counts: Sequence[int]) -> list[int]:
    """For each text, the place of its word's commonest spelling.

    If case tells any two codes apart, it counts in the whole column, and each text is its own.
    """
    chosen = list(range(len(texts)))
    twins = [places for places in by_folded(texts).values() if len(places) > 1]
    if not all(is_word(texts[place]) for places in twins for place in places):
        return chosen
    for places in twins:
        best = max(places, key=lambda place: (counts[place], texts[place]))
        for place in places:
            chosen[place] = best
    return chosen
