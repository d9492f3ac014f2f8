"""Keeps drawn figures, so that editing a table, or a label that a figure does not show, draws nothing again."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from regbook.pipeline.cache import Cache
from regbook.pipeline.versions import digest, display_digest
from regbook.presentation.figures.draw import draw_figure
from regbook.presentation.figures.figure import Figure
from regbook.results.records import Results
from regbook.spec.display import FigureEntry
from regbook.spec.schema import VariableEntry
from regbook.spec.study import Spec


@dataclass(frozen=True)
class Drawn:
    figure: Figure  # with its PDF in base 64
    variables: dict[str, str]  # the entries that drawing it looked up


class Watched(Mapping[str, VariableEntry]):
    """A spec's variables, noting which are looked up."""

    def __init__(self, entries: Mapping[str, VariableEntry]) -> None:
        self.entries = entries
        self.seen: dict[str, str] = {}

    def __getitem__(self, name: str) -> VariableEntry:
        self.seen[name] = repr(self.entries.get(name))
        return self.entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


def cached_figure(
    folder: Path, name: str, entry: FigureEntry, spec: Spec, results: Results
) -> Figure:
    models = [(model.name, model.sample, model.label) for model in spec.models]
    inputs = (
        display_digest(),
        results.provenance,
        name,
        entry,
        models,
        spec.quantities,
        spec.likelihoods,
    )
    cache, key = Cache(folder), digest(*inputs)
    drawn = cache.get(key, Drawn)
    if drawn and all(
        repr(spec.variables.get(variable)) == seen for variable, seen in drawn.variables.items()
    ):
        return replace(drawn.figure, pdf=b64decode(drawn.figure.pdf))
    watched = Watched(spec.variables)
    figure = draw_figure(name, entry, replace(spec, variables=watched), results)
    cache.put(key, Drawn(replace(figure, pdf=b64encode(figure.pdf)), watched.seen))
    cache.trim()
    return figure
