"""Threads for compiled work that releases the GIL."""

import functools
import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread, current_thread
from typing import Any, TypeVar

from fastw2v._checks import whole_number

T = TypeVar("T")
R = TypeVar("R")


MAX_WORKERS = 4096


def _limits(version_1: list[str], version_2: str, root: Path) -> Iterator[list[int]]:
    """The numbers in those files of this process's Linux control group, and of its parents."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for level in Path(group), *Path(group).parents:
                folder = root / "sys/fs/cgroup" / controllers / str(level).lstrip("/")
                texts = (
                    (folder / n).read_text() for n in (version_1 if controllers else [version_2])
                )
                with suppress(OSError, ValueError):  # no such limit here, or "max"
                    yield list(map(int, " ".join(texts).split()))


@functools.cache
def _cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that this process is granted."""
    limits = _limits(["cpu.cfs_quota_us", "cpu.cfs_period_us"], "cpu.max", root)
    return min((quota / period for quota, period in limits if quota > 0), default=math.inf)


def usable_memory() -> float:
    """Bytes, within any container's limit. Windows does not say, but refuses what it lacks."""
    whole = math.inf
    if hasattr(os, "sysconf"):
        whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = _limits(["memory.limit_in_bytes"], "memory.max", Path("/"))
    return min([whole, *(limit for (limit,) in limits)])


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota()))


def worker_count(workers: Any) -> int:
    return usable_cores() if workers == -1 else whole_number("workers", workers, 1, MAX_WORKERS)


def helper_count() -> int:
    """Threads for work that has no `workers` argument. More would only wait for memory."""
    return min(usable_cores(), 8)


def result_of(future: Future[R]) -> R:
    """An endless wait would miss a Ctrl-C that came just before it began."""
    while not future.done():
        wait([future], 0.2)
    return future.result()


class Crew:
    """A thread pool that reads its input lazily, and drops waiting work when it is left.

    Unlike ThreadPoolExecutor, it still takes work after the main thread has ended.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[Any], Any], Any] | None] = (
            SimpleQueue()
        )
        self._threads: list[Thread] = []
        self._closed = False

    def submit(self, function: Callable[[T], R], item: T) -> Future[R]:
        if len(self._threads) < self.workers:
            thread = Thread(target=self._serve, name="fastw2v", daemon=True)
            thread.start()
            self._threads.append(thread)
        future: Future[R] = Future()
        self._tasks.put((future, function, item))
        return future

    def _serve(self) -> None:
        while (task := self._tasks.get()) and not self._closed:
            try:
                task[0].set_result(task[1](task[2]))
            except BaseException as error:
                task[0].set_exception(error)
            del task  # an idle thread must not keep a matrix alive
        self._tasks.put(None)  # for the next thread

    def stream(self, function: Callable[[T], R], items: Iterable[T], depth: int = 2) -> Iterator[R]:
        """Yield the results in order, with at most `depth` items a worker waiting.

        `items` is read in the caller's thread, as database cursors and the like require.
        """
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self.submit(function, item))
            while pending and (len(pending) > depth * self.workers or pending[0].done()):
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._tasks.put(None)
        # A reader that was abandoned may be collected on one of its own threads, or at shutdown.
        if not sys.is_finalizing() and current_thread() not in self._threads:
            for thread in self._threads:
                thread.join()
