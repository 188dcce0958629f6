"""Opening, decoding and safely replacing files, local or remote, compressed or not."""

import codecs
import errno
import io
import lzma
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import IO, Any, cast
from urllib.parse import urlsplit

from fastw2v._progress import Progress
from fastw2v._text import count_lines
from fastw2v._types import File, Location

BOM = "\ufeff"
BLOCK = 1 << 22
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".lz4")

_bar: ContextVar[Progress | None] = ContextVar("bar", default=None)


def is_location(file: object) -> bool:
    return isinstance(file, str | os.PathLike)


def is_url(file: object) -> bool:
    return isinstance(file, str) and "://" in file


def is_plain(file: object) -> bool:
    """Whether `file` names a local file that is not compressed."""
    return is_location(file) and not is_url(file) and not _compression(cast(Location, file))


def name_of(file: File) -> str:
    """A name for messages and logs. A URL loses its password and query, which may be secret."""
    if is_url(file):
        scheme, _, rest = str(file).partition("://")
        return f"{scheme}://{rest.partition('?')[0].rpartition('@')[2]}"
    return str(file if is_location(file) else getattr(file, "name", "the open file"))


def format_suffix(location: Location) -> str:
    """The suffix before any that names a compression, in lower case."""
    path = (urlsplit(str(location)).path if is_url(location) else os.fspath(location)).lower()
    return os.path.splitext(path.removesuffix(_compression(location)))[1]


def _compression(location: Location) -> str:
    path = urlsplit(str(location)).path if is_url(location) else location
    suffix = os.path.splitext(path)[1].lower()
    return suffix if suffix in COMPRESSED else ""


def _open(location: Location, mode: str, compression: str) -> IO[bytes]:
    if not compression and not is_url(location):
        return open(os.path.expanduser(location), mode)
    import smart_open  # takes longer to import than NumPy does

    return smart_open.open(os.fspath(location), mode, compression=compression or "disable")


def _is_open(file: File, method: str) -> bool:
    if not (is_location(file) or hasattr(file, method)):
        raise TypeError(f"expected a path, a URL or an open file, not {type(file).__name__}")
    return not is_location(file)


@contextmanager
def watched_reading(
    label: str, files: Iterable[Any], progress: bool | None, shares: int = 1
) -> Iterator[None]:
    """Show a bar for the bytes that `read_block` reads meanwhile, from one share of these files."""
    paths = [os.path.expanduser(file) if is_plain(file) else "" for file in files]
    total = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else 0
    with Progress(label, "B", total // shares or None, progress) as bar:
        bar.callback(_bar.set, _bar.get())
        _bar.set(bar)
        yield


@contextmanager
def reading(file: File) -> Iterator[IO[Any]]:
    """Open a path or URL for its uncompressed bytes. An open file is passed through."""
    if _is_open(file, "read"):
        yield cast(IO[Any], file)
        return
    location = cast(Location, file)
    with _open(location, "rb", _compression(location)) as stream:
        yield stream


def read_block(stream: IO[Any], size: int, name: str) -> Any:
    """Read up to `size` bytes. Decompressors' errors gain the file's name."""
    try:
        data = stream.read(size)
    except EOFError as error:
        raise EOFError(f"{name} is cut short: {error}") from error
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise OSError(f"{name} cannot be read: {error}") from error
    if bar := _bar.get():
        bar.advance(len(data))
    return data


def explain_decoding(error: UnicodeDecodeError, place: str, advice: str) -> UnicodeDecodeError:
    error.reason += f" ({place}). {advice}"
    return error


def text_blocks(
    file: File, encoding: str, errors: str = "strict", dropped: str = BOM
) -> Iterator[str]:
    """Yield a file's text in blocks, without byte-order marks and with every line end as "\\n"."""
    name = name_of(file)
    advice = "If the file is in another encoding, name it with encoding=."
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, first = 1, True
    with reading(file) as stream:
        while True:
            data = read_block(stream, BLOCK, name)
            try:
                text = data if isinstance(data, str) else decoder.decode(data, not data)
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(encoding, "replace")
                lines, ended, _ = newlines.decode(before, True).rpartition("\n")
                if ended:  # a reader that wants only the first lines never meets the error
                    yield f"{lines}\n".replace(dropped, "")
                    line += count_lines(lines) + 1
                raise explain_decoding(error, f"{name}, line {line}", advice) from None
            if first and "\0" in text[:2]:  # UTF-16 without its mark can be valid UTF-8
                raise UnicodeError(f"{name}, line 1 starts with a zero byte. {advice}")
            first = False
            # Files that were joined end to end have marks in the middle too.
            if text := newlines.decode(text, not data).replace(dropped, ""):
                line += count_lines(text)
                yield text
            if not data:
                return


def text_lines(
    file: File, encoding: str, errors: str = "strict", dropped: str = BOM
) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is not blank."""
    lines = "".join(text_blocks(file, encoding, errors, dropped)).split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def lacks_last_newline(file: File) -> bool:
    if not (is_plain(file) and os.path.isfile(cast(Location, file))):
        return False
    with reading(file) as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 1))
        return stream.read() not in (b"", b"\n")


def local_path(location: Location) -> str:
    return os.path.expanduser(str(location).removeprefix("file://"))


def _is_replaceable(path: str) -> bool:
    """Pipes and devices cannot be replaced, and object stores publish whole uploads anyway."""
    return not is_url(path) and (os.path.isfile(path) or not os.path.exists(path))


def check_writable(location: Location) -> None:
    """Raise now what `writing` would raise for a local path, and change nothing."""
    if os.path.isdir(path := local_path(location)) or path.endswith(os.sep) or not path:
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not a directory", path)
    if _is_replaceable(path):
        with _scratch_for(os.path.realpath(path)) as folder:
            _open(os.path.join(folder, "trial"), "wb", _compression(location)).close()


@contextmanager
def writing(file: File, append: bool = False, sync: bool = False) -> Iterator[IO[bytes]]:
    """Open `file` for writing. If that fails midway, a local file is left as it was."""
    if _is_open(file, "write"):
        yield cast(IO[bytes], file)
        return
    location = cast(Location, file)
    compression, mode = _compression(location), "ab" if append else "wb"
    path = local_path(location)
    with ExitStack() as stack:
        if _is_replaceable(path):
            path = os.path.realpath(path)
            in_place = append and os.path.exists(path)
            path = stack.enter_context(_appending(path) if in_place else _replacing(path, sync))
        yield stack.enter_context(_open(path, mode, compression))


def _scratch_for(path: str) -> tempfile.TemporaryDirectory[str]:
    """A folder beside `path`, in which the new file can have its final name, which gzip records."""
    if os.path.exists(path):
        open(path, "ab").close()  # a rename would ignore write protection
    try:
        return tempfile.TemporaryDirectory(".tmp", ".fastw2v-", os.path.dirname(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


@contextmanager
def _replacing(path: str, sync: bool) -> Iterator[str]:
    """Yield a temporary path, then rename it to `path`. It is synced if it displaces a file."""
    exists = os.path.exists(path)
    with _scratch_for(path) as folder:
        yield (temporary := os.path.join(folder, os.path.basename(path)))
        if sync or exists:
            with open(temporary, "ab") as written:
                os.fsync(written.fileno())
        if exists:
            shutil.copymode(path, temporary)
        os.replace(temporary, path)


@contextmanager
def _appending(path: str) -> Iterator[str]:
    size = os.path.getsize(path)
    try:
        yield path
    except BaseException:
        os.truncate(path, size)
        raise
