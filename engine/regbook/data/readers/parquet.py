"""Parquet files, a column at a time."""

from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from regbook.data.readers.arrow import column_of, is_readable
from regbook.data.table import Request, Table, positions


def read(path: Path, request: Request) -> Table:
    with ParquetFile(path) as file:
        names = file.schema_arrow.names
        columns = {}
        for name, place in positions(names, request.wanted).items():
            if request.wanted is None and not is_readable(file.schema_arrow.types[place]):
                continue
            columns[name] = column_of(
                file.read([names[place]], use_threads=False).column(names[place]), name
            )
            pa.default_memory_pool().release_unused()
        return Table(names, file.metadata.num_rows, columns, request.source.decimal)
