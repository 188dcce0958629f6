"""The processes that train one model: the ranks of an MPI communicator, or just this one."""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from fastw2v._checks import optional_module
from fastw2v._threads import usable_cores
from fastw2v._types import Array

T = TypeVar("T")

LARGEST = 1 << 28  # values in one message, whose count is a C int
PAUSE = 3e-4  # seconds between two looks at a message, which also move it on

_give_way = getattr(os, "sched_yield", lambda: time.sleep(0))


class Disagreement(ValueError):
    """Raised on every rank at once, so no rank is left waiting."""


class Cluster:
    def __init__(self, comm: Any = None) -> None:
        self.rank, self.size = 0, 1
        if comm is not None:
            self._mpi = optional_module("mpi4py.MPI", "mpi")
            if not isinstance(comm, self._mpi.Intracomm):
                raise TypeError(f"comm must be a communicator such as MPI.COMM_WORLD, not {comm!r}")
            # This wrapper sends objects of any size.
            self._comm = optional_module("mpi4py.util.pkl5", "mpi").Intracomm(comm)
            self.rank, self.size = comm.Get_rank(), comm.Get_size()

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """If the block fails, report why and end every rank. The others would wait for ever."""
        try:
            yield
        except Disagreement:
            raise
        except BaseException as error:
            if self.size == 1:
                raise
            print(f"rank {self.rank}: ", end="", file=sys.stderr)
            sys.excepthook(type(error), error, error.__traceback__)
            sys.stderr.flush()
            time.sleep(0.2)  # mpiexec drops output that it has not passed on yet
            self._comm.Abort(1)
            raise

    def warn_if_confined(self, workers: int) -> None:
        """Open MPI binds each rank of a small job to one core, which may count as two."""
        cores, present = usable_cores(), os.cpu_count() or 1
        if (
            self.size > 1
            and cores <= 2
            and cores < (present if workers == -1 else min(int(workers), present))
        ):
            warnings.warn(
                f"rank {self.rank} may use only {cores} of this machine's {present} cores. With "
                "Open MPI, add --bind-to none; with Slurm, --cpus-per-task.",
                stacklevel=3,
            )

    def agree(self, settings: dict[str, Any], advice: str = "Give every rank the same.") -> None:
        """Refuse to go on unless every rank has these settings."""
        first, *others = self.allgather(settings)
        for rank, theirs in enumerate(others, 1):
            for name in first | theirs:
                if first.get(name) != theirs.get(name):
                    raise Disagreement(
                        f"the ranks differ in {name}: rank 0 has {first.get(name)!r}, and rank "
                        f"{rank} has {theirs.get(name)!r}. {advice}"
                    )

    def allgather(self, value: T) -> list[T]:
        """Each rank's value, in rank order."""
        return [value] if self.size == 1 else cast(list[T], self._together().allgather(value))

    def gather(self, value: T) -> list[T]:
        """On rank 0, each rank's value. Elsewhere, nothing."""
        return [value] if self.size == 1 else self._together().gather(value) or []

    def bcast(self, value: T) -> T:
        """Rank 0's value."""
        return value if self.size == 1 else cast(T, self._together().bcast(value))

    def allreduce(self, array: Array) -> Array:
        """Overwrite a contiguous array with the sum of all ranks' arrays, and return it."""
        if self.size > 1:
            _wait(self._comm.Iallreduce(self._mpi.IN_PLACE, array))
        return array

    def allreduce_idly(self, arrays: list[Array]) -> None:
        """The same for several arrays of integers, leaving the core to other threads meanwhile."""
        values = [array.reshape(-1) for array in arrays]
        parts = [each[at : at + LARGEST] for each in values for at in range(0, len(each), LARGEST)]
        requests = [self._comm.Iallreduce(self._mpi.IN_PLACE, part) for part in parts]
        while not self._mpi.Request.Testall(requests):
            time.sleep(PAUSE)

    def _together(self) -> Any:
        _wait(self._comm.Ibarrier())
        return self._comm


def _wait(request: Any) -> None:
    # MPI's own wait spins, which starves the awaited rank if the two share a core.
    while not request.Test():
        _give_way()
