"""Builds one spec without Snakemake: what `regbook.run` and `regbook run` share."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regbook.errors import Fault, NotRenderedError, RegbookError
from regbook.pipeline.estimate import Estimation, estimate
from regbook.pipeline.progress import shown_progress
from regbook.pipeline.project import Project, project_of
from regbook.pipeline.specs import check_tables, read_spec, specs_drawn_on
from regbook.presentation.settings import Settings, load_settings
from regbook.results.records import ColumnKey, Results
from regbook.results.tidy import COLUMNS, NUMBERS, rows
from regbook.spec.study import Spec

if TYPE_CHECKING:
    from pandas import DataFrame

Location = str | os.PathLike[str]

_COLUMN_KEYS = tuple(field.name for field in fields(ColumnKey))


class StudyTable:
    """A table that is rendered when asked for. It prints as text, and shows as HTML in a notebook."""

    def __init__(self, render: Callable[[str], bytes]) -> None:
        self.render = render

    @property
    def latex(self) -> str:
        return self.render("latex").decode()

    @property
    def html(self) -> str:
        return self.render("html").decode()

    @property
    def markdown(self) -> str:
        return self.render("markdown").decode()

    @property
    def text(self) -> str:
        return self.render("text").decode()

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """A spec's numbers. Its data frames and tables are made on first use."""

    spec: Spec
    estimation: Estimation
    project: Project | None
    others: Mapping[str, tuple[Spec, Results]]
    cache: Path | None = None

    @property
    def results(self) -> Results:
        return self.estimation.results

    @property
    def scores(self) -> "dict[str, DataFrame]":
        """The predictions of each `scores` quantity."""
        return self.estimation.scores

    @cached_property
    def estimates(self) -> "DataFrame":
        """Every number, as in estimates.csv."""
        import pandas as pd

        return pd.DataFrame(rows(self.results), columns=list(COLUMNS)).astype(
            dict.fromkeys(NUMBERS, float)
        )

    @cached_property
    def coefficients(self) -> "DataFrame":
        found = self.estimates[self.estimates["quantity"] == "coefficients"]
        return found[[*_COLUMN_KEYS, "term", *NUMBERS]].reset_index(drop=True)

    @cached_property
    def fit(self) -> "DataFrame":
        """A row for each model and estimator, and a column for each statistic."""
        import pandas as pd

        statistics: dict[ColumnKey, dict[str, Any]] = {
            c.key: dict(vars(c.key)) for c in self.results.columns
        }
        for found in self.results.estimates:
            if found.quantity == "fit":
                statistics[found.column][found.subject.term] = found.estimate
        return pd.DataFrame(list(statistics.values()))

    @cached_property
    def tables(self) -> dict[str, StudyTable]:
        from regbook.presentation.formats import render
        from regbook.presentation.tables.build import build_tables

        tables = build_tables(self.spec, self.results, self._settings, self.others)
        return {
            name: StudyTable(partial(render, table, settings=self._settings))
            for name, table in tables.items()
        }

    def write(self, folder: Location) -> None:
        """Write the files that `snakemake` would, without touching any that regbook did not write."""
        from regbook.pipeline.estimation_files import estimation_files
        from regbook.pipeline.figure_cache import cached_figure
        from regbook.pipeline.outputs import OutputFolder
        from regbook.presentation.figures.draw import draw_figure
        from regbook.presentation.render import render_files

        draw = partial(cached_figure, self.cache) if self.cache else draw_figure
        output, numbers = OutputFolder(Path(folder)), estimation_files(self.estimation)
        try:
            rendered = render_files(self.spec, self.results, self._settings, self.others, draw)
        except RegbookError as error:
            output.publish(numbers)  # older tables go, since they would not match
            raise NotRenderedError(
                *error.faults, Fault(f"{folder} holds the new estimates, and no tables or report.")
            ) from None
        output.publish(numbers | rendered)

    @cached_property
    def _settings(self) -> Settings:
        return self.project.settings if self.project else load_settings(None)

    def __repr__(self) -> str:
        return "\n".join(table.text for table in self.tables.values())

    def _repr_html_(self) -> str:
        return "\n".join(table.html for table in self.tables.values())


def run(
    spec: Location | Mapping[str, Any],
    data: "DataFrame | None" = None,
    out: Location | None = None,
    *,
    cache: Location | None = None,
    threads: int | None = None,
) -> Study:
    """Fit a spec, given as a file or a dict.

    `data` stands in for the spec's data file. With `out`, the report, tables and results are written to that folder.
    With `cache`, fits are kept in that folder for later calls. A fault in the spec or data raises `RegbookError`.
    """

    def fitted(
        spec: Spec, frame: "DataFrame | None" = None, vet: Callable[..., None] | None = None
    ) -> Estimation:
        with shown_progress(spec.name) as progress:
            return estimate(
                spec,
                frame,
                cache=Path(cache) if cache else None,
                threads=threads,
                progress=progress,
                vet=vet,
            )

    source = spec if isinstance(spec, Mapping) else Path(spec)
    project = project_of(source) if isinstance(source, Path) else None
    loaded = read_spec(source, project)
    drawn_on = specs_drawn_on(loaded, project)
    # The others go first, so that a fault in one of them does not cost this spec's estimates.
    others = {name: (other, fitted(other).results) for name, other in drawn_on.items()}
    estimation = fitted(
        loaded, data, partial(check_tables, loaded, drawn_on, project) if loaded.tables else None
    )
    study = Study(
        loaded, estimation, project, others, Path(cache) if cache and data is None else None
    )
    if out is not None:
        study.write(out)
    return study
