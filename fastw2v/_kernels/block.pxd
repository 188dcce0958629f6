# The one update: a few input rows against a few output rows, under the logistic loss.
#
# For input x, output y and label t, the loss is -log(sigmoid(±x·y)), with + for t = 1. With
# g = alpha * (t - sigmoid(x·y)), a descent step adds g * y to x and g * x to y.
#
# `updating`, `height`, `width` and `tail` are constants where it matters, so the compiler
# unrolls their loops and keeps the small arrays in registers.

from libc.math cimport fabs, log

from fastw2v._kernels.rows cimport RUN, Rows, sweep, tail_of
from fastw2v._kernels.simd cimport (
    LANES, load, store, v_add, v_below, v_clear_below, v_div, v_fma, v_hold, v_max, v_min, v_mul,
    v_splat, v_sub, v_sums, vec,
)

cdef enum:
    MAX_INPUTS = 16
    WIDTH = 6   # outputs in a tile: 2 x 6 running sums and their operands fill 16 registers
    STRIDE = 8  # floats from one input's scores to the next one's
    TILE = MAX_INPUTS * STRIDE
    TILES = 4   # that go through each stage together


cdef struct Block:
    float* inputs[2 * MAX_INPUTS]
    float* scratch[MAX_INPUTS]
    float** sinks                 # where each input's step is added: either of those two
    float scores[TILES * TILE]
    float steps[TILES * TILE]
    float alpha
    bint learn
    bint measure
    bint diverged
    double loss
    size_t predictions            # that `loss` covers


cdef inline vec sigmoid(vec x) noexcept nogil:
    """The logistic function, to within 3e-6.

    With P(y) / P(-y) the [3/3] Padé approximant of exp(y), exp(x) is near (P(x/4) / P(-x/4)) ** 4.
    P(-x/4) reaches zero just past the clamp, so the result runs smoothly into 0 and 1.
    """
    x = v_min(v_max(x, v_splat(-18.5)), v_splat(18.5))
    cdef vec square = v_mul(x, x)
    cdef vec even = v_fma(square, v_splat(1.0 / 160), v_splat(1))
    cdef vec odd = v_mul(x, v_fma(square, v_splat(1.0 / 7680), v_splat(1.0 / 8)))
    cdef vec up = v_add(even, odd), down = v_sub(even, odd)
    up, down = v_mul(up, up), v_mul(down, down)
    up = v_mul(up, up)
    return v_div(up, v_fma(down, down, up))


cdef inline vec error_of(vec score, vec label) noexcept nogil:
    """t - sigmoid(score), and an eighth of that if the score is wrong by 6 to 9.

    Such a pair is mostly a popular noise word that does fit its context, and gensim skips it.
    A skipped score can stay wrong for good, though, and skipping worse ones hides divergence.
    """
    cdef vec off_centre = v_fma(score, v_fma(label, v_splat(-2), v_splat(1)), v_splat(-7.5))
    cdef vec error = v_sub(label, sigmoid(score))
    cdef vec weight = v_clear_below(v_splat(0.875), v_mul(off_centre, off_centre), v_splat(2.25))
    return v_mul(error, v_add(weight, v_splat(0.125)))


cdef inline void multiply_columns(
    vec* sums, float** inputs, float** outputs, Py_ssize_t at, int height, int width, int tail
) noexcept nogil:
    cdef vec x[2]
    cdef vec y
    cdef int i, k
    for i in range(height):
        x[i] = load(inputs[i] + at, tail)
    for k in range(width):
        y = load(outputs[k] + at, tail)
        if height > 1:
            v_hold(y)
        for i in range(height):
            sums[i * STRIDE + k] = v_fma(x[i], y, sums[i * STRIDE + k])


cdef inline void score_inputs(
    float** inputs, float** outputs, float* scores, size_t size, int height, int width
) noexcept nogil:
    cdef vec sums[2 * STRIDE]
    cdef int i, tail = size % LANES
    cdef Py_ssize_t at, whole = size - tail
    for i in range(2 * STRIDE):
        sums[i] = v_splat(0)
    for at from 0 <= at < whole by LANES:
        multiply_columns(sums, inputs, outputs, at, height, width, 0)
    if tail:
        multiply_columns(sums, inputs, outputs, whole, height, width, tail)
    for i from 0 <= i < height * STRIDE by LANES:
        store(scores + i, v_sums(sums + i), 0)


cdef inline void update_columns(
    const vec* steps, float** inputs, float** sinks, float** outputs, Py_ssize_t at,
    int height, int width, int tail,
) noexcept nogil:
    # Each row is read just before it is written, so one that occurs twice gets both steps.
    cdef vec x[2]
    cdef vec change[2]
    cdef vec y
    cdef int i, k
    for i in range(height):
        x[i] = load(inputs[i] + at, tail)
    for k in range(width):
        y = load(outputs[k] + at, tail)
        for i in range(height):
            change[i] = v_fma(steps[2 * k + i], y, change[i]) if k else v_mul(steps[i], y)
        for i in range(height):
            y = v_fma(steps[2 * k + i], x[i], y)
        store(outputs[k] + at, y, tail)
    for i in range(height):
        store(sinks[i] + at, v_add(load(sinks[i] + at, tail), change[i]), tail)


cdef inline void update_inputs(
    Block* block, size_t first, float** outputs, const float* cells, size_t size,
    int height, int width,
) noexcept nogil:
    cdef vec steps[2 * WIDTH]
    cdef float* inputs[2]
    cdef float* sinks[2]
    cdef int i, k, tail = size % LANES
    cdef Py_ssize_t at, whole = size - tail
    for i in range(height):
        inputs[i], sinks[i] = block.inputs[first + i], block.sinks[first + i]
        for k in range(width):
            steps[2 * k + i] = v_splat(cells[i * STRIDE + k])
    for at from 0 <= at < whole by LANES:
        update_columns(steps, inputs, sinks, outputs, at, height, width, 0)
    if tail:
        update_columns(steps, inputs, sinks, outputs, whole, height, width, tail)


cdef inline void pass_over_inputs(
    bint updating, Block* block, size_t first, float** outputs, float* cells, size_t size,
    int height, int width,
) noexcept nogil:
    cells += first * STRIDE
    if updating:
        update_inputs(block, first, outputs, cells, size, height, width)
    else:
        score_inputs(block.inputs + first, outputs, cells, size, height, width)


cdef inline void pass_over_tile(
    bint updating, Block* block, float* cells, float** rows, size_t count, size_t size, int width
) noexcept nogil:
    cdef float* outputs[WIDTH]  # a copy, which the compiler need not reload after each store
    cdef size_t i
    for i in range(width):
        outputs[i] = rows[i]
    for i in range(count // 2):
        pass_over_inputs(updating, block, 2 * i, outputs, cells, size, 2, width)
    if count % 2:
        pass_over_inputs(updating, block, count - 1, outputs, cells, size, 1, width)


cdef inline void pass_over(
    bint updating, Block* block, float* cells, float** outputs, size_t left, size_t count,
    size_t size,
) noexcept nogil:
    """Score the inputs against the outputs, or update both, a tile at a time."""
    while left >= WIDTH:
        pass_over_tile(updating, block, cells, outputs, count, size, WIDTH)
        cells, outputs, left = cells + TILE, outputs + WIDTH, left - WIDTH
    if left == 5:
        pass_over_tile(updating, block, cells, outputs, count, size, 5)
    elif left == 4:
        pass_over_tile(updating, block, cells, outputs, count, size, 4)
    elif left == 3:
        pass_over_tile(updating, block, cells, outputs, count, size, 3)
    elif left == 2:
        pass_over_tile(updating, block, cells, outputs, count, size, 2)
    elif left == 1:
        pass_over_tile(updating, block, cells, outputs, count, size, 1)


cdef inline bint is_finite(vec squares) noexcept nogil:
    return v_below(squares, v_splat(1e12))


cdef inline bint take_steps(
    Block* block, const float* labels, size_t tiles, size_t count
) noexcept nogil:
    """Turn scores into steps. False if a score is NaN or huge."""
    cdef float wanted[2 * STRIDE]
    cdef vec score, error, magnitude = v_splat(0), alpha = v_splat(block.alpha)
    cdef size_t tile, i
    for tile in range(tiles):
        for i in range(2 * STRIDE):
            wanted[i] = labels[tile * WIDTH + i % STRIDE]
        for i from 0 <= i < count * STRIDE by LANES:
            score = load(block.scores + tile * TILE + i, 0)
            magnitude = v_fma(score, score, magnitude)
            error = error_of(score, load(wanted + i % (2 * STRIDE), 0))
            store(block.steps + tile * TILE + i, v_mul(error, alpha), 0)
    return is_finite(magnitude)


cdef inline double loss_of(const float* scores, const float* labels, size_t count) noexcept nogil:
    """The loss of up to 2 * STRIDE scores, which are padded to whole vectors."""
    # -log(sigmoid(z)) = max(-z, 0) - log(sigmoid(|z|)). The sigmoids lie in [1/2, 1], so their
    # product cannot underflow and one logarithm serves them all.
    cdef float chances[2 * STRIDE]
    cdef double linear = 0, product = 1, z
    cdef size_t k
    for k from 0 <= k < count by LANES:
        store(chances + k, sigmoid(load(scores + k, 0)), 0)
    for k in range(count):
        z = scores[k] * (2 * labels[k] - 1)
        linear += fabs(z) - z
        product *= 0.5 + fabs(chances[k] - 0.5)
    return linear / 2 - log(product)


cdef inline void train_block(
    Block* block, float** outputs, const float* labels, size_t total, size_t count, size_t size
) noexcept nogil:
    """Train `count` inputs against `total` outputs. `labels` has STRIDE spare entries.

    Several tiles go through each stage together, so that one's latency hides behind the next.
    """
    cdef size_t first, width, tiles, tile, i
    for first from 0 <= first < total by TILES * WIDTH:
        width = min(total - first, <size_t>TILES * WIDTH)
        tiles = (width + WIDTH - 1) // WIDTH
        pass_over(False, block, block.scores, outputs + first, width, count, size)
        if not take_steps(block, labels + first, tiles, count):
            block.diverged = True  # before the update, so that a NaN cannot spread
            return
        for tile in range(tiles if block.measure else 0):
            for i in range(count):
                block.loss += loss_of(block.scores + tile * TILE + i * STRIDE,
                                      labels + first + tile * WIDTH,
                                      min(width - tile * WIDTH, <size_t>WIDTH))
        if block.learn:
            pass_over(True, block, block.steps, outputs + first, width, count, size)


# The same update for inputs that each have outputs of their own, as CBOW's do. The pairs of
# several inputs lie end to end, so that they fill whole vectors.

cdef inline void take_flat_steps(
    Block* block, float* cells, const float* labels, size_t total
) noexcept nogil:
    """Turn the vectors from `dot_each` into a step for each, at the start of `cells`."""
    cdef vec parts[LANES]
    cdef vec score, magnitude = v_splat(0)
    cdef size_t i, at
    cdef int tail
    for at from 0 <= at < total by LANES:
        for i in range(LANES):
            parts[i] = load(cells + (at + i) * LANES, 0)
        store(cells + at, v_sums(parts), 0)
        tail = min(total - at, <size_t>LANES) % LANES
        score = load(cells + at, tail)
        magnitude = v_fma(score, score, magnitude)
        if block.measure:
            block.loss += loss_of(cells + at, labels + at, tail or LANES)
        store(cells + at, v_mul(error_of(score, load(labels + at, 0)), v_splat(block.alpha)), 0)
    block.diverged = not is_finite(magnitude)


cdef inline void step_columns(float* x, Rows r, size_t at, size_t run, int tail) noexcept nogil:
    cdef vec held[RUN]
    cdef vec change[RUN]
    cdef vec y, step
    cdef float* row
    cdef size_t i, j
    for j in range(run):
        held[j], change[j] = load(x + at + j * LANES, 0), v_splat(0)
    for i in range(r.count):
        row, step = r.rows[i] + at, v_splat(r.weights[i])
        for j in range(run):
            y = load(row + j * LANES, tail_of(j, run, tail))
            change[j] = v_fma(step, y, change[j])
            store(row + j * LANES, v_fma(step, held[j], y), tail_of(j, run, tail))
    for j in range(run):
        store(r.out + at + j * LANES, change[j], 0)


cdef inline void step_outputs(
    float* change, float* x, float** outputs, const float* steps, size_t count, size_t size
) noexcept nogil:
    """Update the outputs, and write the input's step to `change`."""
    sweep(step_columns, x, Rows(outputs, steps, count, 1, change), size)
