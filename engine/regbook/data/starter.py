"""A first spec for a data file: its columns listed, and one model that builds as it stands."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from regbook.data.cells import Hints
from regbook.data.columns import file_variable
from regbook.data.kinds import typed
from regbook.data.readers.formats import read_file
from regbook.data.table import Request
from regbook.data.variable import Variable
from regbook.errors import listing, refusal
from regbook.expressions.show import show
from regbook.expressions.tree import Name
from regbook.spec.schema import DataSource

MOST_REGRESSORS = 3
MOST_LEVELS = 8
MOST_LISTED = 1_000
ROWS_PER_COEFFICIENT = 10


def starter_spec(file: Path, path_in_spec: str) -> str:
    table, _ = read_file(file.parent, Request(DataSource(file=file.name)))
    variables = [
        typed(file_variable(table, Hints(name, mark=table.mark), file.name))
        for name in table.columns
    ]
    lines = [
        f"# A first spec for {_one_line(file.name)} ({table.rows:,} rows). Edit the model, then run `snakemake`.",
        f"title: {_scalar(file.stem)}",
        "",
        "data:",
        f"  file: {_scalar(path_in_spec)}",
        *([f"  sheet: {_scalar(table.sheet)}"] if table.sheet else []),
        "  # where: age >= 18          # keep only these rows",
        "  # missing: {income: [-9]}   # codes that mean missing",
        "",
        *_study(variables, table.rows, file.name),
        "",
        "# The file's columns. To set a label for the tables, uncomment `variables:` and the column's line.",
        "# variables:",
        *(f"#   {_entry(variable)}" for variable in variables[:MOST_LISTED]),
        *(
            [f"#   # and {len(variables) - MOST_LISTED:,} more"]
            if len(variables) > MOST_LISTED
            else []
        ),
    ]
    return "\n".join(lines) + "\n"


def _study(variables: Sequence[Variable], rows: int, file: str) -> Iterator[str]:
    usable = [variable for variable in variables if _is_usable(variable)]
    outcomes = [one for kind in ("indicator", "continuous") for one in usable if one.kind == kind]
    if not outcomes or rows < ROWS_PER_COEFFICIENT:
        yield from _summary_only(variables, file)
        return
    outcome = outcomes[0]
    regressors = _regressors(outcome, [variable for variable in usable if variable is not outcome])
    yield "models:"
    yield "  first:  # a guess, to show the form"
    yield f"    outcome: {_scalar(outcome.name)}"
    yield f"    regressors: [{', '.join(_scalar(show(Name(variable.name))) for variable in regressors)}]"
    if outcome.kind == "indicator":
        yield "    estimators: [lpm, logit, probit]"
    else:
        yield "    estimators: [ols]"
        yield "    # limits: {lower: 0}      # a censored outcome; then remove `estimators` to compare Tobit"
    yield "    # se: {cluster: state}    # the default is robust"


def _summary_only(variables: Sequence[Variable], file: str) -> Iterator[str]:
    known = [
        one
        for one in variables
        if not one.doubt and one.observed.size and np.isfinite(one.observed).all()
    ]
    if not known:
        doubts = " ".join(str(variable.doubt) for variable in variables[:3] if variable.doubt)
        raise refusal(
            f"'{file}' has no column that a model could use.",
            doubts or "Check that it holds a table.",
        )
    yield "# No column suggests a model, so this describes the data. A model looks like this:"
    yield "# models:"
    yield "#   first: {outcome: y, regressors: [x, z]}"
    yield "quantities:"
    yield f"  described: {{type: summary, of: [{', '.join(_scalar(one.name) for one in known[:MOST_LEVELS])}]}}"


def _is_usable(variable: Variable) -> bool:
    distinct = variable.observed
    if (
        variable.doubt
        or variable.period
        or distinct.size < 2
        or not np.isfinite(distinct).all()
        or "`" in variable.name
    ):
        return False
    name = variable.name.lower()
    counts_rows = distinct.size == variable.values.size and bool((np.diff(distinct) == 1).all())
    is_identifier = counts_rows or name in ("id", "nr") or name.endswith(("_id", " id", ".id"))
    return not is_identifier and (variable.kind != "categorical" or distinct.size <= MOST_LEVELS)


def _regressors(outcome: Variable, candidates: Sequence[Variable]) -> list[Variable]:
    """The first few that keep the sample and do not give the outcome away."""
    chosen: list[Variable] = []
    rows = ~np.isnan(outcome.values)
    least, coefficients = 0.9 * rows.sum(), 1
    for variable in candidates:
        shared = rows & ~np.isnan(variable.values)
        added = variable.observed.size - 1 if variable.kind == "categorical" else 1
        enough = shared.sum() >= max(least, ROWS_PER_COEFFICIENT * (coefficients + added))
        if enough and _overlaps(outcome, variable, np.flatnonzero(shared)):
            chosen.append(variable)
            rows, coefficients = shared, coefficients + added
        if len(chosen) == MOST_REGRESSORS:
            break
    return chosen


def _overlaps(outcome: Variable, variable: Variable, rows: np.ndarray) -> bool:
    x, y = variable.values[rows], outcome.values[rows]
    if not (np.ptp(x) and np.ptp(y)):
        return False
    if outcome.kind != "indicator":
        return bool(abs(np.corrcoef(x, y)[0, 1]) < 0.99)
    events, others = x[y == 1], x[y == 0]
    if variable.kind == "categorical":
        return np.array_equal(np.unique(events), np.unique(others))
    return bool(events.min() < others.max() and others.min() < events.max())


def _entry(variable: Variable) -> str:
    missing = f"; {variable.missing:,} missing" if variable.missing else ""
    about = str(variable.doubt) if variable.doubt else f"{_description(variable)}{missing}"
    return f"{_scalar(variable.name)}: {_scalar(variable.label or variable.name)}  # {_one_line(about)}"


def _description(variable: Variable) -> str:
    codes = variable.observed
    if not codes.size:
        return "empty"
    if variable.kind == "continuous":
        low, high = (
            variable.spell(code) if variable.period else f"{code:.6g}" for code in codes[[0, -1]]
        )
        return f"{'dates' if variable.period else 'continuous'}, {low} to {high}"
    labels = variable.value_labels
    levels = (
        f"{variable.spell(code)} = {labels[code]}" if code in labels else variable.spell(code)
        for code in codes
    )
    return f"{variable.kind}: {listing((level[:40] for level in levels), MOST_LEVELS)}"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _scalar(text: str) -> str:
    """Quoted where YAML needs it, inside brackets too."""
    style = None if text.isprintable() else '"'
    return yaml.safe_dump(
        [text], default_flow_style=True, default_style=style, allow_unicode=True, width=1 << 30
    )[1:-2]
