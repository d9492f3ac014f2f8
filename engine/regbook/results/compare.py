"""What differs between two builds: the numbers that moved, and whether the spec, data or software changed."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

from regbook.errors import Place, refusal
from regbook.results import tidy
from regbook.results.records import Curve, DataFile, Estimate, Provenance, Results
from regbook.results.store import read_results

_FILE = "results.json"
_NEAR_ZERO = 1e-6  # the least size of a number with no standard error, so that rounding noise around 0 is no move

Item = TypeVar("Item")


@dataclass(frozen=True)
class Comparison:
    text: str
    moved: bool  # a number changed past the tolerance, came or went


def compare(old: Path, new: Path, tolerance: float) -> Comparison:
    """Each path is a results file, one spec's folder, or a folder of those. The tolerance is relative."""
    if not 0 <= tolerance < math.inf:
        raise refusal(f"The tolerance is {tolerance}.", "Give a number from 0 up, such as 1e-6.")
    before, after = _results_files(old), _results_files(new)
    if ("" in before) != ("" in after):
        one, many = (old, new) if "" in before else (new, old)
        raise refusal(
            f"{one} is one spec's results, but {many} is a folder of specs.",
            "Name two of the same kind.",
        )
    parts = [
        _compare_spec(name, before.get(name), after.get(name), tolerance)
        for name in sorted(before | after)
    ]
    moved = any(part.moved for part in parts)
    verdict = f"{'The results differ' if moved else 'The results agree'} at a relative tolerance of {tolerance:g}."
    return Comparison("\n\n".join([*(part.text for part in parts), verdict]), moved)


def _results_files(path: Path) -> dict[str, Path]:
    """By spec name, which is empty when the path is one spec's."""
    if path.is_file():
        return {"": path}
    if not path.is_dir():
        raise refusal(
            "There is no such file or folder.",
            f"Name a {_FILE} or a results folder.",
            Place(str(path)),
        )
    found = {"/".join(file.relative_to(path).parts[:-1]): file for file in path.rglob(_FILE)}
    if not found:
        raise refusal(f"This folder holds no {_FILE}.", "Build it first.", Place(str(path)))
    return found


def _compare_spec(name: str, old: Path | None, new: Path | None, tolerance: float) -> Comparison:
    if old is None or new is None:
        return Comparison(
            f"{name}\n  Only in the {'new' if old is None else 'old'} results.", moved=True
        )
    before, after = read_results(old), read_results(new)
    moves = [*_estimate_moves(before, after, tolerance), *_curve_moves(before, after, tolerance)]
    count = (
        f"Differences: {len(moves):,}"
        if moves
        else f"Numbers: all {len(after.estimates):,} rows agree"
    )
    lines = [*_causes(before.provenance, after.provenance), count, *(f"  {move}" for move in moves)]
    return Comparison("\n  ".join([name, *lines]) if name else "\n".join(lines), bool(moves))


def _causes(old: Provenance, new: Provenance) -> Iterator[str]:
    yield f"Spec: {'the same' if old.spec_digest == new.spec_digest else 'changed'}"
    same_data = list(map(_hashes, old.data)) == list(map(_hashes, new.data))
    yield (
        "Data: the same"
        if same_data
        else f"Data: changed, from {_described(old.data)} to {_described(new.data)}"
    )
    upgrades = [
        f"{name} {old.software.get(name, 'absent')} -> {new.software.get(name, 'absent')}"
        for name in old.software | new.software
        if old.software.get(name) != new.software.get(name)
    ]
    if upgrades or old.engine_digest != new.engine_digest:
        yield f"Software: changed ({', '.join(upgrades) or 'the code of regbook, under the same version number'})"
    else:
        yield "Software: the same"


def _hashes(file: DataFile, length: int | None = None) -> str:
    return file.sha256[:length] + (
        file.catalog_sha256 and f", catalog {file.catalog_sha256[:length]}"
    )


def _described(files: Iterable[DataFile]) -> str:
    return " and ".join(
        f"{file.path or 'a data frame'} ({file.rows:,} rows, {_hashes(file, 12)})" for file in files
    )


def _paired(
    old: Iterable[tuple[Hashable, Item]], new: Iterable[tuple[Hashable, Item]]
) -> list[tuple[Item | None, Item | None]]:
    """Items of the same key side by side; those that share a key pair up in order."""

    def numbered(items: Iterable[tuple[Hashable, Item]]) -> dict[Hashable, Item]:
        seen: Counter[Hashable] = Counter()
        result: dict[Hashable, Item] = {}
        for key, item in items:
            seen[key] += 1
            result[key, seen[key]] = item
        return result

    before, after = numbered(old), numbered(new)
    return [(before.get(key), after.get(key)) for key in before | after]


def _estimate_moves(old: Results, new: Results, tolerance: float) -> Iterator[str]:
    for before, after in _paired(
        *([(tidy.names(row), row) for row in side.estimates] for side in (old, new))
    ):
        if before and after:
            if changes := _changes(before, after, tolerance):
                yield f"moved    {_row_name(before)}: {', '.join(changes)}"
        elif row := before or after:
            yield f"{'removed' if before else 'added  '}  {_row_name(row)}: estimate {_shown(row.estimate)}"


def _row_name(row: Estimate) -> str:
    named = zip(tidy.NAMES, tidy.names(row), strict=True)
    return " | ".join(
        f"{key} {name}" if key in ("at", "by") else name for key, name in named if name
    )


def _changes(old: Estimate, new: Estimate, tolerance: float) -> list[str]:
    """An estimate or bound is judged against its standard error too, and a statistic or p-value against 1."""
    spread = old.se or _NEAR_ZERO
    least_sizes = {"estimate": spread, "low": spread, "high": spread, "statistic": 1.0, "p": 1.0}
    is_count = old.se is None and all(
        row.estimate is not None and row.estimate % 1 == 0 for row in (old, new)
    )
    return [
        f"{field} {_shown(before, after)} -> {_shown(after, before)}"
        for field, before, after in zip(
            tidy.NUMBERS, tidy.numbers(old), tidy.numbers(new), strict=True
        )
        if _differ(
            before,
            after,
            0 if is_count and field == "estimate" else tolerance,
            least_sizes.get(field, 0.0),
        )
    ]


def _differ(old: float | None, new: float | None, tolerance: float, least_size: float) -> bool:
    if old is None or new is None:
        return old is not new
    return abs(new - old) > tolerance * max(abs(old), abs(new), least_size)


def _shown(value: float | None, other: float | None = None) -> str:
    """With enough digits to tell it from the other."""
    if value is None:
        return "empty"
    digits = next(
        (
            count
            for count in range(7, 17)
            if other is None or f"{value:.{count}g}" != f"{other:.{count}g}"
        ),
        17,
    )
    return f"{value:.{digits}g}"


def _curve_moves(old: Results, new: Results, tolerance: float) -> Iterator[str]:
    for before, after in _paired(
        *([(_curve_name(curve), curve) for curve in side.curves] for side in (old, new))
    ):
        if before and after:
            if any(
                _series_differ(getattr(before, s), getattr(after, s), tolerance)
                for s in ("x", "y", "low", "high")
            ):
                yield f"moved    {_curve_name(before)}"
        elif curve := before or after:
            yield f"{'removed' if before else 'added  '}  {_curve_name(curve)}"


def _curve_name(curve: Curve) -> str:
    groups = (f"by {variable}={value}" for variable, value in curve.by)
    what = [curve.source, curve.term, f"{curve.kind} curve", curve.scale]
    return " | ".join(filter(None, [*astuple(curve.column), *what, *groups]))


def _series_differ(
    old: tuple[float | None, ...], new: tuple[float | None, ...], tolerance: float
) -> bool:
    size = max((abs(value) for value in old if value is not None), default=0.0)
    return len(old) != len(new) or any(
        _differ(a, b, tolerance, size) for a, b in zip(old, new, strict=True)
    )
