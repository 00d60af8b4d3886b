"""One function over many items, on several cores: in threads for array work, and in processes for whole cases."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures

_MOST_THREADS = 4  # more would only wait for memory
_MOST_PROCESSES = 61  # Windows refuses a larger pool


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, on no more threads than `OMP_NUM_THREADS` allows: schedulers and batches set it to a job's share."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    count = min(core_count(), _MOST_THREADS, int(allowed) if allowed.isdigit() else _MOST_THREADS)
    if count <= 1:
        return list(map(function, items))
    from threadpoolctl import threadpool_limits

    # BLAS would start threads of its own within each of ours, and they would spend their time waiting for each other.
    with threadpool_limits(1, "blas"), futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, items))


def in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """The results in order. With more than one job, a script must guard its call with `if __name__ == "__main__"`."""
    if min(jobs, len(items)) <= 1:
        yield from map(function, items)
        return
    from multiprocessing import get_context

    pool = futures.ProcessPoolExecutor(min(jobs, len(items), _MOST_PROCESSES), get_context("spawn"))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def slices(count: int, size: int) -> list[slice]:
    """`range(count)` in consecutive parts."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
