# The exact softmax. With p = softmax(Y x) over all output rows, the loss is -log(p[target]), and
# row k's step is g = alpha * ([k is the target] - p[k]), which updates x and y as in block.pxd.

from libc.math cimport log

from fastw2v._kernels.block cimport STRIDE, TILE, WIDTH, pass_over
from fastw2v._kernels.simd cimport (
    load, store, v_add, v_div, v_fma, v_max, v_mul, v_splat, v_sub, vec,
)


cdef inline vec exponential(vec x) noexcept nogil:
    """For x up to 0, as the 32nd power of the [3/3] Padé approximant of exp(x / 32).

    The floor keeps denormal numbers, which are very slow, out of the update.
    """
    x = v_mul(v_max(v_splat(-50), x), v_splat(1.0 / 32))
    cdef vec square = v_mul(x, x), even = v_fma(square, v_splat(0.1), v_splat(1))
    cdef vec odd = v_mul(x, v_fma(square, v_splat(1.0 / 120), v_splat(0.5)))
    cdef int _
    x = v_div(v_add(even, odd), v_sub(even, odd))
    for _ in range(5):
        x = v_mul(x, x)
    return x


cdef void train_softmax(
    Block* block, float* cells, float** outputs, size_t total, const int32_t* targets, size_t apart,
    size_t count, size_t size,
) noexcept nogil:
    """Train `count` inputs against all `total` outputs. `cells` has a tile for every WIDTH.

    Input i predicts targets[i * apart], or nothing if that is -1.
    """
    cdef size_t i, k, at, end = (total + WIDTH - 1) // WIDTH * TILE
    cdef float highest[TILE]  # like a tile: by input, then by place among WIDTH outputs
    cdef float mass[TILE]
    cdef float scores[MAX_INPUTS]
    cdef float* wanted[MAX_INPUTS]
    cdef float top, whole
    cdef vec found
    pass_over(False, block, cells, outputs, total, count, size)
    for i in range(count):
        at = max(targets[i * apart], 0)
        wanted[i] = cells + at // WIDTH * TILE + i * STRIDE + at % WIDTH
        scores[i] = wanted[i][0]
        for k in range((total - 1) % WIDTH + 1, WIDTH):  # the last tile's empty places
            cells[end - TILE + i * STRIDE + k] = -1e30
    for i from 0 <= i < count * STRIDE by LANES:
        found = load(cells + i, 0)
        for at from 0 <= at < end by TILE:
            found = v_max(found, load(cells + at + i, 0))
        store(highest + i, found, 0)
    for i in range(count):
        top = scores[i]
        for k in range(WIDTH):
            top = max(top, highest[i * STRIDE + k])
        for k in range(STRIDE):
            highest[i * STRIDE + k] = top if k < WIDTH else 0
    for i from 0 <= i < count * STRIDE by LANES:
        found = v_splat(0)
        for at from i <= at < end by TILE:
            store(cells + at, exponential(v_sub(load(cells + at, 0), load(highest + i, 0))), 0)
            found = v_add(found, load(cells + at, 0))
        store(mass + i, found, 0)
    for i in range(count):
        top, whole = highest[i * STRIDE], 0
        for k in range(WIDTH):
            whole += mass[i * STRIDE + k]
        if not (whole >= 1 and -1e6 < scores[i] <= top < 1e6):
            block.diverged = True
            return
        if block.measure and targets[i * apart] >= 0:
            block.loss += log(whole) + top - scores[i]
        for k in range(STRIDE):
            mass[i * STRIDE + k] = -block.alpha / whole if targets[i * apart] >= 0 else 0
    for i from 0 <= i < count * STRIDE by LANES:
        for at from i <= at < end by TILE:
            store(cells + at, v_mul(load(cells + at, 0), load(mass + i, 0)), 0)
    for i in range(count):
        wanted[i][0] += block.alpha if targets[i * apart] >= 0 else 0
    if block.learn:
        pass_over(True, block, cells, outputs, total, count, size)
