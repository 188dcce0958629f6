"""What a path or URL names, and how to speak of it."""

import os
import re
import stat
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fastw2v._types import File, Location

COMPRESSIONS = {suffix: suffix for suffix in (".gz", ".bz2", ".xz", ".zst", ".lz4")} | {
    ".tgz": ".gz"
}
WEB = ("http://", "https://", "webhdfs://")  # only these have queries and fragments
# An object store's secret may hold a slash, and its keys may hold an @.
CREDENTIALS = re.compile(r"^[^/:@]*:[^@]*@|^[^/]*@")


class Member(NamedTuple):
    """One of the files in an archive."""

    archive: File
    name: str


def within(file: Any, member: str | None) -> Any:
    return file if member is None else Member(file, member)


def is_location(file: object) -> bool:
    return isinstance(file, str | os.PathLike)


def is_url(file: object) -> bool:
    return isinstance(file, str) and "://" in file and not file.startswith("file://")


def local_path(file: object) -> str | None:
    """The path that `file` names on this machine, with `~` and `file://` resolved."""
    if not isinstance(file, str | os.PathLike) or is_url(file):
        return None
    if isinstance(file, str):
        file = re.sub(r"^file://(/(?=\w:))?" if os.name == "nt" else "^file://", "", file)
    return os.path.expanduser(os.fsdecode(file))


def regular_file(file: object) -> str | None:
    """`local_path`, if that is an existing file and no pipe or device."""
    path = local_path(file)
    return path if path is not None and os.path.isfile(path) else None


def can_be_read_again(file: Any) -> bool:
    if isinstance(file, Member):
        return can_be_read_again(file.archive)
    if (path := local_path(file)) is not None:
        return os.path.isfile(path) or not os.path.exists(path)
    return is_url(file) or (hasattr(file, "seekable") and file.seekable())


def version_of(file: Any) -> object:
    """A value that changes when a local file does."""
    path = regular_file(file.archive if isinstance(file, Member) else file)
    return path and ((status := os.stat(path)).st_ino, status.st_size, status.st_mtime_ns)


def _is_web(file: object) -> bool:
    return isinstance(file, str) and file.lower().startswith(WEB)


def name_of(file: Any) -> str:
    """A name for messages and logs. A URL loses its password and query, which may be secret."""
    if isinstance(file, Member):
        return f"{file.name} in {name_of(file.archive)}"
    if _is_web(file):
        scheme, host, path, *_ = urlsplit(file)
        return f"{scheme}://{host.rpartition('@')[2]}{path}"
    if is_url(file):
        scheme, _, rest = file.partition("://")
        return f"{scheme}://{CREDENTIALS.sub('', rest, 1)}"
    return str(file if is_location(file) else getattr(file, "name", "the open file"))


def without_secrets(error: BaseException, file: Any) -> str:
    """Another library's message, which may quote a URL, or only its path and query."""
    message = str(error) or type(error).__name__
    if isinstance(file, Member):
        file = file.archive
    if is_url(file):
        message = message.replace(file, name_of(file))
    return re.sub(r"\?\S+|(?<=//)[^/\s]*@", "", message) if _is_web(file) else message


def _suffixes(location: Location) -> tuple[str, str]:
    path = (urlsplit(str(location)).path if _is_web(location) else os.fsdecode(location)).lower()
    stem, last = os.path.splitext(path)
    return (os.path.splitext(stem)[1], COMPRESSIONS[last]) if last in COMPRESSIONS else (last, "")


def format_suffix(location: Location) -> str:
    """The suffix before any that names a compression, in lower case."""
    return _suffixes(location)[0]


def compression_of(location: Location) -> str:
    return _suffixes(location)[1]


def sibling(file: Any, ending: str) -> Any:
    """The file whose name is this one's, and then `ending`."""
    if isinstance(file, Member):
        return Member(file.archive, file.name + ending)
    if _is_web(file):
        parts = urlsplit(file)
        return parts._replace(path=parts.path + ending).geturl()
    return f"{os.fsdecode(file)}{ending}"


def identity(file: Any) -> object:
    """Equal for two names of one file. A pipe or a device has nothing to overwrite."""
    if isinstance(file, Member):
        return identity(file.archive)
    path = local_path(file)
    try:
        status = os.stat(file.fileno() if path is None else path)
    except (OSError, AttributeError):
        return file if path is None else os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else object()
