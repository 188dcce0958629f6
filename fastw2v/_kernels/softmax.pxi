# The exact softmax. With p = softmax(Y x) over all output rows, the loss is -log(p[target]), and
# row k's step is g = alpha * ([k is the target] - p[k]), which updates x and y as in block.pxd.

from libc.math cimport expf, log

from fastw2v._kernels.block cimport STRIDE, TILE, WIDTH, Block, pass_over


cdef bint softmax_steps(Block* block, float* cells, size_t total, size_t target) noexcept nogil:
    """Turn one input's scores into steps. False if a score is NaN or huge."""
    cdef size_t tile, k, tiles = (total + WIDTH - 1) // WIDTH
    cdef float* wanted = cells + target // WIDTH * TILE + target % WIDTH
    cdef float highest = wanted[0], score = wanted[0], scale
    cdef double mass = 0
    for tile in range(tiles):
        for k in range(min(total - tile * WIDTH, <size_t>WIDTH)):
            highest = max(highest, cells[tile * TILE + k])
    for tile in range(tiles):
        for k in range(min(total - tile * WIDTH, <size_t>WIDTH)):
            # The floor keeps denormal numbers, which are very slow, out of the update.
            cells[tile * TILE + k] = expf(max(cells[tile * TILE + k] - highest, <float>-50))
            mass += cells[tile * TILE + k]
    if not (mass >= 1 and -1e6 < score <= highest < 1e6):
        return False
    scale = -block.alpha / mass
    for tile in range(tiles):
        for k in range(WIDTH):
            cells[tile * TILE + k] *= scale
    wanted[0] += block.alpha
    if block.measure:
        block.loss += log(mass) + highest - score
    return True


cdef void train_softmax(
    Block* block, float* cells, float** outputs, size_t total, size_t target, size_t count,
    size_t size,
) noexcept nogil:
    """Train `count` inputs against all `total` outputs. `cells` has a tile for every WIDTH."""
    cdef size_t i
    pass_over(False, block, cells, outputs, total, count, size)
    for i in range(count):
        if not softmax_steps(block, cells + i * STRIDE, total, target):
            block.diverged = True
            return
    if block.learn:
        pass_over(True, block, cells, outputs, total, count, size)
