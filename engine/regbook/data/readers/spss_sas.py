"""SPSS and SAS files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from regbook.data.readers.labelled import Clock, with_metadata
from regbook.data.table import Column, Request, Table, column_of_cells, positions
from regbook.errors import refusal

SECONDS = 86_400
XPORT_RECORD = 80
SPSS_CLOCK = Clock("d", SECONDS, epoch=11_903_760_000)  # seconds from 14 October 1582
SPSS_DATES = r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*"
SAS_DATETIMES = r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM\w*|DT(DATE|MONYY|YEAR|WKDATX|YYQC)|(IS|[BE])8601D[TNZX])[\d.]*"
SAS_DATES = (
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|NLDATE\w*"
    r"|(IS|[BE])8601DA)[\d.]*"
)
FUNCTIONS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read(path: Path, request: Request) -> Table:
    kind = FUNCTIONS[path.suffix.lower()]
    function = getattr(pyreadstat, f"read_{kind}")
    options: dict[str, Any] = {"disable_datetime_conversion": True, "output_format": "dict"}
    if request.source.encoding:
        if kind == "por":
            raise refusal("`encoding` does not apply to a .por file.", "Remove it.")
        options["encoding"] = request.source.encoding
    if kind == "sav":
        options["user_missing"] = True  # gives the codes, so that their labels can be left out too
    if (
        kind == "xport" and path.stat().st_size % XPORT_RECORD
    ):  # the format does not state its number of rows
        raise EOFError("it ends in the middle of a record")
    names = function(str(path), metadataonly=True, **options)[1].column_names
    chosen = {names[place]: wanted for wanted, place in positions(names, request.wanted).items()}
    values, metadata = function(str(path), usecols=list(chosen) or names[:1], **options)
    if request.catalog:
        metadata.variable_value_labels = _catalog_labels(
            request, kind, metadata.original_variable_types
        )
    rows = len(next(iter(values.values()), ()))
    columns = {}
    for name, wanted in chosen.items():
        column = _column(
            values.pop(name),
            metadata.readstat_variable_types[name],
            metadata.missing_ranges.get(name, ()),
        )
        columns[wanted] = with_metadata(
            column, name, metadata, _clock(metadata.original_variable_types[name], kind)
        )
    return Table(names, rows, columns, request.source.decimal)


def _catalog_labels(request: Request, kind: str, formats: dict[str, str | None]) -> dict[str, Any]:
    """A SAS file names each variable's format, perhaps with a width, and the catalog has that format's labels."""
    if kind in ("sav", "por"):
        raise refusal("`catalog` does not apply to an SPSS file.", "Remove it.")
    try:
        labels = pyreadstat.read_sas7bcat(str(request.catalog), encoding=request.source.encoding)[
            1
        ].value_labels
    except pyreadstat.ReadstatError as error:
        raise refusal(
            f"'{request.source.catalog}' cannot be read: {error}.", "Name a .sas7bcat file."
        ) from error
    by_format = {_format_name(format): own for format, own in labels.items()}
    return {
        name: by_format.get(_format_name(format), {}) for name, format in formats.items() if format
    }


def _format_name(format: str) -> str:
    return format.upper().rstrip("0123456789.")


def _column(values: Any, stored: str, absent: list[dict[str, Any]]) -> Column:
    if stored == "string":
        codes = {span["lo"] for span in absent}
        return column_of_cells(
            (text if text and text not in codes else "" for text in values), stored_as_text=True
        )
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
