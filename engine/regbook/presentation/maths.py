r"""Maths in labels, written between `\(` and `\)`.

Only a closed set of commands is read, so a label can neither run code nor break a build. Anything else stays text.
"""

import re
from dataclasses import dataclass
from typing import Literal

from regbook.presentation.symbols import MATHS

SPAN = re.compile(r"\\\((.{1,300}?)\\\)")

_TOKEN = re.compile(r"\\[A-Za-z]+ *|\\.|.")
_SYMBOLS = (
    {command: character for character, command in MATHS.items() if command.startswith("\\")}
    | {f"\\{name}": f"{name} " for name in ("log", "ln", "exp", "min", "max", "Pr")}
    | {
        r"\le": "≤",
        r"\ge": "≥",
        r"\ne": "≠",
        r"\to": "→",
        r"\,": " ",
        r"\ ": " ",
        r"\%": "%",
        "-": "−",
    }
)
_MARKS = {r"\hat": "\u0302", r"\bar": "\u0304", r"\tilde": "\u0303", r"\dot": "\u0307"}
_FONTS = (r"\mathrm", r"\mathit", r"\mathbf")
_SCRIPTS: dict[str, Literal["sup", "sub"]] = {"^": "sup", "_": "sub"}


@dataclass(frozen=True)
class Run:
    text: str
    script: Literal["", "sup", "sub"] = ""


def runs(source: str) -> list[Run] | None:
    """A formula as Unicode on, above and below the line; None if it is beyond the supported set."""
    tokens = [
        token if token == r"\ " else token.strip() or " " for token in _TOKEN.findall(source)
    ][::-1]
    try:
        return _sequence(tokens, closed=False)
    except (ValueError, IndexError):
        return None


def _sequence(tokens: list[str], closed: bool) -> list[Run]:
    found: list[Run] = []
    scripts: set[str] = set()
    while closed or tokens:
        if closed and tokens[-1] == "}":
            tokens.pop()
            break
        if tokens[-1] in _SCRIPTS:
            if (sign := tokens.pop()) in scripts:
                raise ValueError("double script")
            scripts.add(sign)
            found.append(Run(_argument(tokens), _SCRIPTS[sign]))
        elif tokens[-1] in ("'", "′", "″") and scripts:
            raise ValueError("a prime is a second superscript")
        else:
            scripts = scripts if tokens[-1] == " " else set()
            found += _atom(tokens)
    return found


def _argument(tokens: list[str]) -> str:
    if tokens[-1] not in ("{", "*") and not _SYMBOLS.get(tokens[-1], tokens[-1]).isalnum():
        raise ValueError("the argument needs braces")
    return "".join(run.text for run in _atom(tokens))


def _atom(tokens: list[str]) -> list[Run]:
    token = tokens.pop()
    if token == "{":
        return _sequence(tokens, closed=True)
    if token in _MARKS or token in _FONTS:
        return [Run(_argument(tokens) + _MARKS.get(token, ""))]
    if token == r"\sqrt":
        return [Run(f"√({_argument(tokens)})")]
    if token == r"\frac":
        return [
            Run(
                "/".join(
                    part if part.isalnum() else f"({part})"
                    for part in (_argument(tokens), _argument(tokens))
                )
            )
        ]
    if (
        token in _SYMBOLS
        or token in MATHS
        or re.fullmatch(r"[A-Za-z0-9 +*/=<>()\[\]|,.;:!']", token)
    ):
        return [Run(_SYMBOLS.get(token, token))]
    raise ValueError(token)
