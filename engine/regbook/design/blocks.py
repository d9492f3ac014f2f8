"""Work on cache-sized blocks of rows, spread over threads.

Blocks depend on the data's shape alone and are added in order, so no number depends on the thread count.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Workers start with an empty context, so work nested in a worker runs in line and cannot deadlock the pool.
_workers: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("workers", default=None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads(count: int | None = None) -> Iterator[None]:
    """BLAS keeps to one thread: ours are faster on blocks, and its own would change the rounding."""
    count = count or available_cores()
    # Overflow is expected in line searches; results are checked for finiteness instead.
    with (
        _blas().limit(limits=1),
        np.errstate(all="ignore"),
        ThreadPoolExecutor(count, initializer=lambda: np.seterr(all="ignore")) as pool,
    ):
        token = _workers.set((pool, count) if count > 1 else None)
        try:
            yield
        finally:
            _workers.reset(token)


@contextmanager
def in_line() -> Iterator[None]:
    """No threads: for work that is itself one of many running at once."""
    token = _workers.set(None)
    try:
        yield
    finally:
        _workers.reset(token)


def thread_count() -> int:
    workers = _workers.get()
    return workers[1] if workers else 1


def row_blocks(rows: int, size: int) -> list[slice]:
    """Blocks of nearly equal length, none above `size`."""
    count = max(1, -(-rows // size))
    return [slice(rows * place // count, rows * (place + 1) // count) for place in range(count)]


def _consume_in_order(
    work: Callable[[Item], Result], items: Sequence[Item], consume: Callable[[Result], None]
) -> None:
    """Each thread, this one too, takes the next item itself: waking one for every block costs more than the block."""
    workers = _workers.get()
    if workers is None or len(items) < 2:
        for item in items:
            consume(work(item))
        return
    pool, count = workers
    unclaimed, lock = iter(range(len(items))), Lock()
    ready: dict[int, Result] = {}
    due = 0

    def drain() -> None:
        nonlocal due
        try:
            for place in unclaimed:
                ready[place] = work(items[place])
                with lock:
                    while due in ready:
                        consume(ready.pop(due))
                        due += 1
        finally:
            deque(unclaimed, maxlen=0)  # after a fault, leave the others nothing to start

    futures = [pool.submit(drain) for _ in range(min(count, len(items)) - 1)]
    try:
        with in_line():
            drain()
    finally:
        wait(futures)
    for future in futures:
        future.result()


def in_order(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` on the threads."""
    results: list[Result] = []
    _consume_in_order(work, items, results.append)
    return results


def total(work: Callable[[Item], Iterable[Any]], items: Sequence[Item]) -> list[Any]:
    """The sums, part by part, of the new arrays or numbers that `work` gives for each item."""
    sums: list[Any] = []

    def add(parts: Iterable[Any]) -> None:
        if not sums:
            sums.extend(parts)
            return
        for place, part in enumerate(parts):
            sums[place] += part

    _consume_in_order(work, items, add)
    return sums
