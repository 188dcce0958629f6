cdef extern from "simd.h" nogil:
    enum: LANES
    ctypedef struct vec:
        pass

    bint cpu_has_avx2()
    bint cpu_has_avx512()
    void prefetch(const void* p)
    void prefetch_to_write(const void* p)

    vec v_splat(float x)
    vec v_load(const float* p)
    vec v_load_tail(const float* p, int n)
    void v_store(float* p, vec v)
    void v_store_tail(float* p, vec v, int n)
    void v_hold(vec v)
    vec v_add(vec a, vec b)
    vec v_sub(vec a, vec b)
    vec v_mul(vec a, vec b)
    vec v_div(vec a, vec b)
    vec v_min(vec a, vec b)
    vec v_max(vec a, vec b)
    vec v_sqrt(vec a)
    vec v_rsqrt(vec a)
    float v_sum(vec a)
    vec v_fma(vec a, vec b, vec c)
    vec v_sums(const vec* v)
    vec v_clear_below(vec v, vec a, vec b)
    bint v_below(vec a, vec b)


# Loops over a row call their body with tail=0 for each whole vector, then once for what is left.
# The constant 0 folds these tests away. (They use `for ... from`: range() needs a literal step.)

cdef inline vec load(const float* p, int tail) noexcept nogil:
    return v_load_tail(p, tail) if tail else v_load(p)


cdef inline void store(float* p, vec v, int tail) noexcept nogil:
    if tail:
        v_store_tail(p, v, tail)
    else:
        v_store(p, v)
