"""Finding the files and modules that ship with regbook."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType


def project_files() -> Path:
    """The folder with templates/, config/, profiles/ and the Snakefile, in a wheel or checkout."""
    package = Path(__file__).resolve().parent
    packed = package / "project"
    return packed if packed.is_dir() else package.parents[1]


def defined_in(package: ModuleType) -> Iterator[object]:
    """All that the package's modules define, so that a new file is found without being listed."""
    for found in iter_modules(package.__path__, f"{package.__name__}."):
        yield from vars(import_module(found.name)).values()
