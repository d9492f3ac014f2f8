"""pandas data frames. Columns of float64 are used in place."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regbook.data.readers.arrow import column_of, table_of
from regbook.data.table import Column, Request, Table, cell_of, column_of_cells
from regbook.errors import refusal

MIXED_TYPES = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


def read(frame: pd.DataFrame, request: Request) -> Table:
    """The wanted columns of a frame. Named levels of its index count as columns."""
    if not isinstance(frame, pd.DataFrame):
        raise refusal(f"The data are a {type(frame).__name__}.", "Pass a pandas data frame.")
    names = list(map(_name, frame.columns))
    levels = ["" if name is None or str(name) in names else str(name) for name in frame.index.names]

    def column(name: str, place: int) -> Column:
        if place < len(names):
            return _column(frame.iloc[:, place], name)
        return _column(pd.Series(frame.index.get_level_values(place - len(names))), name)

    return table_of([*names, *levels], len(frame), column, request)


def _name(label: object) -> str:
    """Levels of a name are joined: `wage_mean` for ("wage", "mean"), `firm` for ("firm", "")."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(filter(None, (str(part).strip() for part in parts)))


def _column(series: "pd.Series[Any]", name: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return Column(series.to_numpy())
    if dtype.kind == "c":
        raise refusal(f"The column '{name}' holds complex numbers.", "Pass its real part.")
    if isinstance(dtype, pd.PeriodDtype):
        series = series.dt.start_time
    elif isinstance(dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    elif isinstance(dtype, pd.CategoricalDtype) and isinstance(dtype.categories, pd.PeriodIndex):
        series = series.cat.rename_categories(list(dtype.categories.start_time))
    elif isinstance(dtype, pd.CategoricalDtype) and isinstance(dtype.categories, pd.IntervalIndex):
        series = series.cat.rename_categories(str)
    try:
        array = pa.array(series, from_pandas=True)
    except MIXED_TYPES:
        pairs = zip(series, series.isna(), strict=True)
        return column_of_cells("" if is_absent else cell_of(value) for value, is_absent in pairs)
    return column_of(array, name)
