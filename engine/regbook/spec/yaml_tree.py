"""Builds a document from YAML's events.

That way text stays text (`no` is not false, nor `010` eight), each key keeps its line, and the
limits on size hold while the file is being read.
"""

import re
from typing import cast

import yaml

from regbook.errors import Fault, Place, RegbookError, refusal
from regbook.spec.document import Document, Keys, Tree
from regbook.spec.quoting import QUOTE_IT, cut_at_hash, lacks_space, split_at_comma, syntax_remedy

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_TYPESET_QUOTES = re.compile(r"[“„]([^“”]*)[“”]|‘([^‘]*)’")


def read_yaml(text: str, file: str) -> Document:
    """The document of a YAML text. `file` names it in messages."""
    try:
        return _Builder(text, file).build()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(int(error.character))), 0)) + 1
        cause = "The spec holds a control character."
        raise refusal(cause, "Save it as plain text.", Place(file, line)) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> RegbookError:
    """An unclosed bracket or quote is noticed late, so it is reported where it opened."""
    unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
    mark = (unclosed and error.context_mark) or error.problem_mark
    lines = text.splitlines() or [""]
    line = min(mark.line if mark else 0, len(lines) - 1)
    if line and lacks_space(lines[line - 1]) and "mapping values" in (error.problem or ""):
        line -= 1  # `key:value` is read as text that runs on into the next line
    cause = f"This is not valid YAML: {error.problem}."
    return refusal(cause, syntax_remedy(lines[line]), Place(file, line + 1))


class _Builder:
    """`stop` makes a fault that ends the reading, and `flag` notes one that does not."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.events = yaml.parse(text, Loader=_LOADER)
        self.document = Document(file)
        self.anchors: dict[str, Tree] = {}

    def build(self) -> Document:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                tree = self.value(event, ())
                if tree and self.document.tree:
                    cause = "A second document starts here, after '---'."
                    raise self.stop(event, cause, "Keep one study per file.")
                self.document.tree = self.document.tree or tree
        return self.document

    def stop(self, event: yaml.Event, cause: str, remedy: str) -> RegbookError:
        return refusal(cause, remedy, Place(self.document.file, _line(event)))

    def flag(self, event: yaml.Event, keys: Keys, cause: str, remedy: str = QUOTE_IT) -> None:
        place = Place(self.document.file, _line(event))
        self.document.faults.append((keys, Fault(cause, remedy, place)))

    def value(self, event: yaml.NodeEvent, keys: Keys) -> Tree:
        self.document.lines.setdefault(keys, _line(event))
        self.document.count(keys, getattr(event, "value", None))
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, keys)
        if getattr(event, "tag", None):
            cause = "YAML takes '!' for a tag, and a spec has none."
            raise self.stop(event, cause, "Write 'not', or quote the text.")
        tree: Tree
        if isinstance(event, yaml.ScalarEvent):
            tree = self.scalar(event, keys)
        elif isinstance(event, yaml.SequenceStartEvent):
            tree = self.sequence(keys)
        else:
            tree = self.mapping(keys)
        if event.anchor:
            self.anchors[event.anchor] = tree
        return tree

    def alias(self, event: yaml.AliasEvent, keys: Keys) -> Tree:
        if event.anchor not in self.anchors:
            cause = f"No anchor &{event.anchor} is complete before *{event.anchor}."
            raise self.stop(event, cause, QUOTE_IT)
        return self.copy(self.anchors[event.anchor], keys)

    def copy(self, tree: Tree, keys: Keys) -> Tree:
        self.document.count(keys, tree)
        if isinstance(tree, dict):
            return {key: self.copy(item, (*keys, key)) for key, item in tree.items()}
        return [self.copy(item, (*keys, 0)) for item in tree] if isinstance(tree, list) else tree

    def scalar(self, event: yaml.ScalarEvent, keys: Keys) -> str | None:
        if event.style:
            return event.value
        following = self.following(event)
        for find_fault in split_at_comma, cut_at_hash:
            if cause := find_fault(event.value, following, keys):
                self.flag(event, keys, cause)
                break
        in_list = bool(keys) and isinstance(keys[-1], int)
        is_word_in_list = in_list and event.value  # as NULL is among missing codes
        return None if event.value in _NULLS and not is_word_in_list else _text(event)

    def following(self, event: yaml.Event) -> str:
        end = event.end_mark.index if event.end_mark else 0
        return self.text[end : end + 80]

    def sequence(self, keys: Keys) -> list[Tree]:
        items: list[Tree] = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            items.append(self.value(event, (*keys, len(items))))
        return items

    def mapping(self, keys: Keys) -> dict[str, Tree]:
        entries: dict[str, Tree] = {}
        while isinstance(event := next(self.events), yaml.NodeEvent):
            if not isinstance(event, yaml.ScalarEvent):
                cause = "A key must be a name, not a list, mapping or alias."
                raise self.stop(event, cause, QUOTE_IT)
            self.entry(event, keys, entries)
        return self.merged(entries, keys) if "<<" in entries else entries

    def entry(self, event: yaml.ScalarEvent, keys: Keys, entries: dict[str, Tree]) -> None:
        key = _text(event)
        previous = next(reversed(entries), "")
        first_line = self.document.lines.setdefault((*keys, key), _line(event))
        value = self.value(cast(yaml.NodeEvent, next(self.events)), (*keys, key))
        if value is None and self.is_stray(event) and isinstance(entries.get(previous), str):
            cause = f"YAML split '{entries[previous]}, {key}' at the comma."
            remedy = f"{QUOTE_IT} A list takes [brackets], and a decimal a point."
            self.flag(event, (*keys, previous), cause, remedy)
        elif key in entries:
            cause = f"'{key}' is repeated; it was first given on line {first_line}."
            self.flag(event, (), cause, "Keep one.")
        else:
            entries[key] = value

    def is_stray(self, key: yaml.ScalarEvent) -> bool:
        """No colon follows it, as for `b` in `{label: a, b}`."""
        return ":" not in key.value and not self.following(key).lstrip().startswith(":")

    def merged(self, entries: dict[str, Tree], keys: Keys) -> dict[str, Tree]:
        """YAML's `<<: *anchor`: a mapping's own keys win, then earlier anchors over later ones."""
        inherited = entries.pop("<<")
        merged: dict[str, Tree] = {}
        for source in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(source, dict):
                place = self.document.place(*keys, "<<")
                raise refusal("'<<' merges mappings only.", "Write <<: *anchor.", place)
            merged |= {key: value for key, value in source.items() if key not in merged}
        return merged | entries


def _text(event: yaml.ScalarEvent) -> str:
    """Quotes that a word processor has curled still quote."""
    quoted = None if event.style else _TYPESET_QUOTES.fullmatch(event.value)
    if quoted is None:
        return event.value
    return quoted[1] or quoted[2] or ""


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
