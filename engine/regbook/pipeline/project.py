"""A project's folders, and the specs in them."""

import glob
import os
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from regbook.errors import Fault, Place
from regbook.presentation.settings import Settings, load_settings

SUFFIXES = (".yaml", ".yml")

# A name becomes a Snakemake wildcard, and cluster executors put those into shell commands.
_PUNCTUATION = " ._-+()"
_OUTPUT_FOLDERS = ("tables", "figures", "scores")


@dataclass(frozen=True)
class Project:
    root: Path

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root)

    @property
    def specs(self) -> Path:
        return self.root / self.settings.specs

    @property
    def results(self) -> Path:
        return self.root / self.settings.results

    @property
    def state(self) -> Path:
        """Holds nothing that a build cannot make again."""
        return self.root / ".regbook"

    @property
    def cache(self) -> Path:
        return self.state / "cache"

    def spec_files(self) -> list[Path]:
        # Unlike Path.rglob, this skips hidden files, such as editors' lock files, and follows linked folders.
        found = (self.specs / name for name in glob.glob("**", root_dir=self.specs, recursive=True))  # noqa: PTH207
        return sorted(
            file
            for file in found
            if file.suffix.lower() in SUFFIXES and not file.is_dir() and self.holds(file)
        )

    def holds(self, file: Path) -> bool:
        """Whether the file lies among the project's specs. With `specs: .`, its config and styles do not."""
        apart = (self.root / folder for folder in ("config", "profiles", "templates"))
        return _lies_in(file, self.specs) and not any(_lies_in(file, folder) for folder in apart)

    def name_of(self, file: Path) -> str:
        """`specs/wages/men.yaml` is `wages/men`."""
        if not self.holds(file.parent):
            return file.stem
        return (_absolute(file.parent).relative_to(_absolute(self.specs)) / file.stem).as_posix()

    def discover(self) -> tuple[dict[str, Path], dict[str, Fault]]:
        """The specs that can be built, by name, and why the others cannot, by their file's name."""
        names = {file: self.name_of(file) for file in self.spec_files()}
        counts = Counter(name.casefold() for name in names.values())
        usable, refused = {}, {}
        for file, name in names.items():
            if cause := _odd_characters(name) or _shared_folder(name, counts):
                shown = _printable(file.as_posix())
                refused[_printable(name + file.suffix)] = Fault(
                    cause, "Rename the file.", Place(shown)
                )
            else:
                usable[name] = file
        return usable, refused


def project_of(spec_file: Path) -> Project | None:
    """The project in which the file lies, wherever the command is run from."""
    folders = _absolute(spec_file).parents
    roots = [folder for folder in folders if has_our_snakefile(folder)]
    roots += [folder.parent for folder in folders if folder.name == "specs"]
    return Project(max(roots, key=lambda root: len(root.parts))) if roots else None


def has_our_snakefile(folder: Path) -> bool:
    try:
        return b"regbook" in (folder / "Snakefile").read_bytes()
    except OSError:
        return False


def find_spec(folder: Path, name: str) -> Path | None:
    return next(
        (file for suffix in SUFFIXES if (file := folder / f"{name}{suffix}").is_file()), None
    )


def _absolute(path: Path) -> Path:
    # Resolving links would move a linked spec out of its project.
    return Path(os.path.abspath(path))  # noqa: PTH100


def _lies_in(file: Path, folder: Path) -> bool:
    return _absolute(file).is_relative_to(_absolute(folder))


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name)


def _odd_characters(name: str) -> str:
    odd = {
        c for c in name if unicodedata.category(c)[0] not in "LMN" and c not in _PUNCTUATION + "/"
    }
    if odd:
        allowed = f"Letters, digits, spaces and {' '.join(_PUNCTUATION.strip())} are allowed."
        return f"A spec's name cannot hold {' or '.join(map(repr, sorted(odd)))}. {allowed}"
    if any(part != part.strip() for part in name.split("/")):
        return "A spec's name cannot start or end with a space."
    return ""


def _shared_folder(name: str, counts: Counter[str]) -> str:
    """Compares without case, as the file systems of macOS and Windows do."""
    path = PurePosixPath(name.casefold())
    if counts[str(path)] > 1:
        return f"Another spec is also named '{name}', so both would be built into one folder."
    if path.parts[0] == "index.html":
        return "Its results would take the place of the index page."
    for folder in (path, *path.parents):
        if folder.name in _OUTPUT_FOLDERS and counts[str(folder.parent)]:
            return (
                f"Its results would be mixed with the {folder.name} of the spec '{folder.parent}'."
            )
    return ""
