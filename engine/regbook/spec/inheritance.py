"""A model's keys after `defaults` and `extends`."""

from dataclasses import dataclass

from regbook.errors import Place
from regbook.spec.document import Keys
from regbook.spec.entries import ModelEntry
from regbook.spec.sections import Reader


@dataclass(frozen=True)
class Inherited:
    name: str
    entry: ModelEntry
    origins: dict[str, Keys]  # the entry in which each key was written
    additions: tuple[
        tuple[Keys, tuple[str, ...]], ...
    ] = ()  # each `add` that applies, with its entry
    damaged: bool = False

    def keys(self, key: str) -> Keys:
        return (*self.origins[key], key) if key in self.origins else ("models", self.name)

    def places(self, reader: Reader) -> dict[str, Place]:
        return {key: reader.place(*self.keys(key)) for key in ("", *self.origins)}


def inherit(
    reader: Reader, defaults: ModelEntry, entries: dict[str, ModelEntry]
) -> dict[str, Inherited]:
    if defaults.extends is not None:
        reader.refuse(
            ("defaults", "extends"),
            "'defaults' cannot extend a model.",
            "Move 'extends' into the models.",
        )
    root = _overlay(Inherited("", ModelEntry(), {}), defaults, ("defaults",), reader)
    done: dict[str, Inherited] = {}
    for name in entries:
        for pending in reversed(_lineage(name, entries, done, reader)):
            parent = done.get(entries[pending].extends or "", root)
            done[pending] = _overlay(parent, entries[pending], ("models", pending), reader)
    return {name: done[name] for name in entries}


def _lineage(
    name: str, entries: dict[str, ModelEntry], done: dict[str, Inherited], reader: Reader
) -> list[str]:
    """The model, its parent and so on, up to the first that is done."""
    lineage: list[str] = []
    current: str | None = name
    while current is not None and current in entries and current not in done:
        if current in lineage:
            circle = " -> ".join([*lineage[lineage.index(current) :], current])
            cause = f"Models extend each other in a circle: {circle}."
            reader.refuse(("models", lineage[-1], "extends"), cause, "Remove one 'extends'.")
            break
        lineage.append(current)
        if (current := entries[current].extends) is not None:
            reader.require(
                ("models", lineage[-1], "extends"), "model", current, reader.names("models")
            )
    return lineage


def _overlay(parent: Inherited, own: ModelEntry, keys: Keys, reader: Reader) -> Inherited:
    written = {
        key: getattr(own, key) for key in ModelEntry.model_fields if key in own.model_fields_set
    }
    additions = parent.additions
    extending = own.extends is not None
    if extending and "regressors" in written:
        additions = tuple(addition for addition in additions if addition[0] == ("defaults",))
    if "add" in written:
        additions = (*(additions if extending else ()), (keys, own.add))
    own_heading = (
        {"label": None} if extending and parent.origins.get("label") != ("defaults",) else {}
    )
    return Inherited(
        name=str(keys[-1]),
        entry=parent.entry.model_copy(update=own_heading | written),
        origins=parent.origins | dict.fromkeys(written, keys),
        additions=additions,
        damaged=parent.damaged or any(path[: len(keys)] == keys for path in reader.damaged),
    )
