"""R's .rds and .RData files.

The rdata library parses them. Only the wanted columns are converted, with the attributes that base
R and haven give them.
"""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType, parse_file

from regbook.data.readers.arrow import table_of
from regbook.data.table import Cell, Column, Request, Table, column_of_cells
from regbook.errors import refusal

DAYS_TO_1970 = 3_653  # R counts from there
PER_DAY = {"secs": 86_400, "mins": 1_440, "hours": 24, "days": 1, "weeks": 1 / 7}
NUMERIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)


def read(path: Path, request: Request) -> Table:
    """The wanted columns of the file's data frame; of several, that which has them."""
    with warnings.catch_warnings(action="ignore"):  # what the library warns of is refused here
        return _read(path, request)


def _read(path: Path, request: Request) -> Table:
    parsed = parse_file(path)
    converter = _Converter(request.source.encoding or parsed.extra.encoding or "utf-8")
    objects = converter.named(parsed.object) or {path.stem: parsed.object}
    frames = {name: each for name, each in objects.items() if converter.is_frame(each)}
    if not frames:
        cause = f"'{request.file}' holds no data frame."
        raise refusal(cause, "In R, save one with saveRDS(as.data.frame(x), file).")

    found = {name: request.found_among(converter.names(each)) for name, each in frames.items()}
    chosen = request.choose(found, "data frame")
    tables = {name: converter.table(frames[name], request) for name in chosen}
    longest = max(tables, key=lambda name: tables[name].rows)
    return replace(tables[longest], sheet=longest if len(frames) > 1 else None)


class _Converter:
    """Turns R's objects into columns."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding  # of text that does not name its own

    def is_frame(self, candidate: RObject) -> bool:
        return "data.frame" in self.classes(candidate)

    def table(self, frame: RObject, request: Request) -> Table:
        vectors: list[RObject] = frame.value
        lengths = [len(each.value) for each in vectors if each.info.type != RObjectType.VEC]
        return table_of(
            self.names(frame),
            min(lengths, default=0),
            lambda name, place: self.column(vectors[place], name),
            request,
        )

    def column(self, vector: RObject, name: str) -> Column:
        attributes = self.named(vector.attributes)
        is_matrix = "dim" in attributes and len(vector.value) != attributes["dim"].value[0]
        if vector.info.type not in (*NUMERIC, RObjectType.STR) or is_matrix:
            cause = f"'{name}' is a list, a matrix or another object in each row."
            raise refusal(cause, "Store it as numbers, text or dates.")
        label = "".join(self.texts(attributes.get("label"))[:1])
        value_labels: dict[Cell, str] = {}
        if labels := attributes.get("labels") or attributes.get("value.labels"):  # haven, foreign
            value_labels = dict(zip(self.cells(labels), self.names(labels), strict=False))
            value_labels = {code: text for code, text in value_labels.items() if code == code}

        absent = self.cells(attributes["na_values"]) if "na_values" in attributes else []
        if vector.info.type == RObjectType.STR:
            texts = ["" if text in absent else text for text in self.texts(vector)]
            column = replace(column_of_cells(texts, stored_as_text=True), marks_missing="" in texts)
        else:
            column = self.numeric(vector, attributes, absent)
        return replace(column, label=label, value_labels=value_labels)

    def numeric(
        self, vector: RObject, attributes: dict[str, RObject], absent: list[Cell]
    ) -> Column:
        classes = self.classes(vector)
        values = _floats(vector)
        if "factor" in classes:  # in R, too, the first level is the base
            places = np.nan_to_num(values).astype(np.intp) - 1
            used = set(np.unique(places).tolist())
            levels = enumerate(self.texts(attributes["levels"]))
            cells = [text if place in used else "" for place, text in levels]
            column = Column(places, cells, stored_as_text=True, categorical=True, ordered=True)
            return replace(column, marks_missing=-1 in used)
        if "integer64" in classes:  # its bits are kept in doubles, and the least of them is NA
            whole = np.ma.getdata(vector.value).astype(np.float64).view(np.int64).tolist()
            return column_of_cells("" if one == -(2**63) else str(one) for one in whole)
        if "POSIXct" in classes:
            zone = "".join(self.texts(attributes.get("tzone"))[:1])
            return Column(_clock_time(values, zone) / PER_DAY["secs"] + DAYS_TO_1970, period="d")
        if "Date" in classes:
            return Column(values + DAYS_TO_1970, period="d")
        if "yearmon" in classes or "yearqtr" in classes:  # zoo's years with a fraction
            per_year = 12 if "yearmon" in classes else 4
            return Column(np.round((values - 1960) * per_year), period="m" if per_year > 4 else "q")

        # haven keeps the missing codes of an SPSS file beside the values.
        values[np.isin(values, absent)] = np.nan
        if "na_range" in attributes:
            low, high = _floats(attributes["na_range"])
            values[(low <= values) & (values <= high)] = np.nan
        return Column(values)

    def named(self, pairs: RObject | None) -> dict[str, RObject]:
        """A pairlist's objects by name: the attributes of a vector, or the contents of .RData."""
        found = {}
        while pairs and pairs.info.type == RObjectType.LIST and pairs.tag:
            symbol = pairs.tag.referenced_object or pairs.tag
            found[self.text(symbol.value)], pairs = pairs.value
        return found

    def names(self, vector: RObject) -> list[str]:
        return self.texts(self.named(vector.attributes).get("names"))

    def classes(self, vector: RObject) -> list[str]:
        return self.texts(self.named(vector.attributes).get("class"))

    def cells(self, vector: RObject) -> list[Cell]:
        is_text = vector.info.type == RObjectType.STR
        return [*self.texts(vector)] if is_text else _floats(vector).tolist()

    def texts(self, vector: RObject | None) -> list[str]:
        is_text = vector is not None and vector.info.type == RObjectType.STR
        return list(map(self.text, vector.value)) if vector and is_text else []

    def text(self, string: RObject) -> str:
        """One of R's strings; empty for NA."""
        text = convert_char(string, default_encoding=self.encoding) or ""
        return text.decode(self.encoding) if isinstance(text, bytes) else text


def _floats(vector: RObject) -> np.ndarray:
    return np.ma.filled(np.ma.array(vector.value, np.float64, copy=True), np.nan)


def _clock_time(seconds: np.ndarray, zone: str) -> np.ndarray:
    """Seconds from 1970 as the zone's clocks showed them. With no zone named, UTC's."""
    import pandas as pd

    moments = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone or "UTC")
    return ((moments.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()
