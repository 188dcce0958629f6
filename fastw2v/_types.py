"""Type names used throughout the package."""

import os
from collections.abc import Callable, Iterable
from typing import IO, Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Key: TypeAlias = Any  # anything hashable
Sentences: TypeAlias = Iterable[Iterable[Key]]
Epochs: TypeAlias = int | Literal["auto"]
TrimRule: TypeAlias = Callable[[Key, int, int], int | None]
Location: TypeAlias = str | os.PathLike[str]  # a path or a URL
File: TypeAlias = Location | IO[Any]
