"""Arrow arrays as columns."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import types

from regbook.arrays import Floats
from regbook.data.dates import from_datetime64
from regbook.data.numerals import EXACT_LIMIT
from regbook.data.table import Column
from regbook.errors import refusal

MANY_LEVELS = 20_000


def is_readable(kind: pa.DataType) -> bool:
    return not (
        types.is_nested(kind)
        or types.is_time(kind)
        or types.is_duration(kind)
        or types.is_binary(kind)
    )


def column_of(array: pa.Array | pa.ChunkedArray, name: str) -> Column:
    kind = array.type
    if types.is_dictionary(kind):
        return _categories(_whole(array), name)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return text_column(array, stored_as_text=True)
    if types.is_binary(kind) or types.is_large_binary(kind):
        return text_column(array.cast(pa.large_string()), stored_as_text=True)
    if types.is_timestamp(kind) and kind.tz:
        from pyarrow.compute import local_timestamp

        array = local_timestamp(array)
    if types.is_timestamp(kind) or types.is_date(kind):
        return Column(from_datetime64(_whole(array).to_numpy(zero_copy_only=False)), period="d")
    if types.is_decimal(kind):
        return (
            text_column(array.cast(pa.string()))
            if kind.scale == 0
            else _numbers(array.cast(pa.string()))
        )
    if (
        types.is_integer(kind)
        or types.is_floating(kind)
        or types.is_boolean(kind)
        or types.is_null(kind)
    ):
        return _numbers(array)
    raise refusal(f"'{name}' holds values of type {kind}.", "Store it as numbers, text or dates.")


def text_column(array: pa.Array | pa.ChunkedArray, *, stored_as_text: bool = False) -> Column:
    coded = _whole(array.dictionary_encode())
    places, distinct = _places(coded), coded.dictionary
    if (
        len(distinct) > MANY_LEVELS
    ):  # Arrow sorts far faster than Python, which then only confirms the order
        from pyarrow.compute import sort_indices

        order = sort_indices(distinct)
        ranks = np.full(len(distinct) + 1, -1, np.int32)
        ranks[order.to_numpy()] = np.arange(len(distinct))
        places, distinct = ranks.take(places), distinct.take(order)
    return Column(places, distinct.to_pylist(), stored_as_text=stored_as_text)


def floats(array: pa.ChunkedArray) -> Floats:
    """float64 with NaN for nulls, straight from the buffers: Arrow's own conversion imports pandas."""
    whole = _whole(array)
    valid, data = whole.buffers()
    if not len(whole):
        return np.empty(0)
    rows = slice(whole.offset, whole.offset + len(whole))
    values = np.frombuffer(data, np.float64, rows.stop)[rows]
    if not whole.null_count:
        return values
    return np.where(
        np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[rows], values, np.nan
    )


def _whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _places(coded: pa.DictionaryArray) -> np.ndarray:
    return (
        coded.indices.cast(pa.int32()).fill_null(-1) if coded.null_count else coded.indices
    ).to_numpy()


def _numbers(array: pa.Array | pa.ChunkedArray) -> Column:
    if not (types.is_integer(array.type) or types.is_floating(array.type)):
        array = array.cast(pa.float64())
    values = _whole(array).to_numpy(zero_copy_only=False)
    if (
        types.is_integer(array.type)
        and array.null_count
        and np.fmax.reduce(np.abs(values), initial=0) >= EXACT_LIMIT
    ):
        return text_column(array.cast(pa.string()))
    return Column(values)


def _categories(coded: pa.DictionaryArray, name: str) -> Column:
    """Levels that no row has are left out, and the rest keep their order only if it is declared."""
    levels = column_of(coded.dictionary, name)
    places = _places(coded)
    if levels.cells is None:
        values = (
            levels.values
            if not coded.null_count
            else np.append(levels.values.astype(np.float64), np.nan)
        )
        if coded.null_count and levels.values.dtype.kind in "iu":
            return replace(_numbers(coded.dictionary_decode()), categorical=True)
        single = levels.values.dtype == np.float32
        return replace(
            levels, values=values.take(places), single_precision=single, categorical=True
        )
    occurs = np.zeros(len(coded.dictionary) + 1, bool)
    occurs[places] = True
    cells = [
        levels.cells[place] if used else ""
        for place, used in zip(levels.values, occurs[:-1], strict=True)
    ]
    return Column(places, cells, stored_as_text=True, categorical=True, ordered=coded.type.ordered)
