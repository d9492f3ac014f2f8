"""Digests of the code and libraries behind a build, so that a change to either makes old outputs out of date."""

import hashlib
import platform
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from regbook.resources import project_files

PACKAGE = Path(__file__).resolve().parents[1]

# Every other module counts as determining the numbers, so a new one is never overlooked.
_DISPLAY_ONLY = ("cli", "presentation")
_NUMERICAL_LIBRARIES = ("numpy", "pandas", "pyarrow", "pyreadstat", "python-calamine", "scipy")
_DISPLAY_LIBRARIES = ("jinja2", "matplotlib", "python-docx", "xlsxwriter")


def digest(*parts: object) -> str:
    """Of values whose reprs determine them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def software() -> dict[str, str]:
    return (
        _versions(["regbook"])
        | {"python": platform.python_version()}
        | _versions(_NUMERICAL_LIBRARIES)
    )


@cache
def engine_digest() -> str:
    """Of all that determines the numbers besides a spec and its data."""
    sources = (
        file
        for file in PACKAGE.rglob("*.py")
        if file.relative_to(PACKAGE).parts[0] not in _DISPLAY_ONLY
    )
    return _files_digest(PACKAGE, sources, software())


@cache
def display_digest() -> str:
    """Of all in regbook that determines how the numbers are shown."""
    sources = (PACKAGE / "presentation").rglob("*.py")
    return _files_digest(
        PACKAGE, sources, (_versions(_DISPLAY_LIBRARIES), settings_digest(project_files()))
    )


def settings_digest(project: Path) -> str:
    """Of a project's config and templates."""
    files = [project / "config" / "config.yaml", *(project / "templates").rglob("[!.]*")]
    return _files_digest(project, filter(Path.is_file, files))


def _versions(libraries: Iterable[str]) -> dict[str, str]:
    from importlib.metadata import version

    return {name: version(name) for name in libraries}


def _files_digest(folder: Path, files: Iterable[Path], more: object = None) -> str:
    """SHA-256 of the files' contents and of their names within the folder."""
    names = sorted(file.relative_to(folder).as_posix() for file in files)
    contents = [(name, hashlib.sha256((folder / name).read_bytes()).hexdigest()) for name in names]
    return hashlib.sha256(ascii((contents, more)).encode()).hexdigest()
