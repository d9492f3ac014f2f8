"""The page that links every report, shows the specs that failed, and gives what a replication README asks for."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from regbook.presentation.digits import count
from regbook.presentation.environment import render_template
from regbook.presentation.outputs import FORMATS
from regbook.presentation.report import provenance
from regbook.presentation.report.passage import Field, Grid, filled_grid
from regbook.presentation.settings import Settings
from regbook.results.records import DataFile, Results
from regbook.spec.study import Spec

# Longest first, so that `.tabular.tex` is not taken for `.tex`.
_SUFFIXES = sorted(
    [*(format.suffix for format in FORMATS.values()), ".svg", ".pdf"], key=len, reverse=True
)


@dataclass(frozen=True)
class IndexEntry:
    name: str  # the spec's, which is also its folder beside the index
    spec: Spec | None
    results: Results | None
    failure: str
    files: tuple[str, ...]  # relative to that folder


@dataclass(frozen=True)
class Exhibit:
    kind: str
    name: str
    title: str
    links: tuple[tuple[str, str], ...]  # the file's ending and its address


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    report: str
    size: str
    failed_columns: int
    exhibits: tuple[Exhibit, ...]


Built = Sequence[tuple[IndexEntry, Spec, Results]]


def render_index(entries: Sequence[IndexEntry], settings: Settings) -> str:
    built = [
        (entry, entry.spec, entry.results) for entry in entries if entry.spec and entry.results
    ]
    built = [study for study in built if not study[0].failure]
    return render_template(
        "report/index.html.j2",
        settings,
        failed=[entry for entry in entries if entry.failure],
        studies=[_study(*study) for study in built],
        data=_data(built, settings),
        software=list(dict.fromkeys(provenance.software(results) for _, _, results in built)),
        seeds=_seeds(built),
    )


def _study(entry: IndexEntry, spec: Spec, results: Results) -> Study:
    exhibits = (
        *_exhibits(
            entry, "Table", {name: table.title for name, table in (spec.tables or {}).items()}
        ),
        *_exhibits(entry, "Figure", {name: figure.title for name, figure in spec.figures.items()}),
    )
    failed = sum(bool(column.failure) for column in results.columns)
    report = quote(f"{entry.name}/report.html")
    return Study(
        entry.name,
        spec.title or entry.name,
        report,
        provenance.size(spec, results),
        failed,
        exhibits,
    )


def _exhibits(entry: IndexEntry, kind: str, titles: dict[str, str | None]) -> list[Exhibit]:
    """In the spec's order; those that it does not name come last."""
    links: dict[str, list[tuple[str, str]]] = {name: [] for name in titles}
    for file in entry.files:
        folder, _, within = file.partition("/")
        suffix = next((suffix for suffix in _SUFFIXES if within.endswith(suffix)), "")
        if folder == f"{kind.lower()}s" and suffix:
            links.setdefault(within.removesuffix(suffix), []).append(
                (suffix[1:], quote(f"{entry.name}/{file}"))
            )
    return [
        Exhibit(kind, name, titles.get(name) or "", tuple(found))
        for name, found in links.items()
        if found
    ]


def _data(built: Built, settings: Settings) -> Grid:
    """A file that several specs read appears once."""
    users: dict[DataFile, dict[str, str]] = {}
    for entry, spec, results in built:
        folder = posixpath.join(settings.specs, posixpath.dirname(entry.name))
        for file, source in provenance.data_files(spec, results):
            path = file.path and posixpath.normpath(posixpath.join(folder, file.path))
            users.setdefault(DataFile(path, file.sha256, file.rows, file.catalog_sha256), {})[
                entry.name
            ] = source
    rows: list[tuple[str, ...]] = [
        (
            provenance.file_name(file),
            count(file.rows),
            provenance.hashes(file),
            _each_once(*specs.values()),
            ", ".join(specs),
        )
        for file, specs in users.items()
    ]
    fields = (
        Field("File", 0.2, "code"),
        Field("Rows", 0.08, "number"),
        Field("SHA-256", 0.24, "code"),
        Field("Source", 0.3),
        Field("Specs", 0.18),
    )
    return filled_grid(fields, rows)


def _each_once(*sources: str) -> str:
    return " / ".join(filter(None, dict.fromkeys(sources)))


def _seeds(built: Built) -> Grid:
    rows = tuple(
        (entry.name, use, str(seed))
        for entry, spec, _ in built
        for use, seed in provenance.seeds(spec)
    )
    return Grid(
        (Field("Spec", 0.3, "code"), Field("Used for", 0.55), Field("Seed", 0.15, "number")), rows
    )
