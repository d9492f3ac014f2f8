"""What Stata, SPSS and SAS files share: labels, and dates stored as counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regbook.data.dates import Period
from regbook.data.table import Column


@dataclass(frozen=True)
class Clock:
    period: Period = "d"
    ticks_per_period: float = 1
    epoch: float = 0  # the stored value of 1 January 1960


def with_metadata(column: Column, name: str, metadata: Any, clock: Clock | None) -> Column:
    """`metadata` is pyreadstat's. Labels of missing values, whose codes are letters, are left out."""
    labels = metadata.variable_value_labels.get(name, {})
    column = replace(column, label=(metadata.column_names_to_labels.get(name) or "").strip())
    if column.cells is not None:
        return replace(column, value_labels=labels)
    if clock:
        values = (column.values.astype(np.float64) - clock.epoch) / clock.ticks_per_period
        return replace(column, values=values, period=clock.period, single_precision=False)
    absent = metadata.missing_ranges.get(name, ())
    known = {
        code: label
        for code, label in labels.items()
        if not isinstance(code, str) and code == code and label
    }
    kept = {
        code: known[code]
        for code in known
        if not any(span["lo"] <= code <= span["hi"] for span in absent)
    }
    return replace(column, value_labels=kept)
