# GloVe's update (Pennington, Socher and Manning, 2014), with AdaGrad as in Stanford's tool.
#
# For a cell with weight f and target log(count), the error is e = w·c + b + b' - target and the
# loss is f * e² / 2. A value with the step g moves by g / sqrt(s), and then s grows by g². The step
# is -rate * f * e * c for w, likewise for c, and -f * e for each bias.
#
# Each word has a row as a word and one as a context. A row has two halves of whole cache lines: the
# values, then their sums s. Each half starts with the vector and ends with the bias.

from libc.math cimport NAN, sqrtf
from libc.stdint cimport uint32_t

from fastw2v._kernels.rows cimport dot, prefetch_row
from fastw2v._kernels.simd cimport LANES, load, store, v_fma, v_mul, v_rsqrt, v_splat, vec


cdef packed struct Cell:
    uint32_t row
    uint32_t column
    float target
    float weight


cdef inline Cell cell_at(const Cell* stored, bint mirrored) noexcept nogil:
    cdef Cell cell = stored[0]
    if mirrored:
        cell.row, cell.column = cell.column, cell.row
    return cell


cdef inline void adapt(float* values, size_t half, vec value, vec step, int tail) noexcept nogil:
    cdef vec squares = load(values + half, 0)
    store(values, v_fma(step, v_rsqrt(squares), value), tail)
    store(values + half, v_fma(step, step, squares), tail)


cdef inline void adapt_columns(
    float* word, float* context, size_t half, vec word_scale, vec context_scale, int tail
) noexcept nogil:
    cdef vec w = load(word, 0), c = load(context, 0)
    adapt(word, half, w, v_mul(word_scale, c), tail)
    adapt(context, half, c, v_mul(context_scale, w), tail)


cdef inline void adapt_bias(float* bias, size_t half, float step) noexcept nogil:
    bias[0] += step / sqrtf(bias[half])
    bias[half] += step * step


def train_cells(float[:, :, :, ::1] state, const Cell[::1] cells, bint mirrored, size_t size,
                float rate, const float[::1] locks):
    """Take a step for each cell, or for its mirror image. Returns the loss; NaN if it diverged."""
    cdef size_t rows = state.shape[0], half = state.shape[3]
    if state.shape[1] != 2 or state.shape[2] != 2 or half <= size or half % LANES:
        raise ValueError(f"the weights do not have GloVe's layout for size {size}")
    if locks is not None and locks.shape[0] != rows:
        raise ValueError("each word needs one lock factor")
    cdef size_t i, at, row, column, count = cells.shape[0], whole = size - size % LANES
    cdef Cell cell
    cdef float* word
    cdef float* context
    cdef float error, step
    cdef vec word_scale, context_scale
    cdef double loss = 0
    with nogil:
        for i in range(count):
            cell = cell_at(&cells[min(i + 4, count - 1)], mirrored)
            prefetch_row(&state[0, 0, 0, 0] + 4 * half * cell.row, 2 * half, True)
            prefetch_row(&state[0, 1, 0, 0] + 4 * half * cell.column, 2 * half, True)
            cell = cell_at(&cells[i], mirrored)
            row, column = cell.row, cell.column
            if max(row, column) >= rows:
                raise ValueError("a cell lies outside the vocabulary")
            word, context = &state[row, 0, 0, 0], &state[column, 1, 0, 0]
            error = dot(word, context, size) + (word[half - 1] + context[half - 1] - cell.target)
            if not -1e6 < error < 1e6:
                loss = NAN
                break
            step = -cell.weight * error
            loss -= step * error
            word_scale = v_splat(rate * step * (1 if locks is None else locks[row]))
            context_scale = v_splat(rate * step * (1 if locks is None else locks[column]))
            for at from 0 <= at < whole by LANES:
                adapt_columns(word + at, context + at, half, word_scale, context_scale, 0)
            if whole < size:
                adapt_columns(word + whole, context + whole, half, word_scale, context_scale,
                              size - whole)
            adapt_bias(word + half - 1, half, step)
            adapt_bias(context + half - 1, half, step)
    return loss / 2
