"""The reader for a file's extension. Readers are imported late, as some bring heavy libraries."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from regbook.data.readers.compression import inner_name, unpacked
from regbook.data.table import Request, Table
from regbook.errors import RegbookError, did_you_mean, listing, refusal
from regbook.results.records import DataFile
from regbook.spec.schema import DataSource

if TYPE_CHECKING:
    from pandas import DataFrame

READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".psv"), "delimited"),
    ".dta": "stata",
    **dict.fromkeys((".sav", ".zsav", ".por", ".sas7bdat", ".xpt"), "spss_sas"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
READERS_WITH_KEY = {
    "sheet": ("excel",),
    "encoding": ("delimited", "stata", "spss_sas"),
    "catalog": ("spss_sas",),
    "delimiter": ("delimited",),
    "header_row": ("delimited", "excel"),
}


def find_file(folder: Path, source: DataSource) -> Path:
    if not source.files:
        raise refusal("The spec names no data file.", "Add `data: path/to/file.csv`.")
    return _existing(folder / source.file, source.file)


def read_file(folder: Path, request: Request) -> tuple[Table, DataFile]:
    path, name = find_file(folder, request.source), request.source.file
    if catalog := request.source.catalog:
        request = replace(request, catalog=_existing(folder / catalog, catalog))
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(_sha256, path)
        try:
            table = _read(path, name, request)
        except (RegbookError, MemoryError, ImportError):
            raise
        except (
            Exception
        ) as error:  # each library has its own errors for a damaged file, and many are undocumented
            cause = f"'{name}' cannot be read: {getattr(error, 'strerror', None) or str(error).strip().rstrip('.')}."
            if isinstance(error, UnicodeError) or "encoding" in str(error):
                raise refusal(
                    cause, "Name its text's encoding in `data.encoding`, such as cp1252."
                ) from error
            raise refusal(
                cause, "Check that the file is whole, and that its extension names its format."
            ) from error
    of_catalog = _sha256(request.catalog) if request.catalog else ""
    return _with_rows(table, f"'{name}'"), DataFile(name, digest.result(), table.rows, of_catalog)


def read_frame(frame: "DataFrame", request: Request) -> tuple[Table, DataFile]:
    from regbook.data.readers.frames import read

    table = _with_rows(read(frame, request), "The data frame")
    return table, DataFile("", "", table.rows)


def _read(path: Path, name: str, request: Request) -> Table:
    suffix = Path(inner_name(path)).suffix.lower()
    if suffix not in READERS:
        raise refusal(
            f"The format of '{name}' is not known.", f"Save it as one of: {listing(READERS, 20)}."
        )
    _refuse_idle_keys(request.source, READERS[suffix], suffix)
    read: Callable[[Path, Request], Table] = import_module(
        f"regbook.data.readers.{READERS[suffix]}"
    ).read
    with unpacked(path) as plain:
        return read(plain, request)


def _existing(path: Path, name: str) -> Path:
    try:
        if path.is_file():
            return path
        others = sorted(
            other.name
            for other in path.parent.iterdir()
            if other.is_file() and len(other.suffix) > 1
        )
    except (OSError, ValueError):
        others = []
    hint = did_you_mean(path.name, others) if others else ""
    remedy = hint if hint.startswith("Did") else "Its path is relative to the spec's folder."
    raise refusal(f"The data file '{name}' does not exist.", remedy)


def _refuse_idle_keys(source: DataSource, reader: str, suffix: str) -> None:
    for key, readers in READERS_WITH_KEY.items():
        if getattr(source, key) is not None and reader not in readers:
            raise refusal(f"`{key}` does not apply to a {suffix} file.", "Remove it.")


def _with_rows(table: Table, name: str) -> Table:
    if not table.rows and table.columns:
        raise refusal(
            f"{name} has column names but no rows.", "Check that it is the whole data set."
        )
    return table


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
