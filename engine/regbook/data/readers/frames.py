"""pandas data frames. Columns of float64 are used in place."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regbook.data.readers.arrow import column_of
from regbook.data.table import Column, Request, Table, cell_of, column_of_cells, positions
from regbook.errors import refusal


def read(frame: pd.DataFrame, request: Request) -> Table:
    """Named levels of the index count as columns."""
    if not isinstance(frame, pd.DataFrame):
        raise refusal(f"The data are a {type(frame).__name__}.", "Pass a pandas data frame.")
    names = list(map(_name, frame.columns))
    levels = ["" if name is None or str(name) in names else str(name) for name in frame.index.names]
    columns = {}
    for name, place in positions([*names, *levels], request.wanted).items():
        level = place - len(names)
        columns[name] = _column(
            frame.iloc[:, place] if level < 0 else pd.Series(frame.index.get_level_values(level)),
            name,
        )
    return Table([*names, *levels], len(frame), columns, request.source.decimal)


def _name(label: object) -> str:
    """Several levels of column names are joined: `wage_mean` for ("wage", "mean"), `firm` for ("firm", "")."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(filter(None, (str(part).strip() for part in parts)))


def _column(series: "pd.Series[Any]", name: str) -> Column:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return Column(series.to_numpy())
    if series.dtype.kind == "c":
        raise refusal(f"The column '{name}' holds complex numbers.", "Pass its real part.")
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    elif isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    elif isinstance(series.dtype, pd.CategoricalDtype) and isinstance(
        series.cat.categories, pd.IntervalIndex
    ):
        series = series.cat.rename_categories(str)
    try:
        array = pa.array(series, from_pandas=True)
    except (
        pa.ArrowInvalid,
        pa.ArrowTypeError,
        pa.ArrowNotImplementedError,
        OverflowError,
    ):  # mixed types
        return column_of_cells(
            "" if absent else cell_of(one)
            for one, absent in zip(series, series.isna(), strict=True)
        )
    return column_of(array, name)
