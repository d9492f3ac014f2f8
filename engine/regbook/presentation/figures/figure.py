"""A finished figure, and which figures a spec gets."""

import re
from dataclasses import dataclass

from regbook.presentation.prose import Prose
from regbook.results.records import Results
from regbook.spec.display import FigureEntry
from regbook.spec.schema import Effects
from regbook.spec.study import Spec


@dataclass(frozen=True)
class Figure:
    """The title and note are not drawn: a paper sets its own."""

    name: str
    title: str
    note: str
    svg: bytes
    pdf: bytes
    inches: tuple[float, float]
    missing_characters: str = ""  # of its labels, which the PDF's fonts lack

    @property
    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.svg": self.svg, f"figures/{self.name}.pdf": self.pdf}


def draw_figure(name: str, entry: FigureEntry, spec: Spec, results: Results) -> Figure:
    from regbook.presentation.figures.draw import draw

    return draw(name, entry, Prose(spec, results))


def figure_entries(spec: Spec, results: Results) -> dict[str, FigureEntry]:
    """The spec's own, then a specification curve for each model with `vary` that has effects and no curve yet."""
    entries = dict(spec.figures)
    for model, quantity in _varied_effects(spec, results).items():
        curves = (entry for entry in spec.figures.values() if entry.type == "specification_curve")
        if not any(entry.models is None or model in entry.models for entry in curves):
            name = re.sub(r"[^\w-]", "_", model) + "_specifications"
            while name.casefold() in map(str.casefold, entries):
                name += "_"
            entries[name] = FigureEntry(
                type="specification_curve", models=(model,), quantity=quantity
            )
    return entries


def _varied_effects(spec: Spec, results: Results) -> dict[str, str]:
    """Each varied model's first quantity of effects."""
    varied = {column.key: column.varied_from for column in results.columns if column.varied_from}
    if not varied:
        return {}
    found = {
        (varied.get(row.column), row.quantity)
        for row in results.estimates
        if row.estimate is not None
    }
    effects = [name for name, quantity in spec.quantities.items() if isinstance(quantity, Effects)]
    firsts = {
        model: next((name for name in effects if (model, name) in found), "")
        for model in varied.values()
    }
    return {model: name for model, name in firsts.items() if name}
