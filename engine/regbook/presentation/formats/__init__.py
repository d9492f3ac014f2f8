"""Turns a table into a file. Each format's module is imported only when it is asked for."""

from dataclasses import replace
from importlib import import_module

from regbook.errors import did_you_mean, refusal
from regbook.presentation.formats.italics import with_italic_symbols
from regbook.presentation.outputs import FORMATS
from regbook.presentation.settings import Settings
from regbook.presentation.tables.table import Heading, Table


def render(table: Table, format: str, settings: Settings) -> bytes:
    """The content of the table's file in one of the `FORMATS`."""
    if format not in FORMATS:
        raise refusal(f"There is no format '{format}'.", did_you_mean(format, FORMATS))
    module = import_module(f"{__name__}.{FORMATS[format].module}")
    write = getattr(module, FORMATS[format].function)
    content = write(styled(table), settings)
    return content.encode() if isinstance(content, str) else content


def styled(table: Table) -> Table:
    """The table with what its style adds in every format."""
    if table.style.stub_heading and not table.headers:
        table = replace(table, headers=((Heading("", table.width),),))
    if table.style.italic_symbols:
        table = with_italic_symbols(table)
    return table
