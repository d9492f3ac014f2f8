"""Notices where YAML has read unquoted text differently from how its writer meant it."""

import re

from regbook.spec.document import Keys

QUOTE_IT = 'Quote it: put the whole text in "double quotes".'

_PROSE_KEYS = frozenset({"label", "title", "source", "notes", "levels"})


def split_at_comma(value: str, following: str, keys: Keys) -> str | None:
    """As in `[lag(x, 1)]`, which YAML reads as the two items `lag(x` and `1)`."""
    if (
        keys
        and isinstance(keys[-1], int)
        and value.count("(") > value.count(")")
        and following.lstrip().startswith(",")
    ):
        return f"YAML split '{value}, ...' at the comma."
    return None


def cut_at_hash(value: str, following: str, keys: Keys) -> str | None:
    """As in `Child #1` or `Total # of children`. A comment that is set off by spaces is left alone."""
    named = [key for key in keys if isinstance(key, str)]
    bare_label = len(keys) == 2 and keys[0] == "variables"
    if not (bare_label or _PROSE_KEYS.intersection(named[-1:]) or named[-2:-1] == ["levels"]):
        return None
    rest = re.match(r" (#(?:[^\s#]| of\b| *$).*)" if value else r" +(#.*)", following, re.MULTILINE)
    return (
        f"YAML cut '{f'{value} {rest[1]}'.strip()}' at '#', which starts a comment."
        if rest
        else None
    )


def lacks_space(line: str) -> bool:
    return re.match(r"\s*\w+:[^\s]", line) is not None


def syntax_remedy(line: str) -> str:
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "This line is indented with a tab and others with spaces. Use spaces throughout."
    if line.startswith("```"):
        return "Remove the ``` lines around the spec."
    if re.search("[“”‘’]", line):
        return f"Replace its curly quotes. {QUOTE_IT}"
    if lacks_space(line):
        return "Put a space after the colon."
    if re.search(r'"[^"]*\\', line):
        return "In double quotes a backslash starts an escape. Use 'single quotes', or / in a path."
    if re.match(r"""\s*\w+: +(?:[%@`]|[^\s"'\[{#][^#]*: )""", line):
        return f"Its text holds ': ' or starts with a sign, so {QUOTE_IT[0].lower()}{QUOTE_IT[1:]}"
    if sum(map(line.count, "[{")) > sum(map(line.count, "]}")):
        return "Close the bracket that opens on this line. Quote any text in it that holds brackets, ': ' or ' #'."
    if re.fullmatch(r"\s+\w+:(?: +(?:[\w ]+|\[[\w, ]*\]))? *", line):
        return "Check the indentation: keys of one entry start in the same column, and each has a colon."
    return (
        "Check the indentation, and that brackets and quotes are closed. If a text holds ': ', ' #' or brackets, "
        'or starts with a sign such as ` or *, quote it: put the whole text in "double quotes".'
    )
