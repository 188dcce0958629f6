"""Named arrays in the safetensors layout, with checksums. docs/formats.md describes the file."""

import json
import math
import os
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from fastw2v._arrays import aligned_empty
from fastw2v._files import BLOCK, read_block
from fastw2v._types import Array

LARGEST_HEADER = 100_000_000  # as in safetensors
CHECKSUMS = "checksums"
DTYPES = {
    "BOOL": np.dtype(bool),
    **{f"F{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"<u{bits // 8}") for bits in (8, 16, 32, 64)},
}
CODES = {dtype: code for code, dtype in DTYPES.items()}


def _bytes_of(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def write_tensors(
    stream: IO[bytes], tensors: Mapping[str, Array], metadata: dict[str, str]
) -> None:
    # The layout allows no gaps. Wide types go first so that every array is aligned to its own,
    # and among those whole cache lines go first.
    ordered = sorted(tensors.items(), key=lambda t: (t[1].nbytes % 64 > 0, -t[1].itemsize))
    ordered.append((CHECKSUMS, np.empty((len(tensors) + 1, 4), np.uint8)))
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, array in ordered:
        start, end = end, end + array.nbytes
        header[name] = {
            "dtype": CODES[array.dtype],
            "shape": array.shape,
            "data_offsets": [start, end],
        }
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    stream.write(len(text).to_bytes(8, "little") + text)
    sums = [zlib.crc32(text)]
    for _, array in ordered[:-1]:
        data, checksum = _bytes_of(array), 0
        for start in range(0, len(data), BLOCK // 16):
            block = data[start : start + BLOCK // 16].tobytes()  # another thread may be training
            checksum = zlib.crc32(block, checksum)
            stream.write(block)
        sums.append(checksum)
    stream.write(np.array(sums, "<u4").tobytes())


class TensorReader:
    """Reads one file, whose first 9 bytes are already in `start`."""

    def __init__(self, stream: IO[bytes], name: str, start: bytes, size: int | None) -> None:
        self.stream, self.name, self.size = stream, name, size
        self.position = len(start)
        length = int.from_bytes(start[:8], "little")
        if not 2 <= length <= LARGEST_HEADER:
            raise ValueError(f"{name}, byte 0: a header of {length:,} bytes is impossible")
        self._require(8 + length, "the header")
        rest, _ = self._read("the header", np.dtype(np.uint8), (length - 1,))
        text = start[8:] + rest.tobytes()
        self.sums: dict[str, int | None] = {"the header": zlib.crc32(text)}
        try:
            header = json.loads(text)
            self.metadata = dict(header.pop("__metadata__", {}))
            self.layout = self._check_layout(header)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ValueError(f"{name}: the header is damaged ({error!r})") from None

    def _check_layout(self, header: dict[str, Any]) -> list[tuple[str, Any, tuple[int, ...]]]:
        layout, end = [], 0
        for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            dtype, shape = DTYPES[entry["dtype"]], tuple(entry["shape"])
            if len(shape) > 32 or not all(type(n) is int and 0 <= n < 1 << 48 for n in shape):
                raise ValueError(f"{name} has the shape {shape}")
            start, end = end, end + math.prod(shape) * dtype.itemsize
            if entry["data_offsets"] != [start, end]:
                raise ValueError(f"the offsets of {name} do not match its shape")
            self._require(self.position + end, name)
            layout.append((name, dtype, shape))
        return layout

    def _require(self, end: int, what: str) -> None:
        if self.size is not None and end > self.size:
            raise EOFError(
                f"{self.name} is cut short: it has {self.size:,} bytes, but {what} runs to {end:,}"
            )

    def tensors(self, mmap: Any, unmapped: str) -> dict[str, Array]:
        """Read or map every array. A mapped one is not checked, since that would read it."""
        arrays: dict[str, Array] = {}
        for name, dtype, shape in self.layout:
            size = math.prod(shape) * dtype.itemsize
            if mmap and size and name not in (unmapped, CHECKSUMS):
                mapped = np.memmap(self.stream, dtype, mmap, self.position, shape)
                arrays[name], self.sums[name] = mapped, None
                self.position += size
                self.stream.seek(self.position, os.SEEK_SET)
            else:
                arrays[name], self.sums[name] = self._read(name, dtype, shape)
        self.sums.pop(CHECKSUMS, None)
        stored = arrays.pop(CHECKSUMS, np.empty(0)).tobytes()
        for at, (name, found) in enumerate(self.sums.items()):
            if found is not None and found.to_bytes(4, "little") != stored[4 * at : 4 * at + 4]:
                raise ValueError(f"{self.name} is damaged: the checksum of {name} does not match")
        return arrays

    def _read(self, name: str, dtype: Any, shape: tuple[int, ...]) -> tuple[Array, int]:
        size = math.prod(shape) * dtype.itemsize
        # When the file's size is unknown, memory is taken only as the bytes arrive.
        data = aligned_empty((size,), np.uint8) if self.size else np.empty(0, np.uint8)
        done = checksum = 0
        while done < size:
            block = read_block(self.stream, min(BLOCK // 16, size - done), self.name)
            if not block:
                raise EOFError(f"{self.name} is cut short at byte {self.position:,}, in {name}")
            if done + len(block) > len(data):
                data.resize(min(size, 2 * (done + len(block))), refcheck=False)
            data[done : done + len(block)] = np.frombuffer(block, np.uint8)
            checksum = zlib.crc32(block, checksum)
            done, self.position = done + len(block), self.position + len(block)
        return data.view(dtype).reshape(shape), checksum
