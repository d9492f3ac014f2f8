"""What Stata, SPSS and SAS files share: labels, and dates stored as counts."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regbook.data.dates import Period
from regbook.data.table import Cell, Column, Request
from regbook.encoding import encoding_of

BYTES = "iso-8859-1"  # maps each byte to one character, so text read in it can be decoded later


@dataclass(frozen=True)
class Clock:
    """How a file's numbers count time."""

    period: Period = "d"
    ticks_per_period: float = 1
    epoch: float = 0  # the stored value of 1 January 1960


def with_metadata(column: Column, name: str, metadata: Any, clock: Clock | None) -> Column:
    """The column with its labels from pyreadstat's `metadata`, and with its dates converted."""
    labels = metadata.variable_value_labels.get(name, {})
    column = replace(column, label=(metadata.column_names_to_labels.get(name) or "").strip())
    if column.cells is not None:
        return replace(column, value_labels=labels)
    if clock:
        values = (column.values.astype(np.float64) - clock.epoch) / clock.ticks_per_period
        return replace(column, values=values, period=clock.period, single_precision=False)

    # Missing values have labels too, under a letter or within a declared range.
    absent = metadata.missing_ranges.get(name, ())
    of_values: dict[Cell, str] = {}
    for code, label in labels.items():
        is_number = not isinstance(code, str) and not np.isnan(code)
        if is_number and label and not any(span["lo"] <= code <= span["hi"] for span in absent):
            of_values[float(code)] = label
    return replace(column, value_labels=of_values)


def with_decoded_labels(column: Column, encoding: str | None, request: Request) -> Column:
    """The column with labels that were read as `BYTES`."""
    errors = "replace" if request.wanted is None or encoding is None else "strict"
    label, *labels = decoded([column.label, *column.value_labels.values()], encoding, errors)
    value_labels = dict(zip(column.value_labels, labels, strict=True))
    return replace(column, label=label, value_labels=value_labels)


def decoded(texts: Sequence[str], encoding: str | None, errors: str) -> list[str]:
    """Texts that were read as `BYTES`. Old formats do not name their encoding."""
    if all(map(str.isascii, texts)):
        return list(texts)
    contents = [text.encode(BYTES) for text in texts]
    # Stata cuts a long label after so many bytes, and this decoder drops half a character.
    decoder = codecs.getincrementaldecoder(encoding or encoding_of(b"\n".join(contents)))
    return [decoder(errors).decode(content) for content in contents]
