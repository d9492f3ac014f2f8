"""Validates a document entry by entry, so that one fault hides no other and unused types are never built."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar, get_args

from pydantic import ValidationError

from regbook.errors import Fault, Faults, RegbookError, refusal
from regbook.spec.document import Document, Keys, Tree, dotted
from regbook.spec.entries import SpecFile
from regbook.spec.faults import explain, unknown_key
from regbook.spec.fields import Section
from regbook.spec.habits import nearest
from regbook.spec.schema import AnyQuantity

S = TypeVar("S", bound=Section)
T = TypeVar("T")

MAX_FAULTS = 100
MAX_TERMS = 2_000_000
QUANTITY_TYPES = {
    kind.model_fields["type"].default: kind for kind in get_args(get_args(AnyQuantity)[0])
}


class Reader:
    """Gathers faults. An entry with one is `damaged`: its sound keys are still read, but it is not blamed for gaps."""

    def __init__(self, document: Document) -> None:
        if not isinstance(document.tree, dict) or not document.tree:
            remedy = "Start with 'data: FILE' and 'models:'."
            raise refusal(
                "The spec is empty, or is not a mapping of keys to values.",
                remedy,
                document.place(),
            )
        self.document = document
        self.tree: dict[str, Tree] = document.tree
        self.place = document.place
        self.faults = Faults()
        self._terms = 0
        for _, fault in document.faults:
            self._note(fault)
        self.damaged: set[Keys] = set()
        self._misquoted = {
            keys[:-1] if isinstance(keys[-1], int) else keys for keys, _ in document.faults if keys
        }
        for name in self.tree:
            if name not in SpecFile.written_keys():
                fault = unknown_key((name,), SpecFile.written_keys())
                self._note(replace(fault, place=self.place(name)))
                self.damaged.add(())

    def refuse(self, keys: Keys, cause: str, remedy: str = "") -> None:
        self._note(Fault(cause, remedy, self.place(*keys)))
        self.damaged.add(keys[:2])

    def raise_faults(self) -> None:
        self.faults.found.sort(key=lambda fault: (fault.place and fault.place.line) or 0)
        self.faults.raise_any()

    def _note(self, fault: Fault) -> None:
        if len(self.faults.found) >= MAX_FAULTS:
            raise RegbookError(
                *self.faults.found,
                Fault("There are more faults.", "Mend these first.", fault.place),
            )
        self.faults.found.append(fault)

    def spend_terms(self, count: int, keys: Keys) -> None:
        self._terms += count
        if self._terms > MAX_TERMS:
            cause = f"The models together have more than {MAX_TERMS:,} terms."
            raise refusal(cause, "Split the spec into several.", self.place(*keys))

    def require(self, keys: Keys, kind: str, name: str, known: Iterable[str]) -> None:
        if name not in known:
            self.refuse(keys, f"{dotted(keys)}: There is no {kind} '{name}'.", nearest(name, known))

    def is_misquoted(self, keys: Keys) -> bool:
        """YAML mangled this value, which is reported already."""
        return any(keys[:depth] in self._misquoted for depth in range(len(keys) + 1))

    def names(self, section: str) -> dict[str, Tree]:
        """A section's entries as written, sound or not."""
        entries = self.tree.get(section)
        return entries if isinstance(entries, dict) else {}

    def each(self, section: str, read: Callable[[Tree, Keys], T | None]) -> dict[str, T]:
        if not isinstance(self.tree.get(section), dict | None):
            self.refuse(
                (section,),
                f"'{section}' must be a mapping.",
                "Give each entry a name, as in 'main: ...'.",
            )
        entries = {
            name: read(value, (section, name)) for name, value in self.names(section).items()
        }
        return {name: entry for name, entry in entries.items() if entry is not None}

    def all_of(self, section: str, kind: type[S]) -> dict[str, S]:
        return self.each(section, lambda value, keys: self.section(kind, value, keys))

    def section(self, kind: type[S], value: Tree, keys: Keys) -> S | None:
        """The entry without its faulty keys, or None if too little is left."""
        try:
            return kind.model_validate({} if value is None else value)
        except ValidationError as error:
            faulty = self._report(error, keys)
        try:
            sound = (
                {key: item for key, item in value.items() if key not in faulty}
                if isinstance(value, dict)
                else {}
            )
            return kind.model_validate(sound)
        except ValidationError:
            return None

    def quantity(self, value: Tree, keys: Keys) -> AnyQuantity | None:
        written = value.get("type") if isinstance(value, dict) else None
        if not isinstance(written, str):
            self.refuse(keys, f"{dotted(keys)} needs a type.", "Write it as in {type: effects}.")
            return None
        self.require((*keys, "type"), "type of quantity", written, QUANTITY_TYPES)
        return (
            self.section(QUANTITY_TYPES[written], value, keys)
            if written in QUANTITY_TYPES
            else None
        )

    def _report(self, error: ValidationError, keys: Keys) -> set[str | int]:
        self.damaged.add(keys)
        details = error.errors(include_url=False)
        for detail in details:
            path = self._written((*keys, *detail["loc"]), absent_last=detail["type"] == "missing")
            follows_from_another = detail["type"] == "too_short" and len(details) > 1
            if not (follows_from_another or self.is_misquoted(path)):
                self._note(replace(explain(detail, path), place=self.place(*path)))
        return {detail["loc"][0] for detail in details if detail["loc"]}

    def _written(self, location: Keys, *, absent_last: bool) -> Keys:
        """pydantic's location without the steps that short forms and unions put into it."""
        path: list[str | int] = []
        tree: Tree = self.tree
        for step in location:
            if step in (
                tree
                if isinstance(tree, dict)
                else range(len(tree))
                if isinstance(tree, list)
                else ()
            ):
                path.append(step)
                tree = tree[step]
        return (*path, location[-1]) if absent_last else tuple(path)


def check_file_names(reader: Reader, section: str) -> None:
    """These names become file names, on systems that ignore case and reserve some words."""
    seen: dict[str, str] = {}
    for name in reader.names(section):
        reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name)
        if (
            reserved
            or len(name.encode(errors="replace")) > 120
            or not re.fullmatch(r"\w([\w .-]*\w)?", name)
        ):
            remedy = "Use a short name of letters, digits, '_' and '-'; the words to show go in a title or label."
            reader.refuse(
                (section, name), f"'{name}' under '{section}' cannot be a file's name.", remedy
            )
        elif (other := seen.setdefault(name.casefold(), name)) != name:
            reader.refuse(
                (section, name), f"'{name}' and '{other}' would share one file.", "Rename one."
            )
