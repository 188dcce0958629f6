/* Names for vector operations. The algorithms that use them are in Cython.
 *
 * A "tail" is the first n floats of a vector, 0 < n < LANES; the other lanes load as zero.
 * v_sums turns LANES vectors into one, whose lane i is the sum of the lanes of v[i].
 * v_sum adds the lanes of one vector.
 * v_rsqrt is 1 / sqrt, to at least 11 bits.
 * v_hold keeps a variable in a register.
 * v_clear_below(v, a, b) is v, with zero in each lane where a < b.
 * v_below is false if any lane is NaN. */
#ifndef FASTW2V_SIMD_H
#define FASTW2V_SIMD_H

#define OP static CYTHON_INLINE

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>
#define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#ifdef _MSC_VER
#define prefetch_to_write(p) _m_prefetchw(p)
#include <windows.h>
#define cpu_has_avx2() IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE)
#define cpu_has_avx512() IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE)
#else
#define prefetch_to_write(p) __builtin_prefetch(p, 1)
#define cpu_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define cpu_has_avx512() __builtin_cpu_supports("avx512f")
#endif

#ifdef __AVX512F__
#define LANES 16
#define X86(name) _mm512_##name##_ps
typedef __m512 vec;
#elif defined(__AVX2__)
#define LANES 8
#define X86(name) _mm256_##name##_ps
typedef __m256 vec;
#else
#define LANES 4
#define X86(name) _mm_##name##_ps
typedef __m128 vec;
#endif

#define v_splat X86(set1)
#define v_load X86(loadu)
#define v_store X86(storeu)
#define v_add X86(add)
#define v_sub X86(sub)
#define v_mul X86(mul)
#define v_div X86(div)
#define v_min X86(min)
#define v_max X86(max)
#define v_sqrt X86(sqrt)

/* Left alone, GCC repeats a load in every instruction that uses its value. */
#ifdef __GNUC__
#define v_hold(v) __asm__("" : "+v"(v))
#endif

/* Sums four vectors within each 128-bit part. */
OP vec sums4(const vec *v) {
    vec a = v_add(X86(unpacklo)(v[0], v[1]), X86(unpackhi)(v[0], v[1]));
    vec b = v_add(X86(unpacklo)(v[2], v[3]), X86(unpackhi)(v[2], v[3]));
    return v_add(X86(shuffle)(a, b, 0x44), X86(shuffle)(a, b, 0xEE));
}

OP float sum4(__m128 v) {
    v = _mm_add_ps(v, _mm_movehl_ps(v, v));
    return _mm_cvtss_f32(_mm_add_ss(v, _mm_shuffle_ps(v, v, 1)));
}

OP void store_tail4(float *p, __m128 v, int n) {
    if (n & 2) _mm_storel_pi((__m64 *)p, v);
    if (n & 1) _mm_store_ss(p + (n & 2), n & 2 ? _mm_movehl_ps(v, v) : v);
}

#if LANES == 16
#define v_fma X86(fmadd)
#define v_rsqrt X86(rsqrt14)
#define v_sum X86(reduce_add)
#define v_load_tail(p, n) _mm512_maskz_loadu_ps((__mmask16)((1 << (n)) - 1), p)
#define v_store_tail(p, v, n) _mm512_mask_storeu_ps(p, (__mmask16)((1 << (n)) - 1), v)
#define v_clear_below(v, a, b) _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(a, b, _CMP_NLT_UQ), v)
#define v_below(a, b) (_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ) == 0xFFFF)
OP vec fold(vec a, vec b) {
    return v_add(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xDD));
}
OP vec v_sums(const vec *v) {
    return fold(fold(sums4(v), sums4(v + 4)), fold(sums4(v + 8), sums4(v + 12)));
}

#elif LANES == 8
#define v_fma X86(fmadd)
#define v_rsqrt X86(rsqrt)
#define v_sum(v) sum4(_mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1)))
#define v_clear_below(v, a, b) _mm256_andnot_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ), v)
#define v_below(a, b) (_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)) == 0xFF)
OP vec v_load_tail(const float *p, int n) {
    __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(p, _mm256_cmpgt_epi32(_mm256_set1_epi32(n), lane));
}
/* Masked stores are microcoded on AMD cores before Zen 4. */
OP void v_store_tail(float *p, vec v, int n) {
    if (n & 4) _mm_storeu_ps(p, _mm256_castps256_ps128(v));
    if (n & 3) store_tail4(p + (n & 4), n & 4 ? _mm256_extractf128_ps(v, 1)
                                              : _mm256_castps256_ps128(v), n);
}
OP vec v_sums(const vec *v) {
    vec a = sums4(v), b = sums4(v + 4);
    return v_add(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
}

#else
#define v_fma(a, b, c) v_add(v_mul(a, b), c)
#define v_load_tail(p, n) _mm_setr_ps((p)[0], (n) > 1 ? (p)[1] : 0, (n) > 2 ? (p)[2] : 0, 0)
#define v_store_tail store_tail4
#define v_clear_below(v, a, b) _mm_andnot_ps(_mm_cmplt_ps(a, b), v)
#define v_below(a, b) (_mm_movemask_ps(_mm_cmplt_ps(a, b)) == 0xF)
#define v_rsqrt X86(rsqrt)
#define v_sum sum4
#define v_sums sums4
#endif

#else /* not x86-64 */
#define cpu_has_avx2() 0
#define cpu_has_avx512() 0
#ifdef __GNUC__
#define prefetch(p) __builtin_prefetch(p)
#define prefetch_to_write(p) __builtin_prefetch(p, 1)
#else
#define prefetch(p) ((void)(p))
#define prefetch_to_write(p) ((void)(p))
#endif

#if defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
#define LANES 4
typedef float32x4_t vec;
#define v_splat vdupq_n_f32
#define v_load vld1q_f32
#define v_store vst1q_f32
#define v_add vaddq_f32
#define v_sub vsubq_f32
#define v_mul vmulq_f32
#define v_div vdivq_f32
#define v_min vminq_f32
#define v_max vmaxq_f32
#define v_sqrt vsqrtq_f32
#define v_rsqrt(v) v_div(v_splat(1), v_sqrt(v))
#define v_sum vaddvq_f32
#define v_fma(a, b, c) vfmaq_f32(c, a, b)
#define v_clear_below(v, a, b) vbslq_f32(vcltq_f32(a, b), v_splat(0), v)
#define v_below(a, b) (vminvq_u32(vcltq_f32(a, b)) != 0)
#define v_sums(v) vpaddq_f32(vpaddq_f32((v)[0], (v)[1]), vpaddq_f32((v)[2], (v)[3]))
OP vec v_load_tail(const float *p, int n) {
    vec v = vld1q_lane_f32(p, v_splat(0), 0);
    if (n > 1) v = vld1q_lane_f32(p + 1, v, 1);
    return n > 2 ? vld1q_lane_f32(p + 2, v, 2) : v;
}
OP void v_store_tail(float *p, vec v, int n) {
    vst1q_lane_f32(p, v, 0);
    if (n > 1) vst1q_lane_f32(p + 1, v, 1);
    if (n > 2) vst1q_lane_f32(p + 2, v, 2);
}

#else /* plain C: one lane, so there is never a tail */
#include <math.h>
#define LANES 1
typedef float vec;
#define v_splat(x) ((float)(x))
#define v_load(p) (*(p))
#define v_store(p, v) (*(p) = (v))
#define v_load_tail(p, n) v_load(p)
#define v_store_tail(p, v, n) v_store(p, v)
#define v_add(a, b) ((a) + (b))
#define v_sub(a, b) ((a) - (b))
#define v_mul(a, b) ((a) * (b))
#define v_div(a, b) ((a) / (b))
#define v_min fminf
#define v_max fmaxf
#define v_sqrt sqrtf
#define v_rsqrt(v) (1 / sqrtf(v))
#define v_sum(v) (v)
#define v_fma(a, b, c) ((a) * (b) + (c))
#define v_clear_below(v, a, b) ((a) < (b) ? 0.0f : (v))
#define v_below(a, b) ((a) < (b))
#define v_sums(v) (*(v))
#endif
#endif

#ifndef v_hold
#define v_hold(v) ((void)0)
#endif

#endif
