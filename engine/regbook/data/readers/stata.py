"""Stata files. pandas reads values far faster than pyreadstat, which gives the labels."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from regbook.data.readers.labelled import Clock, with_metadata
from regbook.data.table import Cell, Column, Request, Table, positions

CHUNK_BYTES = 8 << 20  # pandas holds every column of the rows that it is reading
CLOCKS = {
    "d": Clock(),
    "td": Clock(),
    "tc": Clock("d", 86_400_000),
    "tC": Clock("d", 86_400_000),
    "tw": Clock("w"),
    "tm": Clock("m"),
    "tq": Clock("q"),
    "th": Clock("h"),
}


def read(path: Path, request: Request) -> Table:
    encoding = request.source.encoding
    _, metadata = pyreadstat.read_dta(str(path), metadataonly=True, encoding=encoding)
    names, rows = metadata.column_names, metadata.number_rows or 0
    chosen = {names[place]: wanted for wanted, place in positions(names, request.wanted).items()}
    stored = {name: metadata.readstat_variable_types[name] for name in chosen}
    arrays = {
        name: np.empty(rows, np.intp if kind == "string" else np.float64)
        for name, kind in stored.items()
    }
    cells: dict[str, dict[Cell, int]] = {
        name: {} for name, kind in stored.items() if kind == "string"
    }
    if rows and stored:
        _read_values(path, arrays, cells, rows)
    columns = {}
    for name, values in arrays.items():
        texts = _texts(cells[name], path, encoding) if name in cells else None
        column = Column(
            values, texts, single_precision=stored[name] == "float", stored_as_text=name in cells
        )
        columns[chosen[name]] = with_metadata(
            column, name, metadata, _clock(metadata.original_variable_types[name])
        )
    return Table(names, rows, columns, request.source.decimal)


def _read_values(
    path: Path, arrays: dict[str, Any], cells: dict[str, dict[Cell, int]], rows: int
) -> None:
    size = max(1, CHUNK_BYTES * rows // path.stat().st_size)
    start = 0
    options: dict[str, Any] = {
        "convert_dates": False,
        "convert_categoricals": False,
        "columns": list(arrays),
    }
    with (
        warnings.catch_warnings(action="ignore"),
        pd.read_stata(path, chunksize=size, **options) as chunks,
    ):
        for chunk in chunks:
            for name, values in arrays.items():
                values[start : start + len(chunk)] = (
                    _places(chunk[name], cells[name]) if name in cells else chunk[name]
                )
            start += len(chunk)
    if start != rows:
        raise EOFError(f"it ends after {start:,} of its {rows:,} rows")


def _places(texts: "pd.Series[str]", seen: dict[Cell, int]) -> np.ndarray:
    places, distinct = pd.factorize(texts)
    return np.array([*(seen.setdefault(text, len(seen)) for text in distinct.tolist()), -1]).take(
        places
    )


def _texts(cells: dict[Cell, int], path: Path, encoding: str | None) -> list[Cell]:
    """Before format 118 (Stata 14), text is in the writer's code page, which pandas takes for Latin-1."""
    with path.open("rb") as file:
        release = re.search(rb"<release>(\d+)", file.read(40))
    if release and int(release[1]) >= 118:
        return list(cells)
    return [
        str(text).encode("latin-1", "replace").decode(encoding or "cp1252", "backslashreplace")
        for text in cells
    ]


def _clock(display: str | None) -> Clock | None:
    match = re.match(r"%-?(t.|d)", display or "")
    return CLOCKS.get(match[1]) if match else None
