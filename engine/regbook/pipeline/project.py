"""A project's configuration and folders, and the specs in them."""

import glob
import os
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from regbook.errors import Fault, Faults, Place
from regbook.pipeline.outputs import OutputFolder
from regbook.presentation.settings import CONFIG, Config, Settings, read_options, settings_from
from regbook.spec.document import Document, read_document

SUFFIXES = (".yaml", ".yml")

_OUR_KEYS = tuple(key.name for key in fields(Config))
_COMMAND_LINE = "--config or --configfile"
# A name becomes a Snakemake wildcard, and cluster executors put those into shell commands.
_PUNCTUATION = "._-+()"
_OUTPUT_FOLDERS = ("tables", "figures", "scores")


@dataclass(frozen=True)
class Project:
    """A folder with specs, results and a config. `overrides` come from `our_overrides`."""

    root: Path
    overrides: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def settings(self) -> Settings:
        """Our defaults, under config/config.yaml, under the overrides."""
        layers = []
        if (self.root / CONFIG).is_file():
            layers.append(_our_part(read_options(self.root / CONFIG, CONFIG)))
        return settings_from(self.root, *layers, Document(_COMMAND_LINE, self.overrides))

    @property
    def specs(self) -> Path:
        """The folder of specs."""
        return self.root / with_home(self.settings.specs)

    @property
    def results(self) -> Path:
        """The folder that is built."""
        return self.root / with_home(self.settings.results)

    @property
    def state(self) -> Path:
        """The folder of regbook's own records."""
        return self.root / ".regbook"

    @property
    def cache(self) -> Path:
        """The folder of cached fits and figures."""
        return self.state / "cache"

    def output_folder(self, spec: str = "") -> OutputFolder:
        """The folder of a spec's results, or with no name the folder of the index."""
        folder = self.results / spec
        if _lies_in(self.results, self.root):
            return OutputFolder(folder)
        return OutputFolder(folder, owner=path_from(folder.resolve(), self.root.resolve()))

    def holds(self, file: Path) -> bool:
        """Whether a file lies among the specs. With `specs: .`, the config and styles do not."""
        apart = [self.root / folder for folder in ("config", "profiles", "templates")]
        return _lies_in(file, self.specs) and not any(_lies_in(file, folder) for folder in apart)

    def name_of(self, file: Path) -> str:
        """The name of a spec: `specs/wages/men.yaml` is `wages/men`."""
        if not self.holds(file.parent):
            return file.stem
        return (absolute(file.parent).relative_to(absolute(self.specs)) / file.stem).as_posix()

    def discover(self) -> tuple[dict[str, Path], dict[str, Fault]]:
        """The specs that can be built, by name; and why the others cannot, by their file's name."""
        names = {}
        for file in files_under(self.specs):
            if file.suffix.lower() in SUFFIXES and self.holds(file):
                names[file] = self.name_of(file)
        counts = Counter(name.casefold() for name in names.values())
        usable, refused = {}, {}
        for file, name in names.items():
            if cause := _odd_characters(name) or _shared_folder(name, counts):
                place = Place(_printable(file.as_posix()))
                refused[_printable(name + file.suffix)] = Fault(cause, "Rename the file.", place)
            else:
                usable[name] = file
        return usable, refused


def our_overrides(config: Mapping[str, Any]) -> dict[str, Any]:
    """Our keys of Snakemake's `config`, with their values as the text that a file would hold."""
    ours = _our_part(Document(_COMMAND_LINE, dict(config)))
    return read_document(ours.tree).tree


def project_of(spec_file: Path) -> Project | None:
    """The project in which the file lies, wherever the command is run from."""
    for folder in absolute(spec_file).parents:
        if has_our_snakefile(folder):
            return Project(folder)
        if folder.name == "specs":
            return Project(folder.parent)
    return None


def has_our_snakefile(folder: Path) -> bool:
    """Whether the folder is a project's root."""
    try:
        return b"regbook" in (folder / "Snakefile").read_bytes()
    except (OSError, ValueError):
        return False


def find_spec(folder: Path, name: str) -> Path | None:
    """The file of the spec with this name, whichever suffix it has."""
    for suffix in SUFFIXES:
        if (file := folder / f"{name}{suffix}").is_file():
            return file
    return None


def files_under(folder: Path) -> list[Path]:
    """A folder's files at any depth, in the same order on every system.

    Unlike `Path.rglob`, this follows linked folders and skips hidden files, such as editors' locks.
    """
    names = glob.glob("**", root_dir=folder, recursive=True)  # noqa: PTH207
    paths = sorted((folder / name for name in names), key=lambda path: path.parts)
    return [path for path in paths if not path.is_dir()]


def with_home(path: str | os.PathLike[str]) -> Path:
    """The path, with a leading `~` taken as the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  Path's raises for `~draft`


def absolute(path: Path) -> Path:
    """Without resolving links, which would move a linked spec out of its project."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def path_from(folder: Path, target: Path) -> str:
    """The way from a folder to a target, with forward slashes."""
    try:
        return Path(os.path.relpath(target, folder)).as_posix()
    except ValueError:  # they are on two of Windows' drives
        return absolute(target).as_posix()


def _our_part(config: Document) -> Document:
    """A config without the keys that it holds for the user's own rules."""
    faults = Faults()
    for key in config.tree:
        if key not in _OUR_KEYS and (meant := _misspelt_key(str(key))):
            remedy = f"Did you mean '{meant}'? A key of your own needs a name less like it."
            faults.add(f"Unknown key '{key}'.", remedy, config.place(key))
    faults.raise_any()
    tree = {key: value for key, value in config.tree.items() if key in _OUR_KEYS}
    our_faults = [(keys, fault) for keys, fault in config.faults if not keys or keys[0] in tree]
    return replace(config, tree=tree, faults=our_faults)


def _misspelt_key(key: str) -> str | None:
    """Our key that this one is a slip of the hand away from: `stlye` is, and `species` is not."""
    typed = key.casefold().replace("-", "_").replace(" ", "_")
    for ours in _OUR_KEYS:
        is_shuffled = sorted(typed) == sorted(ours)
        is_as_long = len(typed) > 2 and abs(len(typed) - len(ours)) <= 1 + ours.count("_")
        if is_shuffled or (is_as_long and SequenceMatcher(None, typed, ours).ratio() >= 0.8):
            return ours
    return None


def _lies_in(file: Path, folder: Path) -> bool:
    return absolute(file).is_relative_to(absolute(folder))


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name)


def _odd_characters(name: str) -> str:
    """Why a name's characters rule it out, or an empty string."""
    odd = set()
    for character in name:
        is_alphanumeric = unicodedata.category(character)[0] in "LMN"
        if not is_alphanumeric and character not in _PUNCTUATION + " /":
            odd.add(character)
    if odd:
        allowed = f"Letters, digits, spaces and {' '.join(_PUNCTUATION)} are allowed."
        return f"A spec's name cannot hold {' or '.join(map(repr, sorted(odd)))}. {allowed}"
    if any(part != part.strip() for part in name.split("/")):
        return "A spec's name cannot start or end with a space."
    return ""


def _shared_folder(name: str, counts: Counter[str]) -> str:
    """Why a spec's results would mix with others, ignoring case as macOS and Windows do."""
    path = PurePosixPath(name.casefold())
    if counts[str(path)] > 1:
        return f"Another spec is also named '{name}', so both would be built into one folder."
    if path.parts[0] == "index.html":
        return "Its results would take the place of the index page."
    for folder in (path, *path.parents):
        if folder.name in _OUTPUT_FOLDERS and counts[str(folder.parent)]:
            return f"Its results would mix with the {folder.name} of the spec '{folder.parent}'."
    return ""
