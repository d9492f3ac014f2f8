"""The data: how the file's rows become each column's sample, and how each variable was read."""

import re

from regbook.errors import counted
from regbook.presentation.digits import count
from regbook.presentation.prose import Prose, grouped
from regbook.presentation.report.passage import Field, Grid, Passage, filled_grid
from regbook.presentation.report.provenance import data_files, file_name
from regbook.presentation.tables.conditions import condition_code as condition
from regbook.results.records import Column, VariableRecord

_MOST_SAMPLES = 60
_MOST_LEVELS = 6


def data_and_samples(prose: Prose) -> tuple[Passage, ...]:
    file, source = data_files(prose.spec, prose.results)[0]
    text = f"The data are {counted(file.rows, 'row')} from {file_name(file)}."
    if prose.spec.data.where:
        text += f" The study keeps those where {condition(prose.spec.data.where, prose.labels)}."
    samples = grouped(
        prose.results.columns, lambda column: (column.losses, _weighted_count(prose, column))
    )
    flows = [_flow(prose, columns, file.rows) for columns in list(samples.values())[:_MOST_SAMPLES]]
    if (more := len(samples) - len(flows)) > 0:
        flows.append(
            Passage(
                text=f"Left out here: {counted(more, 'further sample')}, which results.json lists."
            )
        )
    return Passage(text=f"{text} Source: {source}" if source else text), *flows, _variables(prose)


def _weighted_count(prose: Prose, column: Column) -> float | None:
    return prose.fit.get((column.key, "n")) if column.weight_kind == "frequency" else None


def _flow(prose: Prose, columns: list[Column], rows: int) -> Passage:
    losses = columns[0].losses
    steps = [
        ("In the data", count(rows)),
        *(
            ("Left out: " + re.sub(r"`(.+?)`", r"“\1”", loss.reason), count(-loss.rows))
            for loss in losses
        ),
        ("In the sample", count(rows - sum(loss.rows for loss in losses))),
    ]
    if weighted := _weighted_count(prose, columns[0]):
        steps.append(("Observations, counting frequency weights", count(weighted)))
    grid = Grid((Field("Step", 0.6), Field("Rows", 0.15, "number")), tuple(steps))
    return Passage(
        "Sample" if len(columns) == len(prose.columns) else f"Sample: {prose.several(columns)}",
        grid=grid,
    )


def _variables(prose: Prose) -> Passage:
    fields = (
        Field("Name", 0.18, "code"),
        Field("Label", 0.27),
        Field("Type", 0.25),
        Field("Definition", 0.2, "code"),
        Field("Missing", 0.1, "number"),
    )
    bases = _base_levels(prose)
    rows: list[tuple[str, ...]] = [
        (
            name,
            label if (label := prose.labels.variable(name)) != name else "",
            _type(prose, name, record, bases.get(name, [])),
            record.definition,
            count(record.missing),
        )
        for name, record in prose.results.variables.items()
    ]
    return Passage("Variables", grid=filled_grid(fields, rows))


def _base_levels(prose: Prose) -> dict[str, list[str]]:
    """A variable's base may differ between samples."""
    parts = dict.fromkeys(
        term.parts[0]
        for column in prose.results.columns
        for term in column.terms
        if term.status == "base" and len(term.parts) == 1 and not term.parts[0].expression
    )
    found = grouped(parts, lambda part: part.variables[0])
    return {
        name: [prose.labels.level(name, part.level or "") for part in each]
        for name, each in found.items()
    }


def _type(prose: Prose, name: str, record: VariableRecord, bases: list[str]) -> str:
    base = f"; base {' or '.join(bases)}" if bases else ""
    if record.kind != "categorical":
        return f"{record.kind.capitalize()}{', used as categories' * bool(bases)}{base}"
    if not 0 < len(record.levels) <= _MOST_LEVELS:
        return (
            f"Categorical, {counted(len(record.levels), 'level')}{base}"
            if record.levels
            else f"Categorical{base}"
        )
    return (
        f"Categorical: {', '.join(prose.labels.level(name, code) for code in record.levels)}{base}"
    )
