"""Compressed files, unpacked once into a temporary file so that every reader can seek in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO

from regbook.errors import listing, refusal

MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
SUFFIXES = (*MODULES, ".zst", ".zip")
BLOCK = 1 << 20
MOST_BYTES = 64 << 30


def inner_name(path: Path) -> str:
    """The name of the data file itself. A compressed file that gives no format is taken for CSV."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        return path.name
    name = _member(path) if suffix == ".zip" else path.stem
    return name if Path(name).suffix else f"{name}.csv"


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The path of the file without its compression, for as long as the block runs."""
    if path.suffix.lower() not in SUFFIXES:
        yield path
        return
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="regbook-", ignore_cleanup_errors=True) as folder:
        plain = Path(folder, "data" + Path(inner_name(path)).suffix)
        with _opened(path) as stream, plain.open("wb") as file:
            while block := stream.read(BLOCK):
                file.write(block)
                if file.tell() > MOST_BYTES:
                    cause = f"'{path.name}' unpacks to over {MOST_BYTES >> 30} GB."
                    raise refusal(cause, "Unpack it yourself.")
        yield plain


def _member(path: Path) -> str:
    """The one file in a zip archive, beside folders and the hidden files that macOS adds."""
    from zipfile import ZipFile

    with ZipFile(path) as archive:
        files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        cause = f"'{path.name}' holds {len(names)} files: {listing(names)}."
        raise refusal(cause, "Unpack it and name one.")
    return names[0]


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        from zipfile import ZipFile

        with ZipFile(path) as archive, archive.open(_member(path)) as stream:
            yield stream
    elif suffix == ".zst":
        with import_module("pyarrow").input_stream(path) as stream:
            yield stream
    else:
        with import_module(MODULES[suffix]).open(path) as stream:
            yield stream
