"""The files that a table can become. Each format's module is imported only when it is asked for."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from regbook.errors import did_you_mean, refusal

if TYPE_CHECKING:
    from regbook.presentation.settings import Settings
    from regbook.presentation.tables.table import Table


@dataclass(frozen=True)
class Format:
    suffix: str
    title: str
    module: str
    function: str = "write"  # from a table and the settings to text or bytes


FORMATS = {
    "latex": Format(".tex", "LaTeX", "latex"),
    "tabular": Format(".tabular.tex", "LaTeX tabular", "latex", "write_tabular"),
    "html": Format(".html", "HTML", "html"),
    "markdown": Format(".md", "Markdown", "markdown"),
    "word": Format(".docx", "Word", "word"),
    "excel": Format(".xlsx", "Excel", "excel"),
    "text": Format(".txt", "Text", "text"),
}


def render(table: "Table", format: str, settings: "Settings") -> bytes:
    if format not in FORMATS:
        raise refusal(f"There is no format '{format}'.", did_you_mean(format, FORMATS))
    chosen = FORMATS[format]
    written = getattr(import_module(f"{__name__}.{chosen.module}"), chosen.function)(
        table, settings
    )
    return written.encode() if isinstance(written, str) else written


def file_name(table: "Table", format: str) -> str:
    return f"tables/{table.name}{FORMATS[format].suffix}"
