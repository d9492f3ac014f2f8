"""A model's keys after `defaults` and `extends`."""

from dataclasses import dataclass
from typing import NamedTuple

from regbook.errors import Place
from regbook.spec.document import Keys
from regbook.spec.entries import ModelEntry
from regbook.spec.sections import Reader

DEFAULTS = ("defaults",)  # the keys that lead to that entry


class Addition(NamedTuple):
    """The terms of one `add`, and the entry in which it was written."""

    keys: Keys
    terms: tuple[str, ...]


@dataclass(frozen=True)
class Inherited:
    """A model's entry with all that it inherits, and where each part of it was written."""

    name: str
    entry: ModelEntry
    origins: dict[str, Keys]  # the entry in which each key was written
    additions: tuple[Addition, ...] = ()  # each `add` that applies
    damaged: bool = False  # it, or an entry that it inherits from, has a fault

    def keys(self, key: str) -> Keys:
        """The way from the top of the spec to a key, or to the model if no entry has that key."""
        if key in self.origins:
            return (*self.origins[key], key)
        return ("models", self.name)

    def places(self, reader: Reader) -> dict[str, Place]:
        """The file and line of each key, and under the empty key those of the model."""
        places = {}
        for key in ("", *self.origins):
            places[key] = reader.place(*self.keys(key))
        return places


def inherit(
    reader: Reader, defaults: ModelEntry, entries: dict[str, ModelEntry]
) -> dict[str, Inherited]:
    """Lays each model's entry over the model that it extends, or else over the defaults."""
    if defaults.extends is not None:
        reader.refuse(
            ("defaults", "extends"),
            "'defaults' cannot extend a model.",
            "Move 'extends' into the models.",
        )
    nothing = Inherited("", ModelEntry(), {})
    root = _overlay(nothing, defaults, DEFAULTS, reader)

    done: dict[str, Inherited] = {}
    for name in entries:
        # Parents come before their children.
        for pending in reversed(_lineage(name, entries, done, reader)):
            entry = entries[pending]
            parent = done.get(entry.extends or "", root)
            done[pending] = _overlay(parent, entry, ("models", pending), reader)
    return {name: done[name] for name in entries}


def _lineage(
    name: str, entries: dict[str, ModelEntry], done: dict[str, Inherited], reader: Reader
) -> list[str]:
    """The model, its parent and so on, short of the first that is done."""
    lineage: list[str] = []
    while name in entries and name not in done:
        lineage.append(name)
        parent = entries[name].extends
        if parent is None:
            break

        keys = ("models", name, "extends")
        reader.require(keys, "model", parent, reader.names("models"))
        if parent in lineage:
            circle = [*lineage[lineage.index(parent) :], parent]
            cause = f"Models extend each other in a circle: {' -> '.join(circle)}."
            reader.refuse(keys, cause, "Remove one 'extends'.")
            break
        name = parent
    return lineage


def _overlay(parent: Inherited, own: ModelEntry, keys: Keys, reader: Reader) -> Inherited:
    """The parent, with the keys that were written in the entry `own`, which stands at `keys`."""
    written = {}
    for key in ModelEntry.model_fields:
        if key in own.model_fields_set:
            written[key] = getattr(own, key)

    changes = dict(written)
    if own.bounds:  # each of the two stands in place of the other
        changes.setdefault("outcome", ())
    elif own.outcome:
        changes["bounds"] = None
    if own.extends is not None and parent.origins.get("label") != DEFAULTS:
        changes.setdefault("label", None)  # a model's label heads its own columns alone

    has_fault = any(path[: len(keys)] == keys for path in reader.damaged)
    return Inherited(
        name=str(keys[-1]),
        entry=parent.entry.model_copy(update=changes),
        origins=parent.origins | dict.fromkeys(written, keys),
        additions=_additions(parent, own, keys),
        damaged=parent.damaged or has_fault,
    )


def _additions(parent: Inherited, own: ModelEntry, keys: Keys) -> tuple[Addition, ...]:
    """Each `add` that applies to the entry `own`."""
    extending = own.extends is not None
    additions = parent.additions
    if extending and "regressors" in own.model_fields_set:
        # New regressors replace all that the parent models had, but not what the defaults add.
        additions = tuple(each for each in additions if each.keys == DEFAULTS)
    if "add" not in own.model_fields_set:
        return additions

    own_addition = Addition(keys, own.add)
    if extending:
        return (*additions, own_addition)
    return (own_addition,)  # like any other key, it replaces that of the defaults
