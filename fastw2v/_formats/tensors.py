"""Named arrays in the safetensors layout, with checksums. docs/formats.md describes the file."""

import json
import math
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from fastw2v._files.reading import OpenFile
from fastw2v._formats.binary import BinaryReader, blocks_of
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
        checksum = 0
        for block in blocks_of(array):
            checksum = zlib.crc32(block, checksum)
            stream.write(block)
        sums.append(checksum)
    stream.write(np.array(sums, "<u4").tobytes())


class TensorReader(BinaryReader):
    def __init__(self, source: OpenFile) -> None:
        super().__init__(source)
        length, name = int(self.array("the header", "<u8", (1,))[0]), self.name
        if not 2 <= length <= LARGEST_HEADER:
            raise ValueError(f"{name}, byte 0: a header of {length:,} bytes is impossible")
        text = self.array("the header", np.uint8, (length,)).tobytes()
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
            self.require(self.source.position + end, name)
            layout.append((name, dtype, shape))
        return layout

    def tensors(self, mmap: Any, unmapped: str) -> dict[str, Array]:
        """Read or map every array. A mapped one is not checked, since that would read it."""
        arrays: dict[str, Array] = {}
        for name, dtype, shape in self.layout:
            size = math.prod(shape) * dtype.itemsize
            if mmap and size and name not in (unmapped, CHECKSUMS):
                mapped = np.memmap(self.source.stream, dtype, mmap, self.source.position, shape)
                arrays[name], self.sums[name] = mapped, None
                self.source.seek(self.source.position + size)
            else:
                arrays[name] = self.array(name, dtype, shape)
                self.sums[name] = zlib.crc32(arrays[name].reshape(-1).data)
        self.sums.pop(CHECKSUMS, None)
        stored = arrays.pop(CHECKSUMS, np.empty(0)).tobytes()
        for at, (name, found) in enumerate(self.sums.items()):
            if found is not None and found.to_bytes(4, "little") != stored[4 * at : 4 * at + 4]:
                raise ValueError(f"{self.name} is damaged: the checksum of {name} does not match")
        return arrays
