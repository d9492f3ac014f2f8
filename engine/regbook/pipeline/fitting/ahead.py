"""Many small fits at once. Threads would wait on Python's lock, so forked processes fill the cache instead."""

import gc
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from regbook.design import blocks
from regbook.errors import RegbookError, refusal
from regbook.pipeline.cache import Cache

Item = TypeVar("Item")

# A forked worker inherits its job, so neither data nor closures are ever serialized.
_job: tuple[Cache, Callable[[Any], object], Sequence[Any]] | None = None


def worked_ahead(
    cache: Cache, work: Callable[[Item], object], items: Sequence[Item]
) -> Iterator[Item]:
    """Each item in turn, once the cache has what `work` puts there. The caller then does the same work, which is
    now a look-up, and meets any fault itself."""
    workers = min(blocks.thread_count(), len(items))
    if workers < 2:
        yield from items
    elif _can_fork():
        yield from _in_processes(cache, work, items, workers)
    else:
        for start in range(0, len(items), 4 * workers):
            yield from blocks.in_order(
                lambda item: _attempt(work, item), items[start : start + 4 * workers]
            )


def _can_fork() -> bool:
    """Elsewhere than on Linux, forking without exec is missing or unsafe."""
    from multiprocessing import current_process

    return sys.platform == "linux" and not current_process().daemon


def _attempt(work: Callable[[Item], object], item: Item) -> Item:
    with suppress(RegbookError):
        work(item)
    return item


def _in_processes(
    cache: Cache, work: Callable[[Item], object], items: Sequence[Item], workers: int
) -> Iterator[Item]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, ((cache, work, items),))
    try:
        with warnings.catch_warnings():
            # Python warns of forking beside threads; ours are idle here, and the workers never use them.
            warnings.simplefilter("ignore", DeprecationWarning)
            finished = pool.map(_work_on, range(len(items)))
        for item, records in zip(items, finished, strict=True):
            cache.written |= records
            yield item
    except BrokenProcessPool:
        raise refusal(
            "A worker was stopped, most often for lack of memory.", "Build with fewer threads."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: tuple[Cache, Callable[[Any], object], Sequence[Any]]) -> None:
    global _job
    _job = job
    gc.freeze()  # walking the parent's objects would copy their pages
    # Once a large block has been freed, glibc stops handing smaller ones back to the system after every pass.
    np.empty(30_000_000, np.uint8)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work_on(place: int) -> dict[str, bytes]:
    assert _job
    cache, work, items = _job
    earlier = dict(cache.written)
    with blocks.in_line():
        _attempt(work, items[place])
    return {key: record for key, record in cache.written.items() if earlier.get(key) is not record}
