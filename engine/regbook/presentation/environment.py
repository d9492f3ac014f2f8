"""Jinja templates: sandboxed, strict about unknown names, and escaping every value for the template's format."""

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
_LATEX_SYNTAX = {
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "block_start_string": "<%",
    "block_end_string": "%>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


def render_template(name: str, settings: Settings, **values: Any) -> str:
    """Fill templates/NAME, such as `tables/float.tex.j2`. Pass text that is markup already as `Markup`."""
    folders = settings.template_folders
    own = frozenset(file for folder in folders[:-1] for file in folder.rglob("*"))
    try:
        return (
            _environment(folders, PurePath(name.removesuffix(".j2")).suffix, own)
            .get_template(name)
            .render(values)
        )
    except RegbookError:
        raise
    except Exception as error:
        raise _template_fault(error, name, folders) from error


@cache
def _environment(folders: tuple[Path, ...], suffix: str, own: frozenset[Path]) -> Environment:
    """`own` only keys the cache: Jinja notices an edited template, but not a new one that takes the place of ours."""
    escape = _ESCAPES.get(suffix, to_html)
    syntax: dict[str, Any] = _LATEX_SYNTAX if suffix == ".tex" else {}

    def safe(value: object) -> Markup:
        return value if isinstance(value, Markup) else Markup(escape(str(value)))

    environment = SandboxedEnvironment(
        loader=FileSystemLoader(folders, encoding="utf-8-sig"),
        undefined=StrictUndefined,
        autoescape=True,
        finalize=safe if suffix in _ESCAPES else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **syntax,
    )
    environment.filters.update(text=safe, plain=to_plain)
    return environment


def _template_fault(error: Exception, name: str, folders: tuple[Path, ...]) -> RegbookError:
    if isinstance(error, TemplateSyntaxError):
        return refusal(
            f"Template error: {error.message}",
            "",
            Place(f"templates/{error.name or name}", error.lineno),
        )
    places = [
        Place(Path(frame.filename).relative_to(folder.parent).as_posix(), frame.lineno)
        for frame in extract_tb(error.__traceback__)
        for folder in folders
        if Path(frame.filename).is_relative_to(folder)
    ]
    cause = f"there is no template '{error}'" if isinstance(error, TemplateNotFound) else error
    return refusal(
        f"Template error: {cause}.", "", places[-1] if places else Place(f"templates/{name}")
    )
