"""Text made safe for each format. Tables hold plain text, which passes through here once."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from regbook.presentation import maths
from regbook.presentation.maths import Run
from regbook.presentation.symbols import ACCENTS, LOWERED, MATHS, RAISED, T1_TEXT, TEXT

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]")
_BREAKS = re.compile(r"[ \t-\r\u2028\u2029]+")
_NUMERAL = re.compile(r"[−0-9.,()]*")

_UNRAISED = {raised: plain for plain, raised in reversed(RAISED.items())}
_UNLOWERED = {lowered: plain for plain, lowered in reversed(LOWERED.items())}
_UNSHIFT = str.maketrans(_UNRAISED | _UNLOWERED)
_SUPERSCRIPT = f"[{''.join(_UNRAISED)}]+"
_SUBSCRIPT = f"[{''.join(_UNLOWERED)}]+"

_LATEX_SPECIAL = re.compile(
    rf"""
      (?P<sup>{_SUPERSCRIPT}) | (?P<sub>{_SUBSCRIPT})
    | (?P<opening_quote>(?<![^\s(\[])")
    | (?P<option>^[\[*])                        # the line break before it would read it
    | (?P<ligature>-(?=[-–—]) | [!?](?=[‘“]))
    | .[\u0300-\u036f]+ | [^ -~] | [&%$\#_{{}}~^\\<>|`"]
    """,
    re.VERBOSE,
)

# pandoc makes a PDF with pdflatex, which reads the characters of Latin-1 but none of these.
_BEYOND_LATIN_1 = "".join(symbol for symbol in MATHS if ord(symbol) > 0xFF and symbol != "−")
_MARKDOWN_SPECIAL = re.compile(
    rf"""
      (?P<harmless>\[(?:[-\d.,<\ ]+|[a-z])\](?![(\[{{:]))   # a p-value, an interval or a mark
    | (?P<latin_1>[¹²³]+(?!{_SUPERSCRIPT}))
    | (?P<maths>(?:[{_BEYOND_LATIN_1}]|{_SUPERSCRIPT}|{_SUBSCRIPT})+\d*)
    | [\\`*_\[\]<>|&$~^\#@]
    """,
    re.VERBOSE,
)

# Labels and the shapes of numbers recur in every column and format.
_remembered = lru_cache(maxsize=1 << 14)


def _pieces(text: str) -> Iterator[tuple[str, list[Run] | None]]:
    """Stretches of text, and formulas with their runs, on one line and without control codes."""
    text = _BREAKS.sub(" ", _INVISIBLE.sub("", text))
    text = unicodedata.normalize("NFC", text)
    start = 0
    for span in maths.SPAN.finditer(text):
        if formula := maths.runs(span[1]):
            yield text[start : span.start()], None
            yield span[1], formula
            start = span.end()
    yield text[start:], None


@_remembered
def runs(text: str) -> tuple[Run, ...]:
    """The text in stretches of one shape each, for the formats that can raise and slant."""
    found: list[Run] = []
    for source, formula in _pieces(text):
        found += formula or [Run(source)]
    return tuple(run for run in found if run.text)


@_remembered
def to_plain(text: str) -> str:
    """For terminals, spreadsheets and figures: maths becomes Unicode."""
    return "".join(map(plain_run, runs(text)))


def plain_run(run: Run) -> str:
    """Raised or lowered characters where Unicode has them, else `^` or `_` before the text."""
    if not run.script:
        return run.text
    sign, shifted = ("^", RAISED) if run.script == "sup" else ("_", LOWERED)
    if all(character in shifted for character in run.text):
        return "".join(shifted[character] for character in run.text)
    return sign + maths.bracketed(run.text)


@_remembered
def to_html(text: str) -> str:
    """Escaped, with maths in `<i>`, `<sup>` and `<sub>`."""
    parts = []
    for run in runs(text):
        tag = "i" if run.italic else run.script
        safe = html.escape(run.text)
        parts.append(f"<{tag}>{safe}</{tag}>" if tag else safe)
    return "".join(parts)


@_remembered
def to_markdown(text: str) -> str:
    """As GitHub and pandoc both read it, in characters that pandoc can turn into a PDF."""
    parts = []
    for source, formula in _pieces(text):
        if formula is None:
            parts.append(_MARKDOWN_SPECIAL.sub(_markdown_special, source.replace("−", "-")))
        elif len(formula) == 1 and formula[0].italic:
            parts.append(f"*{to_markdown(formula[0].text)}*")
        else:
            # A bar would end the cell, and a space inside the dollars would make them text.
            latex = _in_ascii(source.replace(r"\ ", r"\,").replace("|", r"\vert "))
            parts.append(f"${latex.strip()}$")
    return "".join(parts)


def _markdown_special(match: re.Match[str]) -> str:
    if match.lastgroup in ("harmless", "latin_1"):
        return match[0]
    if match.lastgroup != "maths":
        return "\\" + match[0]
    source = re.sub(_SUPERSCRIPT, lambda run: f"{{}}^{{{run[0].translate(_UNSHIFT)}}}", match[0])
    source = re.sub(_SUBSCRIPT, lambda run: f"{{}}_{{{run[0].translate(_UNSHIFT)}}}", source)
    source = re.sub(r"(?<=[^}])\{\}", "", source)  # only a script with no symbol needs a base
    return f"${_in_ascii(source).strip()}$"


@_remembered
def to_latex(text: str) -> str:
    """Compiles under pdflatex with no package."""
    if _NUMERAL.fullmatch(text):
        return text.replace("−", "$-$")
    parts = []
    for source, formula in _pieces(text):
        if formula:
            parts.append(f"${_in_ascii(source)}$")
        else:
            parts.append(_LATEX_SPECIAL.sub(_latex_special, source))
    return "".join(parts)


def _in_ascii(formula: str) -> str:
    return re.sub(r"[^ -~]", lambda symbol: MATHS[symbol[0]] + " ", formula)


def _latex_special(match: re.Match[str]) -> str:
    text = match[0]
    match match.lastgroup:
        case "sup":
            return rf"\textsuperscript{{{to_latex(text.translate(_UNSHIFT))}}}"
        case "sub":
            return rf"\textsubscript{{{to_latex(text.translate(_UNSHIFT))}}}"
        case "opening_quote":
            return "``"
        case "option":
            return f"{{{text}}}"
        case "ligature":
            return text + "{}"
    return _latex_character(text)


def _latex_character(character: str) -> str:
    """One character, with any accents that follow it."""
    if character in ("<", ">"):
        return f"${character}$"
    if character in TEXT:
        return TEXT[character]
    if character in MATHS:
        return f"${MATHS[character]}$"
    if character in T1_TEXT:
        return rf"{{\fontencoding{{T1}}\selectfont{T1_TEXT[character]}}}"
    decomposed = unicodedata.normalize("NFKD", character)
    if decomposed != character or len(character) > 1:
        return _latex_accented(decomposed)
    if character.isascii():
        return character
    # pdflatex has no glyph for it; XeLaTeX and LuaLaTeX may.
    code = ord(character)
    return rf"\ifdefined\Umathchar\symbol{{{code}}}\else{{[U+{code:04X}]}}\fi{{}}"


def _latex_accented(decomposed: str) -> str:
    letters = "".join(part for part in decomposed if not unicodedata.combining(part))
    accents = [ACCENTS[ord(part)] for part in decomposed if ord(part) in ACCENTS]
    if not (accents and letters.isascii() and letters.isalpha()):
        return "".join(map(_latex_character, letters))
    accent = accents[0]  # TeX cannot stack two above a letter, so a second is left off
    is_below = accent in ("d", "b", "c")
    if letters == "i" and not is_below:
        letters = r"\i"
    return rf"\{accent}{{{letters}}}"
