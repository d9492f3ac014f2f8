"""Text made safe for each format. Tables hold plain text, and it passes through here once, when rendered."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from regbook.presentation import maths
from regbook.presentation.maths import Run
from regbook.presentation.symbols import ACCENTS, LOWERED, MATHS, RAISED, T1_TEXT, TEXT

_UNRAISED = {raised: plain for plain, raised in reversed(RAISED.items())}
_UNLOWERED = {lowered: plain for plain, lowered in reversed(LOWERED.items())}
_LATEX_SPECIAL = re.compile(
    rf"""(?P<sup>[{"".join(_UNRAISED)}]+)|(?P<sub>[{"".join(_UNLOWERED)}]+)|(?P<quote>(?<![^\s(\[])")"""
    r"""|(?P<guarded>^[\[*]|-(?=[-–—])|[!?](?=[‘“]))|.[\u0300-\u036f]+|[^ -~]|[&%$#_{}~^\\<>|`"]"""
)
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]")
_NUMERAL = re.compile(r"[−0-9.,()]*")
_BREAKS = re.compile(r"[ \t-\r\u2028\u2029]+")

# Labels and the shapes of numbers recur in every column and format.
_remembered = lru_cache(maxsize=1 << 14)


def _pieces(text: str) -> Iterator[tuple[str, list[Run] | None]]:
    """Stretches of text, and formulas with their runs, all on one line and free of control characters."""
    text = unicodedata.normalize("NFC", _BREAKS.sub(" ", _INVISIBLE.sub("", text)))
    start = 0
    for match in maths.SPAN.finditer(text):
        if formula := maths.runs(match[1]):
            yield text[start : match.start()], None
            yield match[1], formula
            start = match.end()
    yield text[start:], None


def runs(text: str) -> list[Run]:
    return [
        run for source, formula in _pieces(text) for run in formula or [Run(source)] if run.text
    ]


@_remembered
def to_plain(text: str) -> str:
    """For terminals, spreadsheets and figures: maths becomes Unicode."""
    return "".join(map(_plain_run, runs(text)))


def _plain_run(run: Run) -> str:
    if not run.script:
        return run.text
    sign, shifted = ("^", RAISED) if run.script == "sup" else ("_", LOWERED)
    if all(character in shifted for character in run.text):
        return "".join(map(shifted.__getitem__, run.text))
    return sign + (run.text if run.text.isalnum() else f"({run.text})")


@_remembered
def to_html(text: str) -> str:
    escaped = ((run.script, html.escape(run.text)) for run in runs(text))
    return "".join(f"<{tag}>{safe}</{tag}>" if tag else safe for tag, safe in escaped)


def to_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~^#@]", r"\\\g<0>", to_plain(text))


@_remembered
def to_latex(text: str) -> str:
    """Compiles under pdflatex with no package."""
    if _NUMERAL.fullmatch(text):
        return text.replace("−", "$-$")
    return "".join(
        _latex_formula(source) if formula else _LATEX_SPECIAL.sub(_latex_special, source)
        for source, formula in _pieces(text)
    )


def _latex_formula(source: str) -> str:
    return "$" + re.sub(r"[^ -~]", lambda match: MATHS[match[0]] + " ", source) + "$"


def _latex_special(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "sup":
            return rf"\textsuperscript{{{to_latex(''.join(map(_UNRAISED.__getitem__, match[0])))}}}"
        case "sub":
            return rf"\textsubscript{{{to_latex(''.join(map(_UNLOWERED.__getitem__, match[0])))}}}"
        case "quote":
            return "``"
        case "guarded":  # would be read as an option of the `\\` before it, or form a ligature
            return f"{{{match[0]}}}" if match[0] in "[*" else match[0] + "{}"
    return _latex_character(match[0])


def _latex_character(character: str) -> str:
    if character in TEXT:
        return TEXT[character]
    if character in MATHS:
        return f"${MATHS[character]}$"
    if character in T1_TEXT:
        return rf"{{\fontencoding{{T1}}\selectfont{T1_TEXT[character]}}}"
    if (parts := unicodedata.normalize("NFKD", character)) != character or len(character) > 1:
        return _latex_accented(parts)
    if character.isascii():
        return character
    # pdflatex has no glyph for it; XeLaTeX and LuaLaTeX may.
    return (
        rf"\ifdefined\Umathchar\symbol{{{ord(character)}}}\else{{[U+{ord(character):04X}]}}\fi{{}}"
    )


def _latex_accented(parts: str) -> str:
    bare = "".join(part for part in parts if not unicodedata.combining(part))
    marks = [ACCENTS[ord(part)] for part in parts if ord(part) in ACCENTS]
    if not (marks and bare.isascii() and bare.isalpha()):
        return "".join(map(_latex_character, bare))
    letter = r"\i" if bare == "i" and marks[0] not in ("d", "b", "c") else bare
    # TeX cannot stack two accents above a letter, so the second is left off.
    return rf"\{marks[0]}{{{letter}}}"
