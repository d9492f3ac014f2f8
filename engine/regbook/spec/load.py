"""Reads and validates a spec, and reports all its faults at once."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from regbook.spec import references
from regbook.spec.defaults import default_effect_scales
from regbook.spec.display import FigureEntry
from regbook.spec.document import Keys, Tree, read_document
from regbook.spec.entries import ControlSet, ModelEntry
from regbook.spec.fields import unticked
from regbook.spec.inheritance import Inherited, inherit
from regbook.spec.models import build_models, estimators_of, placed_terms
from regbook.spec.schema import (
    AnyQuantity,
    DataSource,
    Effects,
    Likelihood,
    Summary,
    VariableEntry,
    long_data,
)
from regbook.spec.sections import Reader, check_file_names
from regbook.spec.study import Spec, Term
from regbook.spec.tables import TableEntry

MAX_ENTRIES = 1_000


def load_spec(
    source: Path | Mapping[Any, Any],
    *,
    name: str | None = None,
    estimators: Collection[str] | None = None,
) -> Spec:
    """`estimators` are the built-in names to check against; None skips that check."""
    reader = Reader(read_document(source))
    path = None if isinstance(source, Mapping) else source
    data = reader.section(DataSource, long_data(reader.tree.get("data")), ("data",)) or DataSource()
    variables = reader.each(
        "variables", lambda value, keys: reader.section(VariableEntry, _long(value, "label"), keys)
    )
    controls = reader.each("controls", lambda value, keys: _control_set(reader, value, keys))
    likelihoods = reader.all_of("likelihoods", Likelihood)
    entries = _entries(reader, likelihoods, estimators)
    quantities = _quantities(reader, entries, data.panel)
    tables, figures = reader.all_of("tables", TableEntry), reader.all_of("figures", FigureEntry)
    _check_outputs(reader, entries, likelihoods, quantities, tables, figures)
    if not isinstance(reader.tree.get("title"), str | None):
        reader.refuse(("title",), "The title must be text.", "Quote it.")
    reader.raise_faults()
    return Spec(
        name=name or (path.stem if path else "study"),
        file=reader.document.file,
        folder=path.parent if path else Path(),
        title=reader.tree.get("title"),
        data=data,
        variables={unticked(name): entry for name, entry in variables.items()},
        controls=controls,
        likelihoods=likelihoods,
        models=tuple(build_models(reader, entries, controls, data.panel)),
        quantities=quantities,
        tables=None if reader.tree.get("tables") is None else tables,
        figures=figures,
        default_quantities=reader.tree.get("quantities") is None,
        lines=reader.document.lines,
    )


def _long(value: Tree, key: str) -> Tree:
    return {key: value} if isinstance(value, str) else value


def _control_set(reader: Reader, value: Tree, keys: Keys) -> tuple[Term, ...] | None:
    written = reader.section(ControlSet, {"terms": value}, keys)
    return placed_terms(reader, written.terms, keys, control_set=str(keys[-1])) if written else None


def _entries(
    reader: Reader, likelihoods: Mapping[str, Likelihood], built_in: Collection[str] | None
) -> dict[str, Inherited]:
    if len(reader.names("models")) > MAX_ENTRIES:
        reader.refuse(
            ("models",), f"The spec has more than {MAX_ENTRIES:,} models.", "Split it into several."
        )
        reader.raise_faults()
    for name, likelihood in likelihoods.items():
        if ("likelihoods", name) not in reader.damaged:
            references.check_likelihood(reader, name, likelihood, built_in or ())
    known = None if built_in is None else (*built_in, *reader.names("likelihoods"))
    defaults = (
        reader.section(ModelEntry, reader.tree.get("defaults"), ("defaults",)) or ModelEntry()
    )
    references.check_entry(reader, defaults, ("defaults",), known)
    written = reader.all_of("models", ModelEntry)
    for name, entry in written.items():
        references.check_entry(reader, entry, ("models", name), known)
    entries = inherit(reader, defaults, written)
    for entry_with_parents in entries.values():
        references.check_model(reader, entry_with_parents)
    if not (entries or reader.names("quantities") or reader.damaged):
        reader.refuse(
            ("models",),
            "The spec has no models.",
            "Add 'models', each with 'outcome' and 'regressors'.",
        )
    return entries


def _quantities(
    reader: Reader, entries: Mapping[str, Inherited], panel: str | None
) -> dict[str, AnyQuantity]:
    if reader.tree.get("quantities") is None:
        return _default_quantities(entries)
    return {
        name: quantity.model_copy(update={"se": quantity.se.in_panel(panel)})
        if isinstance(quantity, Summary)
        else quantity
        for name, quantity in reader.each("quantities", reader.quantity).items()
    }


def _default_quantities(entries: Mapping[str, Inherited]) -> dict[str, AnyQuantity]:
    models: dict[str, tuple[str, ...]] = {}  # by scale
    for name, entry in entries.items():
        for scale in default_effect_scales(estimators_of(entry)):
            models[scale] = (*models.get(scale, ()), name)
    further = {f"effects_{scale}": Effects(scale=scale, models=models[scale]) for scale in models}
    return {"effects": Effects(), **further}


def _check_outputs(
    reader: Reader,
    entries: Mapping[str, Inherited],
    likelihoods: Mapping[str, Likelihood],
    quantities: Mapping[str, AnyQuantity],
    tables: Mapping[str, TableEntry],
    figures: Mapping[str, FigureEntry],
) -> None:
    scales = (
        *references.SCALES,
        *(scale for likelihood in likelihoods.values() for scale in likelihood.scales),
    )
    for section in ("quantities", "tables", "figures"):
        check_file_names(reader, section)
    for name, quantity in quantities.items() if reader.names("quantities") else ():
        references.check_quantity(reader, name, quantity, scales)
        references.check_selective(reader, quantity, ("quantities", name), entries)
    known = (*references.BUILT_IN_QUANTITIES, *quantities, *reader.names("quantities"))
    for name, table in tables.items():
        references.check_table(reader, name, table, known, entries)
    for name, figure in figures.items():
        references.check_figure(reader, name, figure, known, scales)
        references.check_selective(reader, figure, ("figures", name), entries)
