"""A spec as plain mappings, lists and text, from YAML or Python. Nothing here knows its keys."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from regbook.encoding import encoding_of
from regbook.errors import Fault, Place, refusal

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
MAX_NESTING = 20

Keys = tuple[str | int, ...]
Tree = Any  # a dict, a list, text, or None for a key without a value


@dataclass
class Document:
    """A tree with the line of each key. `faults` are those that left the rest readable."""

    file: str
    tree: Tree = None
    lines: dict[Keys, int] = field(default_factory=dict)
    faults: list[tuple[Keys, Fault]] = field(default_factory=list)
    size: int = 0

    def place(self, *keys: str | int) -> Place:
        """Where these keys were written, or else their nearest parent."""
        return nearest_place(self.file, self.lines, keys)

    def count(self, keys: Keys, value: object) -> None:
        """Refuses a spec that grows too large or deep, as aliases can make a small file do."""
        self.size += 1 + (len(value) // 20 if isinstance(value, str) else 0)
        if self.size > MAX_VALUES:
            cause = f"The spec holds more than {MAX_VALUES:,} values once its aliases are expanded."
            raise refusal(cause, "Split it into several specs.", self.place(*keys))
        if len(keys) > MAX_NESTING:
            cause = f"The spec nests more than {MAX_NESTING} levels deep."
            raise refusal(cause, "Check its brackets and indentation.", self.place(*keys))


def nearest_place(file: str, lines: Mapping[Keys, int], keys: Keys) -> Place:
    """The line of these keys, or of the nearest parent that has one."""
    for depth in range(len(keys), -1, -1):
        if keys[:depth] in lines:
            return Place(file, lines[keys[:depth]])
    return Place(file)


def read_document(source: Path | Mapping[Any, Any]) -> Document:
    """The document of a YAML file, or of a mapping from Python."""
    if isinstance(source, Mapping):
        document = Document("spec")
        document.tree = _from_python(source, (), document)
        return document
    from regbook.spec.yaml_tree import read_yaml

    return read_yaml(_plain_indentation(_read_text(source)), str(source))


def _read_text(path: Path) -> str:
    place = Place(str(path))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        cause = f"Cannot read the spec: {error.strerror}."
        raise refusal(cause, "Check its path.", place) from None
    if len(content) > MAX_BYTES:
        cause = f"The spec is larger than {MAX_BYTES:,} bytes."
        raise refusal(cause, "Split it, or check that it is a spec.", place)
    try:
        return content.decode(encoding_of(content)).removeprefix("\ufeff")
    except UnicodeError:
        raise refusal("The spec is not text.", "Save it as plain text in UTF-8.", place) from None


def _plain_indentation(text: str) -> str:
    """YAML indents with spaces. Tabs stand for them, unless both occur and leave a guess."""
    text = re.sub(r"\r\n?", "\n", text)
    text = re.sub(r"(?m)^[ \xa0]+|(?<=[:,-])\xa0+", lambda gap: " " * len(gap[0]), text)
    text = re.sub(r"(?m)^[ \t]+(?=#|$)", lambda gap: " " * len(gap[0]), text)
    if re.search(r"(?m)^ +[^ #\n]", text):
        return text
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)


def _from_python(value: object, keys: Keys, document: Document) -> Tree:
    """Numbers and booleans become the text that a file would hold, so both take one path."""
    document.count(keys, value)
    if isinstance(value, Mapping):
        named = {_as_text(key, keys, document): item for key, item in value.items()}
        if len(named) < len(value):
            cause = f"{dotted(keys)} has a key twice, as a number and as text."
            raise refusal(cause, "Keep one.", document.place())
        return {key: _from_python(item, (*keys, key), document) for key, item in named.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | set | frozenset):
        return [_from_python(item, (*keys, index), document) for index, item in enumerate(value)]
    return None if value is None else _as_text(value, keys, document)


def _as_text(value: object, keys: Keys, document: Document) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | Integral | Real | date | os.PathLike):
        return str(value)
    cause = f"{dotted(keys)} holds a {type(value).__name__}."
    raise refusal(cause, "Use text, numbers, booleans, lists and dicts.", document.place())


def dotted(keys: Keys) -> str:
    """Keys as messages name them: `models.main.se`."""
    return ".".join(key for key in keys if isinstance(key, str)) or "The spec"
