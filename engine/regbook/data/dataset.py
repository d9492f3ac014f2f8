"""The variables that a spec uses, from its data file or a data frame."""

import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from regbook.arrays import Bools
from regbook.data import roles
from regbook.data.binding import Binder
from regbook.data.cells import Hints
from regbook.data.coding import Aligned, Coding, Described
from regbook.data.columns import file_variable, without
from regbook.data.kinds import with_truths
from regbook.data.panel import Timeline, timeline
from regbook.data.readers.formats import read_file, read_frame
from regbook.data.screening import data_notes, screen
from regbook.data.table import Request, Table
from regbook.data.variable import Variable
from regbook.errors import Faults, did_you_mean, located, refusal
from regbook.expressions.parse import parse
from regbook.expressions.tree import Name, Node, names
from regbook.results.records import DataFile, Note, VariableRecord
from regbook.spec.schema import DataSource
from regbook.spec.study import Spec
from regbook.spec.uses import variable_uses

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_RECORDED_LEVELS = 2_000  # more are identifiers, which results do not list


class Dataset:
    """Every variable has all the file's rows. `kept` marks those that `data.where` keeps."""

    def __init__(self, spec: Spec, file: DataFile, *, strict: bool = True) -> None:
        self.spec = spec
        self.file = file
        self.rows = file.rows
        self.kept: Bools | None = None
        self.notes: tuple[Note, ...] = ()
        self.variables: dict[str, Variable] = {}
        self.columns: dict[str, Variable] = {}  # the file's own, before any `from` replaces one
        self._binder = Binder(self._named, lambda: self._timeline, self.rows, strict=strict)

    def __contains__(self, name: object) -> bool:
        return name in self.variables or name in self._binder.made

    def __getitem__(self, name: str) -> Variable:
        return self._binder.variable(name)

    def _named(self, name: str) -> Variable:
        if name not in self.variables:
            raise refusal(f"There is no variable '{name}'.", did_you_mean(name, self.variables))
        return self.variables[name]

    @cached_property
    def _timeline(self) -> Timeline:
        unit, time = self.spec.data.panel, self.spec.data.time
        if time is None:
            raise refusal(
                "lag() needs to know the order of rows.",
                "Name the period's variable in `data.time`.",
            )
        with located(self.spec.place("data", "time")):
            return timeline(self[time], self[unit] if unit else None)

    def bind(self, node: Node) -> Node:
        """The expression in numbers alone. `lag` and `mean` become names that this dataset knows."""
        return self._binder.bind(node)

    def evaluate(self, node: Node, rows: Bools | None = None) -> Variable:
        """With `rows`, `mean()` averages over those rows only."""
        if rows is None:
            return self._binder.evaluate(node)
        return replace(
            self._binder, mean_rows=rows, made={}, origins=dict(self._binder.origins)
        ).evaluate(node)

    def holds(self, text: str) -> Bools:
        """Where a condition is true: neither zero nor missing."""
        return np.abs(self._binder.numbers(self._binder.numeric(parse(text)))) > 0

    def records(self) -> dict[str, VariableRecord]:
        return {name: self.record(variable) for name, variable in self.variables.items()}

    def record(self, variable: Variable) -> VariableRecord:
        codes: Iterable[float] = sorted(variable.value_labels)
        if variable.kind == "indicator":
            codes = (0.0, 1.0)
        elif variable.kind == "categorical" and variable.observed.size <= MOST_RECORDED_LEVELS:
            codes = variable.in_display_order(variable.observed).tolist()
        spelled = {code: variable.spell(code) for code in codes}
        levels = {text: variable.value_labels.get(code, text) for code, text in spelled.items()}
        entry = self.spec.variables.get(variable.name)
        return VariableRecord(
            variable.kind,
            variable.label,
            levels,
            (entry and entry.definition) or "",
            variable.missing,
            variable.period,
        )

    def origin(self, name: str) -> Node:
        """The `lag` or `mean` that a name from `bind` stands for, or else the name."""
        return self._binder.origins.get(name, Name(name))

    def derive(self, name: str, node: Node) -> Variable:
        """A `from`, which reads the file's column where it uses its own name."""
        redefines = name in names(node)
        binder = replace(self._binder, made={}, origins={}) if redefines else self._binder
        variable = with_truths(binder.evaluate(node))
        definition = None if redefines else binder.bind(node)
        return replace(variable, name=name, label="", definition=definition)


def load_dataset(spec: Spec, frame: "DataFrame | None" = None) -> Dataset:
    """Reads only the columns that the spec uses. A frame takes the place of the spec's file, and is never changed."""
    dataset = _load(spec, frame)
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()  # it would hold on to the columns that were widened
    return dataset


def _load(spec: Spec, frame: "DataFrame | None") -> Dataset:
    derived = roles.definitions(spec)
    uses = roles.with_sources(spec, variable_uses(spec), derived)
    request = Request(spec.data, _file_names(uses, derived))
    with located(spec.place("data", "file")):
        table, file = (
            read_file(spec.folder, request) if frame is None else read_frame(frame, request)
        )
    _refuse_unknown(spec, uses, derived, table)
    dataset = Dataset(spec, file)
    _fill(dataset, table, spec.data, derived, Described(spec))
    screen(dataset.variables, spec)
    dataset.notes = data_notes(table, dataset.variables, spec)
    if spec.data.where:
        with located(spec.place("data", "where")):
            dataset.kept = dataset.holds(spec.data.where)
    return dataset


def load_like(
    spec: Spec,
    source: DataSource,
    names: Iterable[str],
    like: Dataset,
    optional: Collection[str] = (),
) -> Dataset:
    """These variables from another file, typed and coded as in `like`. Text that `like` lacks gets new codes.

    The file may lack those among them that are `optional`.
    """
    place = roles.place_of(spec, source)
    with located(place):
        condition = [parse(source.where)] if source.where else []
        needed = [like.origin(name) for name in names] + condition
        derived = roles.definitions(spec)
        direct = [*(name for node in needed for name in roles.needs(spec, node)), *source.missing]
        uses = roles.with_sources(spec, [(name, place) for name in direct], derived)
        derived = {name: node for name, node in derived.items() if name in dict(uses)}
        wanted = _file_names(uses, derived)
        copied = wanted.difference(like.columns, *(roles.needs(spec, node) for node in condition))
        coding = Aligned(like.columns, like.variables, copied)
        table, file = read_file(
            spec.folder, Request(source, wanted, set(filter(coding.is_text, wanted)))
        )
        required = {
            *(name for node in (*condition, *derived.values()) for name in roles.needs(spec, node)),
            *derived,
        }
        uses = [
            use
            for use in uses
            if use[0] in table.columns or use[0] in required or use[0] not in optional
        ]
        _refuse_unknown(spec, uses, derived, table, f"'{file.path}'")
        missing = {
            name: (*spec.data.missing.get(name, ()), *source.missing.get(name, ()))
            for name, _ in uses
        }
        dataset = Dataset(spec, file, strict=False)
        _fill(dataset, table, source.model_copy(update={"missing": missing}), derived, coding)
        for node in needed:
            dataset.bind(node)
        dataset.kept = dataset.holds(source.where) if source.where else None
    return dataset


def _file_names(uses: Iterable[roles.Use], derived: Mapping[str, Node]) -> set[str]:
    return {name for name, _ in uses if name not in derived or name in names(derived[name])}


def _refuse_unknown(
    spec: Spec,
    uses: list[roles.Use],
    derived: Mapping[str, Node],
    table: Table,
    where: str = "the data",
) -> None:
    faults = Faults()
    # Another case of a name that the spec defines may mean that one, so it does not match a column loosely.
    defined = {name.casefold() for name in (*derived, *spec.controls)}
    unclear = {name for name in table.columns if name.casefold() in defined}.difference(
        table.names, derived, spec.controls
    )
    unknown = _file_names(uses, derived).difference(table.columns) | unclear
    for name, place in sorted(uses, key=lambda use: (use[1] and use[1].line) or 0):
        if name in unknown and name in derived:
            faults.add(
                f"'{name}' is defined from itself, but is not in {where}.",
                "Use another name.",
                place,
            )
        elif name in unknown:
            remedy = _meant(name, [*derived, *filter(None, table.names)], spec.controls)
            if twins := sorted(
                {
                    other
                    for other, _ in uses
                    if other != name and other.casefold() == name.casefold()
                }
            ):
                remedy = f"The spec also has '{twins[0]}': spell it one way."
            faults.add(f"There is no variable '{name}' in {where}.", remedy, place)
        unknown.discard(name)
    faults.raise_any()


def _meant(name: str, variables: list[str], control_sets: Collection[str]) -> str:
    """An item of `controls` that names no control set is read as a variable."""
    if name in control_sets:
        return "It is a control set: list it under the model's `controls`."
    remedy = did_you_mean(name, [*control_sets, *variables])
    meant = next(
        (each for each in control_sets if remedy.endswith(f"'{each}'?") and each not in variables),
        None,
    )
    return f"Did you mean the control set '{meant}'?" if meant else did_you_mean(name, variables)


def _fill(
    dataset: Dataset, table: Table, source: DataSource, derived: Mapping[str, Node], coding: Coding
) -> None:
    """Add the file's variables, then the derived ones. One that fails is not blamed again for those that use it."""
    faults, spec = Faults(), dataset.spec
    for name, column in table.columns.items():
        with faults.gathering(
            spec.place("data", "missing", name) if name in spec.data.missing else None
        ):
            hints = Hints(name, source.missing.get(name, ()), None, table.mark, source.date_order)
            hints = coding.hints(hints, column, name in derived)
            variable = file_variable(table, hints, dataset.file.path or "the data frame")
            dataset.columns[name] = dataset.variables[name] = coding.column(
                variable, name in derived
            )
    for name, node in derived.items():
        if all(used in dataset.variables for used in roles.needs(spec, node)):
            with faults.gathering(spec.place("variables", name, "from")):
                codes = () if name in table.columns else source.missing.get(name, ())
                dataset.variables[name] = coding.derived(without(dataset.derive(name, node), codes))
    faults.raise_any()
