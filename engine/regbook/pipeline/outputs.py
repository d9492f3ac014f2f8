"""Writes a folder of outputs so that no file is ever partial and no stranger's file is touched."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from regbook.errors import Place, listing, refusal

MANIFEST = ".regbook-files.json"
_STAGING = ".regbook-partial-"

Manifest = dict[
    str, list[str]
]  # each file with its hash; with two while one version replaces the other


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a lack of rights into a message."""
    try:
        yield
    except OSError as error:
        remedy = "Check the free space and the folder's permissions, and build again."
        raise refusal(f"Cannot write here: {error.strerror}.", remedy, Place(str(path))) from None


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    partial = path.with_name(_STAGING + uuid.uuid4().hex)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    write_whole(path, json.dumps(record, indent=0, sort_keys=True).encode())


def read_record(path: Path) -> dict[str, Any]:
    """A missing or damaged record is an empty one: it vouches for nothing."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def file_hash(path: Path) -> str:
    """Empty if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def stays_inside(name: str) -> bool:
    path = PurePath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _everything(name: str) -> bool:
    return True


@dataclass(frozen=True)
class OutputFolder:
    """A folder whose manifest lists the files that regbook wrote there.

    With `guarded`, a file is regbook's only while it holds what regbook wrote. Without, its name is enough.
    """

    path: Path
    guarded: bool = True

    def owned(self) -> Manifest:
        listed = read_record(self.path / MANIFEST).items()
        return {
            name: hashes
            for name, hashes in listed
            if stays_inside(name) and isinstance(hashes, list)
        }

    def publish(
        self, files: Mapping[str, bytes], replacing: Callable[[str], bool] = _everything
    ) -> dict[str, str]:
        """Write the files, remove the earlier ones that `replacing` picks, and return the new files' hashes."""
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        owned = self.owned()
        stale = [name for name in owned if replacing(name) and name not in files]
        with writing(self.path):
            self._refuse_others(hashes, owned)
            changed = {
                name: files[name] for name in files if file_hash(self.path / name) != hashes[name]
            }
            with self._staged(changed) as staged:
                # Claim the new files first, so that a killed build still knows them as its own.
                self._record(
                    owned | {name: [*owned.get(name, ()), hashes[name]] for name in changed}
                )
                self._delete(stale, owned)
                for name, partial in staged.items():
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                    partial.replace(self.path / name)
            kept = {name: owned[name] for name in owned.keys() - stale}
            self._record(kept | {name: [hashes[name]] for name in files})
        return hashes

    def withdraw(self, which: Callable[[str], bool] = _everything) -> None:
        """Remove regbook's files. This needs no free space: the manifest may go on listing them."""
        owned = self.owned()
        with writing(self.path):
            self._clear_leftovers()
            self._delete(filter(which, owned), owned)
            if all(map(which, owned)):
                (self.path / MANIFEST).unlink(missing_ok=True)

    def _is_ours(self, name: str, owned: Manifest) -> bool:
        return not self.guarded or file_hash(self.path / name) in owned.get(name, ())

    def _refuse_others(self, hashes: Mapping[str, str], owned: Manifest) -> None:
        if outside := [name for name in hashes if not stays_inside(name)]:
            raise refusal(
                f"The output {listing(outside)} would lie outside its folder.",
                "Rename it in the spec.",
            )
        folders = sorted(
            {self.path / folder for name in hashes for folder in PurePath(name).parents}
        )
        if blocked := [
            folder for folder in folders if os.path.lexists(folder) and not folder.is_dir()
        ]:
            remedy = "Move it away, or choose another folder."
            raise refusal(
                "This is a file, where a folder is needed.", remedy, Place(str(blocked[0]))
            )
        present = (
            name
            for name in hashes
            if (self.path / name).exists() or (self.path / name).is_symlink()
        )
        others = [
            n
            for n in present
            if not self._is_ours(n, owned) and file_hash(self.path / n) != hashes[n]
        ]
        if others:
            cause = f"Would overwrite what regbook did not write, or what was edited since: {listing(others)}."
            raise refusal(
                cause, "Move those files away, or choose another folder.", Place(str(self.path))
            )

    @contextmanager
    def _staged(self, files: Mapping[str, bytes]) -> Iterator[dict[str, Path]]:
        """Writes all files aside before any is replaced, so that a full disk leaves the old set whole."""
        self._clear_leftovers()
        staging = self.path / (_STAGING + uuid.uuid4().hex)
        staging.mkdir(parents=True)
        try:
            staged = {name: staging / str(number) for number, name in enumerate(files)}
            for name, partial in staged.items():
                partial.write_bytes(files[name])
            yield staged
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _clear_leftovers(self) -> None:
        """Of a build that was killed while writing."""
        for leftover in self.path.glob(f"{_STAGING}*"):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()

    def _record(self, manifest: Manifest) -> None:
        write_record(self.path / MANIFEST, manifest)

    def _delete(self, names: Iterable[str], owned: Manifest) -> None:
        for name in names:
            if self._is_ours(name, owned):
                (self.path / name).unlink(missing_ok=True)
                remove_empty_folders((self.path / name).parent, self.path)


def remove_empty_folders(folder: Path, within: Path) -> None:
    with suppress(OSError):
        while folder != within:
            folder.rmdir()
            folder = folder.parent
