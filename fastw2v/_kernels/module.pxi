# What each instruction set's module holds. setup.py builds it once per set.

include "../_inner.pyx"
include "glove.pxi"
include "search.pxi"
include "products.pxi"

from fastw2v._kernels.simd cimport cpu_has_avx2, cpu_has_avx512


def cpu_features():
    """Whether this CPU and its operating system can run each optional instruction set."""
    return {"avx512": cpu_has_avx512(), "avx2": cpu_has_avx2()}
