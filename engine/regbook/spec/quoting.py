"""Notices where YAML has read unquoted text differently from how its writer meant it."""

import re

from regbook.spec.document import Keys

QUOTE_IT = 'Quote it: put the whole text in "double quotes".'
_QUOTE_IT_MIDWAY = QUOTE_IT[0].lower() + QUOTE_IT[1:]

_PROSE_KEYS = frozenset({"label", "title", "source", "notes", "levels"})


def split_at_comma(value: str, following: str, keys: Keys) -> str | None:
    """The fault in `[lag(x, 1)]`, which YAML reads as the two items `lag(x` and `1)`."""
    in_list = bool(keys) and isinstance(keys[-1], int)
    is_unclosed = value.count("(") > value.count(")")
    if in_list and is_unclosed and following.lstrip().startswith(","):
        return f"YAML split '{value}, ...' at the comma."
    return None


def cut_at_hash(value: str, following: str, keys: Keys) -> str | None:
    """The fault in `Child #1` or `Total # of children`. A comment set off by spaces is none."""
    named = [key for key in keys if isinstance(key, str)]
    is_bare_label = len(keys) == 2 and keys[0] == "variables"
    is_level_label = named[-2:-1] == ["levels"]
    if not (is_bare_label or is_level_label or _PROSE_KEYS.intersection(named[-1:])):
        return None
    meant_as_text = r" (#(?:[^\s#]| of\b| *$).*)" if value else r" +(#.*)"
    rest = re.match(meant_as_text, following, re.MULTILINE)
    if rest is None:
        return None
    whole = f"{value} {rest[1]}".strip()
    return f"YAML cut '{whole}' at '#', which starts a comment."


def lacks_space(line: str) -> bool:
    """Whether a line is written `key:value`."""
    return re.match(r"\s*\w+:[^\s]", line) is not None


def syntax_remedy(line: str) -> str:
    """The likeliest way to mend a line that is not valid YAML."""
    indentation = line[: len(line) - len(line.lstrip())]
    if "\t" in indentation:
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
        return f"Its text holds ': ' or starts with a sign, so {_QUOTE_IT_MIDWAY}"
    if sum(map(line.count, "[{")) > sum(map(line.count, "]}")):
        return (
            "Close the bracket that opens on this line. "
            "Quote any text in it that holds brackets, ': ' or ' #'."
        )
    if re.fullmatch(r"\s+\w+:(?: +(?:[\w ]+|\[[\w, ]*\]))? *", line):
        return (
            "Check the indentation: keys of one entry start in the same column, "
            "and each has a colon."
        )
    return (
        "Check the indentation, and that brackets and quotes are closed. If a text holds ': ', "
        f"' #' or brackets, or starts with a sign such as ` or *, {_QUOTE_IT_MIDWAY}"
    )
