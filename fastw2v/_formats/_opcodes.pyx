# Python's unpickler allocates whatever a length or a memo index asks for, so one damaged byte can
# cost gigabytes. This walks the opcodes first.

from libc.stdint cimport uint64_t

import pickletools

cdef enum:
    UNKNOWN = -100
    LINE = -1  # pickletools' mark for an argument that ends at a line break

cdef int[256] ARGUMENT = [UNKNOWN] * 256  # its size, or minus one minus the size of its length
for opcode in pickletools.opcodes:
    n = opcode.arg.n if opcode.arg else 0
    ARGUMENT[ord(opcode.code)] = {-2: -2, -3: -5, -4: -5, -5: -9}.get(n, n)


cdef inline uint64_t little_endian(const unsigned char* at, int size) noexcept:
    cdef uint64_t value = 0
    cdef int i
    for i in range(size):
        value |= <uint64_t>at[i] << (8 * i)
    return value


def check_pickle(bytes data not None):
    """Raise EOFError if the pickle is cut short, and ValueError if it is malformed."""
    cdef const unsigned char* start = data
    cdef uint64_t extra, at = 0, place = 0, size = len(data)
    cdef unsigned char code
    cdef int argument, fixed
    while at < size:
        place, code = at, start[at]
        argument = ARGUMENT[code]
        at += 1
        if code == b".":
            return
        if argument == UNKNOWN:
            raise ValueError(f"byte {place} is not a pickle opcode")
        if argument == LINE:
            at = data.find(b"\n", at) + 1 or size
            if code == b"c" or code == b"i":  # a module, then a name
                at = data.find(b"\n", at) + 1 or size
            if code == b"p" and int(data[place + 1 : at]) > place:
                raise ValueError(f"the memo index at byte {place} is impossible")
            continue
        fixed = argument if argument >= 0 else -1 - argument
        if size - at < <uint64_t>fixed:
            break
        extra = little_endian(start + at, fixed)
        at += fixed
        if code == b"r" and extra > place:
            raise ValueError(f"the memo index at byte {place} is impossible")
        if (argument < 0 or code == 0x95) and extra > size - at:  # 0x95 starts a frame
            break
        if argument < 0:
            at += extra
    raise EOFError(f"the item at byte {place} runs past the end of the file")
