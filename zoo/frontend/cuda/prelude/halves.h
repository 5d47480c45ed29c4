/* The 16-bit floating-point types and their pairs. They are the compiler's own types, so that
 * their arithmetic is counted as that of OpenCL's `half`. */

typedef _Float16 __half;
typedef __bf16 __nv_bfloat16;

/* A pair computes as a vector of two. */
#define __LANES(T, x) __builtin_bit_cast(T##_lanes, x)
#define __PAIR(T, x) __builtin_bit_cast(T##2, x)

#define __OPERATION(T, name, sign)                                                                \
    __WRAPPER T __h##name(T x, T y) { return x sign y; }                                          \
    __WRAPPER T __h##name##_rn(T x, T y) { return x sign y; }                                     \
    __WRAPPER T##2 operator sign(T##2 x, T##2 y) { return __PAIR(T, __LANES(T, x) sign __LANES(T, y)); } \
    __WRAPPER T##2& operator sign##=(T##2& x, T##2 y) { return x = x sign y; }                    \
    __WRAPPER T##2 __h##name##2(T##2 x, T##2 y) { return x sign y; }                              \
    __WRAPPER T##2 __h##name##2_rn(T##2 x, T##2 y) { return x sign y; }
#define __COMPARISON(T, name, sign)                                                               \
    __WRAPPER bool __h##name(T x, T y) { return x sign y; }                                       \
    __WRAPPER T##2 __h##name##2(T##2 x, T##2 y) { return {T(x.x sign y.x), T(x.y sign y.y)}; }    \
    __WRAPPER bool __hb##name##2(T##2 x, T##2 y) { return (x.x sign y.x) & (x.y sign y.y); }
#define __FUNCTION(T, t, name, paired, opencl)                       \
    __PURE T name(T) __OPENCL(opencl, t);                            \
    __WRAPPER T##2 paired(T##2 x) { return {name(x.x), name(x.y)}; }
#define __MATHS(T, t, name) __FUNCTION(T, t, h##name, h2##name, name)
#define __EXTREME(T, t, name)                                                                     \
    __PURE T __h##name(T, T) __OPENCL(f##name, t t);                                              \
    __PURE T##_lanes __zoo_##name(T##_lanes, T##_lanes) __OPENCL(f##name, "Dv2_" t "S_");         \
    __WRAPPER T##2 __h##name##2(T##2 x, T##2 y) { return __PAIR(T, __zoo_##name(__LANES(T, x), __LANES(T, y))); }
#define __PAIRED_SHUFFLE(T, name)                                                                 \
    __WRAPPER T##2 name(unsigned long long mask, T##2 value, int lane, int = warpSize) {          \
        return __PAIR(T, name(mask, __builtin_bit_cast(unsigned, value), lane));                  \
    }
#define __ROUNDING(T, name, mode, rounded)                                                        \
    __CONVERSIONS(T, name, mode, rounded) __CONVERSION(T, name, short, short, mode, rounded)      \
    __CONVERSION(T, name, unsigned short, ushort, mode, rounded)                                  \
    __ANYWHERE T __float2##name##_##mode(float x) { return x; }

#define __HALF_TYPE(T, t, name)                                                                   \
    struct __align__(4) T##2 { T x, y; };                                                         \
    typedef T T##_lanes __attribute__((ext_vector_type(2)));                                      \
    __OPERATION(T, add, +) __OPERATION(T, sub, -) __OPERATION(T, mul, *) __OPERATION(T, div, /)   \
    __COMPARISON(T, eq, ==) __COMPARISON(T, ne, !=) __COMPARISON(T, lt, <)                        \
    __COMPARISON(T, le, <=) __COMPARISON(T, gt, >) __COMPARISON(T, ge, >=)                        \
    __MATHS(T, t, sqrt) __MATHS(T, t, rsqrt) __MATHS(T, t, sin) __MATHS(T, t, cos)                \
    __MATHS(T, t, exp) __MATHS(T, t, exp2) __MATHS(T, t, exp10) __MATHS(T, t, tanh)               \
    __MATHS(T, t, log) __MATHS(T, t, log2) __MATHS(T, t, log10) __MATHS(T, t, ceil)               \
    __MATHS(T, t, floor) __MATHS(T, t, rint) __MATHS(T, t, trunc)                                 \
    __FUNCTION(T, t, hrcp, h2rcp, half_recip) __FUNCTION(T, t, __habs, __habs2, fabs)             \
    __EXTREME(T, t, min) __EXTREME(T, t, max)                                                     \
    __PURE T __hfma(T, T, T) __OPENCL(fma, t t t);                                                \
    __PURE T##_lanes __zoo_fma(T##_lanes, T##_lanes, T##_lanes) __OPENCL(fma, "Dv2_" t "S_S_");   \
    __WRAPPER T##2 __hfma2(T##2 x, T##2 y, T##2 z) {                                              \
        return __PAIR(T, __zoo_fma(__LANES(T, x), __LANES(T, y), __LANES(T, z)));                 \
    }                                                                                             \
    __WRAPPER T##2 __h2div(T##2 x, T##2 y) { return x / y; }                                      \
    __WRAPPER T __hneg(T x) { return -x; }                                                        \
    __WRAPPER T##2 operator-(T##2 x) { return __PAIR(T, -__LANES(T, x)); }                        \
    __WRAPPER T##2 __hneg2(T##2 x) { return -x; }                                                 \
    __WRAPPER bool __hisnan(T x) { return x != x; }                                               \
    __WRAPPER int __hisinf(T x) { return isinf((float)x); }                                       \
    __ROUNDING(T, name, rn, hrint) __ROUNDING(T, name, rz, )                                      \
    __ROUNDING(T, name, ru, hceil) __ROUNDING(T, name, rd, hfloor)                                \
    __ANYWHERE T __float2##name(float x) { return x; }                                            \
    __ANYWHERE T __double2##name(double x) { return x; }                                          \
    __ANYWHERE float __##name##2float(T x) { return x; }                                          \
    __ANYWHERE T##2 make_##name##2(T x, T y) { return {x, y}; }                                   \
    __ANYWHERE T##2 __halves2##name##2(T x, T y) { return {x, y}; }                               \
    __ANYWHERE T##2 __##name##2##name##2(T x) { return {x, x}; }                                  \
    __ANYWHERE T##2 __float2##name##2_rn(float x) { return __##name##2##name##2(x); }             \
    __ANYWHERE T##2 __floats2##name##2_rn(float x, float y) { return {T(x), T(y)}; }              \
    __ANYWHERE T##2 __float22##name##2_rn(float2 pair) { return {T(pair.x), T(pair.y)}; }         \
    __ANYWHERE float2 __##name##22float2(T##2 pair) { return {pair.x, pair.y}; }                  \
    __ANYWHERE float __low2float(T##2 pair) { return pair.x; }                                    \
    __ANYWHERE float __high2float(T##2 pair) { return pair.y; }                                   \
    __ANYWHERE T __low2##name(T##2 pair) { return pair.x; }                                       \
    __ANYWHERE T __high2##name(T##2 pair) { return pair.y; }                                      \
    __ANYWHERE T##2 __low2##name##2(T##2 pair) { return {pair.x, pair.x}; }                       \
    __ANYWHERE T##2 __high2##name##2(T##2 pair) { return {pair.y, pair.y}; }                      \
    __ANYWHERE T##2 __lows2##name##2(T##2 x, T##2 y) { return {x.x, y.x}; }                       \
    __ANYWHERE T##2 __highs2##name##2(T##2 x, T##2 y) { return {x.y, y.y}; }                      \
    __ANYWHERE T##2 __lowhigh2highlow(T##2 pair) { return {pair.y, pair.x}; }                     \
    __BITS(__##name##_as_short, short, T) __BITS(__##name##_as_ushort, unsigned short, T)         \
    __BITS(__short_as_##name, T, short) __BITS(__ushort_as_##name, T, unsigned short)             \
    __SHUFFLES(T, t) __PAIRED_SHUFFLE(T, __shfl_sync) __PAIRED_SHUFFLE(T, __shfl_xor_sync)        \
    __PAIRED_SHUFFLE(T, __shfl_up_sync) __PAIRED_SHUFFLE(T, __shfl_down_sync)                     \
    __ATOMIC(Add, add, T, t, T)                                                                   \
    __device__ T##_lanes __zoo_add(T##2*, T##_lanes) __OPENCL(atomic_add, "PU3AS4VDv2_" t "S_");  \
    __WRAPPER T##2 atomicAdd(T##2* address, T##2 x) { return __PAIR(T, __zoo_add(address, __LANES(T, x))); }
__HALF_TYPE(__half, "Dh", half)
__HALF_TYPE(__nv_bfloat16, "DF16b", bfloat16)
