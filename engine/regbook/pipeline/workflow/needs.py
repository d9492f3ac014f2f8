"""The threads, memory and time that estimation asks a scheduler for."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

CLUSTER_FITS_PER_JOB = 1000
MOST_PARTS = 200
MOST_THREADS = 8

_COMPRESSED = (".bz2", ".gz", ".parquet", ".pq", ".xlsx", ".xz", ".zip", ".zsav", ".zst")
_COMPRESSION_RATIO = 4
_LIBRARIES_MB = 1000
_MEMORY_PER_MB = 8  # a byte column becomes float64
_SECONDS_PER_FIT = 0.01
_SECONDS_PER_FIT_AND_MB = 0.003
_TIME_MARGIN = 20  # for slow nodes, and for estimators that cost more than logit


@dataclass(frozen=True)
class Needs:
    data_mb: float
    fits: int

    @property
    def seconds(self) -> float:
        return self.fits * (_SECONDS_PER_FIT + _SECONDS_PER_FIT_AND_MB * self.data_mb)

    @property
    def threads(self) -> int:
        """Small studies take one core each, and so run side by side."""
        return max(1, min(MOST_THREADS, ceil(self.seconds)))

    @property
    def mem_mb(self) -> int:
        return _LIBRARIES_MB + ceil(_MEMORY_PER_MB * self.data_mb)

    @property
    def minutes(self) -> int:
        return 10 + ceil(_TIME_MARGIN * self.seconds / 60)


def unpacked_mb(files: Iterable[Path]) -> float:
    return (
        sum(
            _size(file) * (_COMPRESSION_RATIO if file.suffix.lower() in _COMPRESSED else 1)
            for file in files
        )
        / 1e6
    )


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except (OSError, ValueError):
        return 0


def count_parts(divisible: int, fits_per_job: int | None, on_cluster: bool) -> int:
    """On one machine threads already use the cores, so work is split there only on request."""
    per_job = fits_per_job or (CLUSTER_FITS_PER_JOB if on_cluster else None)
    return max(1, min(MOST_PARTS, ceil(divisible / per_job))) if per_job else 1
