"""SPSS and SAS files, through pyreadstat."""

import mmap
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from regbook.data.readers.labelled import BYTES, Clock, decoded, with_decoded_labels, with_metadata
from regbook.data.table import Cell, Column, Request, Table, column_of_cells
from regbook.errors import refusal

SECONDS = 86_400
SPSS_CLOCK = Clock("d", SECONDS, epoch=11_903_760_000)  # seconds from 14 October 1582
SPSS_DATES = r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*"
SAS_DATETIMES = (
    r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM\w*|DT(DATE|MONYY|YEAR|WKDATX|YYQC)"
    r"|(IS|[BE])8601D[TNZX])[\d.]*"
)
SAS_DATES = (
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]"
    r"|JULIAN|NLDATE\w*|(IS|[BE])8601DA)[\d.]*"
)
FUNCTIONS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
XPORT_RECORD = 80
XPORT_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")

Reader = Callable[..., tuple[Any, Any]]  # pyreadstat's values and metadata, given its options


def read(path: Path, request: Request) -> Table:
    """The wanted columns of an SPSS or SAS file."""
    try:
        return _read(path, request, request.source.encoding)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        is_undecodable = isinstance(error, UnicodeError) or "encoding" in str(error)
        if not is_undecodable or path.suffix.lower() not in (".sav", ".zsav"):
            raise
    return _read_as_bytes(path, request)


def _read_as_bytes(path: Path, request: Request) -> Table:
    """pyreadstat decodes every label, and one that the spec does not use must not stop it."""
    encoding = request.source.encoding or "utf-8"
    table = _read(path, request, BYTES, lambda names: decoded(names, encoding, "replace"))
    columns = {}
    for name, column in table.columns.items():
        if column.cells is not None:
            errors = "replace" if request.wanted is None else "strict"
            cells = decoded(list(map(str, column.cells)), encoding, errors)
            codes = decoded(list(map(str, column.value_labels)), encoding, errors)
            labels: dict[Cell, str] = dict(zip(codes, column.value_labels.values(), strict=True))
            column = replace(column, cells=cells, value_labels=labels)
        columns[name] = with_decoded_labels(column, encoding, request)
    return replace(table, columns=columns)


def _read(
    path: Path,
    request: Request,
    encoding: str | None,
    spelled: Callable[[list[str]], list[str]] = list,
) -> Table:
    kind = FUNCTIONS[path.suffix.lower()]
    options: dict[str, Any] = {"disable_datetime_conversion": True, "output_format": "dict"}
    if encoding and kind != "por":
        options["encoding"] = encoding
    if kind == "sav":
        options["user_missing"] = True  # gives the codes, so that their labels can be left out too
    function = partial(getattr(pyreadstat, f"read_{kind}"), **options)
    reader, member = partial(function, str(path)), None
    if kind == "xport":
        reader, member = _chosen_member(path, function, request)

    in_file = reader(metadataonly=True)[1].column_names
    names = spelled(in_file)
    chosen = {in_file[place]: name for name, place in request.positions(names).items()}
    values, metadata = reader(usecols=list(chosen) or in_file[:1])
    formats = metadata.original_variable_types
    if request.catalog and kind not in ("sav", "por"):
        metadata.variable_value_labels = _catalog_labels(request, formats)
    rows = len(next(iter(values.values()), ()))
    columns = {}
    for stored, name in chosen.items():
        is_text = metadata.readstat_variable_types[stored] == "string"
        column = _column(values.pop(stored), is_text, metadata.missing_ranges.get(stored, ()))
        columns[name] = with_metadata(column, stored, metadata, _clock(formats[stored], kind))
    return Table(request.file, names, rows, columns, request.source.decimal, sheet=member)


def _chosen_member(path: Path, function: Reader, request: Request) -> tuple[Any, str | None]:
    """A reader of one data set of a transport file, and its name if there are several.

    The format does not state its number of rows, so pyreadstat would read on into the next one.
    """
    size = path.stat().st_size
    if size % XPORT_RECORD or not size:
        raise EOFError("it ends in the middle of a record")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        headers = [match.start() for match in XPORT_MEMBER.finditer(content)]
        starts = [start for start in headers if start % XPORT_RECORD == 0]
        if len(starts) < 2 and request.source.sheet is None:
            return partial(function, str(path)), None
        library = content[: starts[0]]
        ends = [*starts[1:], size]
        files = [library + content[start:end] for start, end in zip(starts, ends, strict=True)]

    members, found = {}, {}
    for member in files:
        _, metadata = function(BytesIO(member), metadataonly=True)
        members[metadata.table_name] = member
        found[metadata.table_name] = request.found_among(metadata.column_names)
    name = request.choose(found, "data set")[0]
    return lambda **options: function(BytesIO(members[name]), **options), name


def _catalog_labels(request: Request, formats: dict[str, str | None]) -> dict[str, Any]:
    """A SAS file names each variable's format, and the catalog has that format's labels."""
    try:
        _, catalog = pyreadstat.read_sas7bcat(
            str(request.catalog), encoding=request.source.encoding
        )
    except pyreadstat.ReadstatError as error:
        cause = f"'{request.source.catalog}' cannot be read: {error}."
        raise refusal(cause, "Name a .sas7bcat file.") from error
    labels = {_without_width(name): own for name, own in catalog.value_labels.items()}
    return {name: labels.get(_without_width(own), {}) for name, own in formats.items() if own}


def _without_width(display: str) -> str:
    return display.upper().rstrip("0123456789.")


def _column(values: Any, is_text: bool, absent: list[dict[str, Any]]) -> Column:
    """`absent` has the ranges that the file declares missing."""
    if is_text:
        codes = {span["lo"] for span in absent}
        texts = (text if text and text not in codes else "" for text in values)
        return column_of_cells(texts, stored_as_text=True)
    numbers = np.array(values, np.float64)
    for span in absent:
        numbers[(numbers >= span["lo"]) & (numbers <= span["hi"])] = np.nan
    return Column(numbers)


def _clock(display: str | None, kind: str) -> Clock | None:
    display = (display or "").upper()
    if kind in ("sav", "por"):
        return SPSS_CLOCK if re.fullmatch(SPSS_DATES, display) else None
    if re.fullmatch(SAS_DATETIMES, display):
        return Clock("d", SECONDS)
    return Clock() if re.fullmatch(SAS_DATES, display) else None
