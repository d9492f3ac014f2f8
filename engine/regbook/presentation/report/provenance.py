"""What a replication needs: data files with hashes and sources, software versions and seeds."""

from collections.abc import Iterator

from regbook.errors import counted
from regbook.presentation.digits import count
from regbook.presentation.report.passage import Item, Passage
from regbook.results.records import DataFile, Results
from regbook.spec.schema import Classification, Scores, StandardErrors, Summary
from regbook.spec.study import Spec

_DIGEST = 16  # characters shown


def provenance(spec: Spec, results: Results) -> tuple[Passage, ...]:
    found = results.provenance
    data = (
        Item(
            f"{file_name(file)}, {counted(file.rows, 'row')}. {source}".strip(),
            "Data",
            file.sha256 and f"SHA-256 {hashes(file)}",
        )
        for file, source in data_files(spec, results)
    )
    drawn = "; ".join(f"{seed} for {use}" for use, seed in seeds(spec))
    items = (
        Item(
            f"{spec.name}.",
            "Spec",
            f"Digest of its keys that determine the numbers: {found.spec_digest[:_DIGEST]}",
        ),
        *data,
        Item(
            f"{software(results)}.",
            "Software",
            f"Digest of code and versions: {found.engine_digest[:_DIGEST]}",
        ),
        Item(f"{drawn or 'None; no number is random'}.", "Seeds"),
    )
    return (Passage(items=items),)


def file_name(file: DataFile) -> str:
    return file.path or "a data frame"


def hashes(file: DataFile) -> str:
    return file.sha256 + (file.catalog_sha256 and f"; of its catalog, {file.catalog_sha256}")


def data_files(spec: Spec, results: Results) -> list[tuple[DataFile, str]]:
    """Each file with its citation."""
    scored = (
        quantity.data for quantity in spec.quantities.values() if isinstance(quantity, Scores)
    )
    sources = {data.file: data.source for data in (*scored, spec.data) if data.source}
    return [
        (file, sources.get(file.path or spec.data.file, "")) for file in results.provenance.data
    ]


def software(results: Results) -> str:
    return ", ".join(f"{name} {version}" for name, version in results.provenance.software.items())


def seeds(spec: Spec) -> list[tuple[str, int]]:
    """Each use of random numbers, with its seed."""
    return list(dict.fromkeys(_seeds(spec)))


def _seeds(spec: Spec) -> Iterator[tuple[str, int]]:
    errors: list[tuple[str, StandardErrors]] = [
        (f"model {model.entry}", model.se) for model in spec.models
    ]
    errors += [
        (name, quantity.se)
        for name, quantity in spec.quantities.items()
        if isinstance(quantity, Summary)
    ]
    for name, se in errors:
        if se.bootstrap:
            yield f"the bootstrap of {name} ({count(se.bootstrap)} replicates)", se.seed
    for name, quantity in spec.quantities.items():
        if (
            isinstance(quantity, Classification)
            and (split := quantity.validation)
            and not split.where
        ):
            yield f"the {'folds' if split.folds else 'holdout'} of {name}", split.seed


def size(spec: Spec, results: Results) -> str:
    """`2 models · 6 fits · 753 data rows`."""
    counts = (
        (len({model.entry for model in spec.models}), "model"),
        (len(results.columns), "fit"),
        (results.provenance.data[0].rows, "data row"),
    )
    return " · ".join(counted(number, noun) for number, noun in counts if number)
