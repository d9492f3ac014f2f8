"""The work of each rule. Only the first two import the engine."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from regbook.errors import RegbookError
from regbook.pipeline.estimation_files import estimation_files
from regbook.pipeline.outputs import write_whole
from regbook.pipeline.progress import Lines
from regbook.pipeline.project import Project
from regbook.pipeline.specs import files_drawn_on, read_fitted_spec, read_spec
from regbook.pipeline.workflow.ledger import Ledger
from regbook.presentation.settings import load_settings
from regbook.results.records import Results
from regbook.results.store import read_results
from regbook.spec.study import Spec


def estimate_part(
    project: Project, file: str, part: int, parts: int, threads: int, output: str
) -> None:
    from regbook.pipeline import estimate as engine

    spec = read_spec(Path(file), project)
    progress = Lines(f"{spec.name}, part {part + 1} of {parts}")
    write_whole(
        Path(output), engine.estimate_part(spec, part, parts, threads=threads, progress=progress)
    )


def estimate(project: Project, file: str, key: str, threads: int, parts: Sequence[str]) -> None:
    from regbook.pipeline import estimate as engine

    spec = read_spec(Path(file), project)
    estimation = engine.estimate(
        spec,
        cache=project.cache,
        threads=threads,
        progress=Lines(spec.name),
        parts=[Path(part) for part in parts],
    )
    Ledger(project).publish("estimated", spec.name, key, estimation_files(estimation))


def render(project: Project, file: str, key: str) -> None:
    from regbook.pipeline.figure_cache import cached_figure
    from regbook.presentation.render import render_files

    spec, results = _fitted(project, Path(file))
    others = {
        name: _fitted(project, other) for name, other in files_drawn_on(spec, project).items()
    }
    files = render_files(
        spec, results, project.settings, others, partial(cached_figure, project.cache)
    )
    Ledger(project).publish("rendered", spec.name, key, files)


def index(
    project: Project, files: Mapping[str, str], failures: Mapping[str, str], key: str
) -> None:
    """With failures the receipt gets no key, so the next build tries again."""
    from regbook.presentation.index import IndexEntry, render_index

    ledger = Ledger(project)

    def entry(name: str) -> IndexEntry:
        if name in failures:
            return IndexEntry(name, None, None, failures[name], ())
        spec, results = _fitted(project, Path(files[name]))
        return IndexEntry(name, spec, results, "", tuple(sorted(ledger.folder(name).owned())))

    entries = [entry(name) for name in sorted({*files, *failures})]
    try:
        page = render_index(entries, project.settings)
    except RegbookError:
        if not failures:
            raise
        page = render_index(
            entries, load_settings(None)
        )  # the project's own templates may be the fault
    ledger.publish("indexed", "", "" if failures else key, {"index.html": page.encode()})


def _fitted(project: Project, file: Path) -> tuple[Spec, Results]:
    spec = read_fitted_spec(file, project)
    return spec, read_results(project.results / spec.name / "results.json")
