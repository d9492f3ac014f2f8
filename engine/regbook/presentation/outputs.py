"""The formats that a table can take, and the names of the files that are written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """A kind of file. `function`, in `formats/MODULE.py`, turns a table into its content."""

    suffix: str
    title: str
    module: str
    function: str = "write"


FORMATS = {
    "latex": Format(".tex", "LaTeX", "latex"),
    "tabular": Format(".tabular.tex", "LaTeX tabular", "latex", "write_tabular"),
    "html": Format(".html", "HTML", "html"),
    "markdown": Format(".md", "Markdown", "markdown"),
    "word": Format(".docx", "Word", "word"),
    "excel": Format(".xlsx", "Excel", "excel"),
    "text": Format(".txt", "Text", "text"),
}


def table_file(name: str, format: str) -> str:
    """The path of a table within its spec's folder of results."""
    return f"tables/{name}{FORMATS[format].suffix}"


def figure_file(name: str, suffix: str) -> str:
    """The path of a figure within its spec's folder of results. `suffix` is `svg` or `pdf`."""
    return f"figures/{name}.{suffix}"
