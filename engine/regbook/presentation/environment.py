"""Jinja templates: sandboxed, strict about unknown names, and escaping for their format."""

from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePath
from traceback import extract_tb
from typing import Any

from jinja2 import (
    Environment,
    FileSystemLoader,
    StrictUndefined,
    TemplateNotFound,
    TemplateSyntaxError,
)
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from regbook.errors import Place, RegbookError, refusal
from regbook.presentation.escaping import to_html, to_latex, to_markdown, to_plain
from regbook.presentation.settings import Settings

_ESCAPES: dict[str, Callable[[str], str]] = {".tex": to_latex, ".md": to_markdown}

# Braces and percent signs are LaTeX's own.
_LATEX_SYNTAX: dict[str, Any] = {
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "block_start_string": "<%",
    "block_end_string": "%>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


def render_template(name: str, settings: Settings, **values: Any) -> str:
    """Fill templates/NAME, such as `tables/float.tex.j2`. Pass finished markup as `Markup`."""
    folders = settings.template_folders
    project_files = frozenset(file for folder in folders[:-1] for file in folder.rglob("*"))
    suffix = PurePath(name.removesuffix(".j2")).suffix
    environment = _environment(folders, suffix, project_files)
    try:
        return environment.get_template(name).render(values)
    except RegbookError:
        raise
    except Exception as error:
        raise _template_fault(error, name, folders) from error


@cache
def _environment(
    folders: tuple[Path, ...], suffix: str, project_files: frozenset[Path]
) -> Environment:
    """`project_files` only keys the cache.

    Jinja notices an edited template, but not a new one that takes the place of ours.
    """
    escape = _ESCAPES.get(suffix, to_html)

    def as_markup(value: object) -> Markup:
        return value if isinstance(value, Markup) else Markup(escape(str(value)))

    environment = SandboxedEnvironment(
        loader=FileSystemLoader(folders, encoding="utf-8-sig"),
        undefined=StrictUndefined,
        autoescape=True,
        finalize=as_markup if suffix in _ESCAPES else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **(_LATEX_SYNTAX if suffix == ".tex" else {}),
    )
    environment.filters.update(text=as_markup, plain=to_plain)
    return environment


def _template_fault(error: Exception, name: str, folders: tuple[Path, ...]) -> RegbookError:
    """The error at the template's own file and line."""
    if isinstance(error, TemplateSyntaxError):
        place = Place(f"templates/{error.name or name}", error.lineno)
        return refusal(f"Template error: {error.message}", "", place)
    place = Place(f"templates/{name}")
    for frame in extract_tb(error.__traceback__):
        file = Path(frame.filename)
        for folder in filter(file.is_relative_to, folders):
            place = Place(file.relative_to(folder.parent).as_posix(), frame.lineno)
    cause = f"there is no template '{error}'" if isinstance(error, TemplateNotFound) else error
    return refusal(f"Template error: {cause}.", "", place)
