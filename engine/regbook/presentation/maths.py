r"""Maths in labels, written between `\(` and `\)`.

Only a closed set of commands is read, so a label can neither run code nor break a build.
A formula with anything else stays text.
"""

import re
from dataclasses import dataclass
from typing import Literal

from regbook.presentation.symbols import MATHS

Script = Literal["", "sup", "sub"]

SPAN = re.compile(r"\\\((.{1,300}?)\\\)")

_TOKEN = re.compile(r"\\[A-Za-z]+ *|\\.|.")
_LITERAL = re.compile(r"[A-Za-z0-9 +*/=<>()\[\]|,.;:!']")
_FUNCTIONS = ("log", "ln", "exp", "min", "max", "Pr")
_SYMBOLS = {
    **{command: character for character, command in MATHS.items() if command.startswith("\\")},
    **{f"\\{name}": f"{name} " for name in _FUNCTIONS},
    r"\le": "≤",
    r"\ge": "≥",
    r"\ne": "≠",
    r"\to": "→",
    r"\,": " ",
    r"\ ": " ",
    r"\%": "%",
    "-": "−",
}
_ACCENTS = {r"\hat": "\u0302", r"\bar": "\u0304", r"\tilde": "\u0303", r"\dot": "\u0307"}
_FONTS = (r"\mathrm", r"\mathit", r"\mathbf")
_SCRIPTS: dict[str, Script] = {"^": "sup", "_": "sub"}
_PRIMES = ("'", "′", "″")


@dataclass(frozen=True)
class Run:
    """A stretch of text in one shape: on, above or below the line, upright or italic."""

    text: str
    script: Script = ""
    italic: bool = False


def runs(source: str) -> list[Run] | None:
    """A formula as Unicode text, or None if it is beyond the supported set."""
    tokens = []
    for token in _TOKEN.findall(source):
        tokens.append(token if token in (" ", r"\ ") else token.strip() or " ")
    tokens.reverse()  # they are taken from the end
    try:
        return _sequence(tokens, in_braces=False)
    except (ValueError, IndexError):
        return None


def _sequence(tokens: list[str], in_braces: bool) -> list[Run]:
    """Reads up to the closing brace, or to the end. Refuses what TeX would."""
    found: list[Run] = []
    scripts: set[str] = set()  # those of the last symbol
    while in_braces or tokens:
        token = tokens[-1]
        if in_braces and token == "}":
            tokens.pop()
            break
        if token in scripts or (token in _PRIMES and scripts):
            raise ValueError("a double script")
        if token in _SCRIPTS:
            scripts.add(tokens.pop())
            found.append(Run(_argument(tokens), _SCRIPTS[token]))
            continue
        if token != " ":
            scripts = set()
        found += _atom(tokens)
    return found


def _argument(tokens: list[str]) -> str:
    token = tokens[-1]
    if token not in ("{", "*") and not _SYMBOLS.get(token, token).isalnum():
        raise ValueError("the argument needs braces")
    return "".join(run.text for run in _atom(tokens))


def _atom(tokens: list[str]) -> list[Run]:
    """One symbol, one group in braces, or one command with its arguments."""
    token = tokens.pop()
    if token == "{":
        return _sequence(tokens, in_braces=True)
    if token in _ACCENTS:
        return [Run(_argument(tokens) + _ACCENTS[token])]
    if token in _FONTS:
        return [Run(_argument(tokens), italic=token == r"\mathit")]
    if token == r"\sqrt":
        return [Run(f"√({_argument(tokens)})")]
    if token == r"\frac":
        numerator, denominator = _argument(tokens), _argument(tokens)
        return [Run(f"{bracketed(numerator)}/{bracketed(denominator)}")]
    if token in _SYMBOLS:
        return [Run(_SYMBOLS[token])]
    if token in MATHS or _LITERAL.fullmatch(token):
        return [Run(token, italic=token.isascii() and token.isalpha())]
    raise ValueError(token)


def bracketed(text: str) -> str:
    """In parentheses, unless it is one word or number."""
    return text if text.isalnum() else f"({text})"
