"""Replacing a local file only once the new one is whole, and as `open(path, "wb")` leaves things.

A rename is atomic, but makes a new file of the old name. Where anyone could tell the difference,
the staged bytes are copied into the old file instead.
"""

import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import count
from typing import IO

if sys.platform != "win32":
    import fcntl


def _claim(stream: IO[bytes], path: str) -> bool:
    """Lock a staged file until it is closed or the process dies. False if another has it."""
    if sys.platform == "win32":  # an open file cannot be removed there
        return True
    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(stream.fileno()), os.lstat(path))
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError:  # this file system has no locks, so only the file's maker may trust it
        return stream.writable()


def _clear_if_abandoned(path: str) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            os.remove(path)
        elif os.path.isfile(path):
            with open(path, "rb") as stream:
                if _claim(stream, path):
                    os.remove(path)


def _create_beside(path: str) -> tuple[IO[bytes], str | None]:
    """A file to stage `path` in, and its name. Names recur, so a killed save's file is found."""
    folder, name = os.path.split(path)
    exists = os.path.exists(path)
    if exists:
        open(path, "ab").close()  # a rename would ignore write protection

    def opener(staged: str, flags: int) -> int:
        return os.open(staged, flags, 0o600 if exists else 0o666)

    for number in count():
        staged = os.path.join(folder, f".fastw2v-{zlib.crc32(os.fsencode(name)):x}-{number}.tmp")
        _clear_if_abandoned(staged)
        try:
            stream = open(staged, "xb+", opener=opener)  # noqa: SIM115
        except FileExistsError:
            continue
        except OSError as error:
            if exists:  # in a folder that is read-only
                break
            raise OSError(error.errno, error.strerror, path) from None
        if _claim(stream, staged):
            return stream, staged
        stream.close()
    return tempfile.TemporaryFile(), None


def _holders(status: os.stat_result) -> set[str]:
    """How this process has the file open: to "read", as a mapped model does, or to "write"."""
    found: set[str] = set()
    if sys.platform == "win32":  # the rename fails instead
        return found
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), status):
                mode = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
                found.add("read" if mode == os.O_RDONLY else "write")
    return found


def _take_over(staged: str, path: str) -> bool:
    """Give the staged file all that `path` has but its content. False if that cannot be done."""
    if not os.path.exists(path):
        return True
    old = os.stat(path)
    # An empty file has nothing to lose, and was mostly made by someone who still holds it.
    holders = _holders(old)
    if not old.st_size or ((old.st_nlink > 1 or holders) and "read" not in holders):
        return False
    if sys.platform != "win32":
        os.chown(staged, old.st_uid, old.st_gid)
    shutil.copystat(path, staged)  # with Linux's access lists
    os.utime(staged)
    return True


def _copy_in(source: IO[bytes], path: str) -> None:
    source.seek(0)
    with open(path, "wb") as target:
        shutil.copyfileobj(source, target, 1 << 20)
        target.flush()
        os.fsync(target.fileno())


@contextmanager
def _staged(path: str) -> Iterator[tuple[IO[bytes], str | None]]:
    stream, staged = _create_beside(path)
    status = os.fstat(stream.fileno())
    try:
        yield stream, staged
    finally:
        if sys.platform == "win32":
            stream.close()
        with closing(stream), suppress(FileNotFoundError):
            if staged and os.path.samestat(status, os.lstat(staged)):  # it was not renamed
                os.remove(staged)


def check_replaceable(path: str) -> None:
    with _staged(path):
        pass


@contextmanager
def replacing(path: str, sync: bool) -> Iterator[IO[bytes]]:
    """Yield a stream whose content then becomes `path`. It is synced if it displaces a file."""
    with _staged(path) as (stream, staged):
        # Compressors may close this, and gzip would record a name if it had one.
        with open(stream.fileno(), "wb", closefd=False) as nameless:
            yield nameless
        if sync or os.path.exists(path):
            os.fsync(stream.fileno())
        with suppress(OSError):  # such as another's file, or one that is mounted by itself
            if staged and _take_over(staged, path):
                if sys.platform == "win32":
                    stream.close()
                os.replace(staged, path)
                return
        with open(staged, "rb") if staged and stream.closed else nullcontext(stream) as source:
            try:
                _copy_in(source, path)
            except OSError as error:
                if staged:  # the old content may be gone by now
                    os.replace(staged, kept := f"{staged}.{os.getpid()}.whole")
                    error.strerror = f"{error.strerror}; the new content is kept in {kept}"
                raise
