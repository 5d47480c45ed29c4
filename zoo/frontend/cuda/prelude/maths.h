/* The mathematical functions and their intrinsics. */

/* Each has three spellings: `sqrtf(float)`, `sqrt(float)` and `sqrt(double)`. The template takes
 * integers and mixed arguments, which C++ promotes to double. */
#define __UNARY(name, opencl)                                                        \
    __PURE float name##f(float) __OPENCL(opencl, "f");                               \
    __PURE float name(float) __OPENCL(opencl, "f");                                  \
    __PURE double name(double) __OPENCL(opencl, "d");                                \
    template <class T, __zoo_if<__is_integral(T)> = 0> __WRAPPER double name(T x) {  \
        return name((double)x);                                                      \
    }
#define __BINARY(name, opencl)                                                       \
    __PURE float name##f(float, float) __OPENCL(opencl, "ff");                       \
    __PURE float name(float, float) __OPENCL(opencl, "ff");                          \
    __PURE double name(double, double) __OPENCL(opencl, "dd");                       \
    template <class T, class U, __zoo_if<__is_arithmetic(T) && __is_arithmetic(U)> = 0> \
    __WRAPPER double name(T x, U y) { return name((double)x, (double)y); }

template <bool> struct __zoo_condition {};
template <> struct __zoo_condition<true> { typedef int type; };
template <bool holds> using __zoo_if = typename __zoo_condition<holds>::type;

#define __SAME(name) __UNARY(name, name)
__SAME(acos) __SAME(acosh) __SAME(asin) __SAME(asinh) __SAME(atan) __SAME(atanh) __SAME(cbrt)
__SAME(ceil) __SAME(cos) __SAME(cosh) __SAME(cospi) __SAME(erf) __SAME(erfc) __SAME(exp)
__SAME(exp2) __SAME(exp10) __SAME(expm1) __SAME(fabs) __SAME(floor) __SAME(lgamma) __SAME(log)
__SAME(log2) __SAME(log10) __SAME(log1p) __SAME(logb) __SAME(rint) __SAME(round) __SAME(rsqrt)
__SAME(sin) __SAME(sinh) __SAME(sinpi) __SAME(sqrt) __SAME(tan) __SAME(tanh) __SAME(tgamma)
__SAME(trunc) __UNARY(nearbyint, rint)
#undef __SAME
/* OpenCL has none of these, so each counts as its nearest relative. */
__UNARY(erfinv, erf) __UNARY(erfcinv, erfc) __UNARY(erfcx, erfc) __UNARY(normcdf, erfc)
__UNARY(normcdfinv, erfc) __UNARY(rcbrt, cbrt) __UNARY(j0, tgamma) __UNARY(j1, tgamma)
__UNARY(y0, tgamma) __UNARY(y1, tgamma) __UNARY(cyl_bessel_i0, tgamma) __UNARY(cyl_bessel_i1, tgamma)

__BINARY(atan2, atan2) __BINARY(copysign, copysign) __BINARY(fdim, fdim) __BINARY(fmax, fmax)
__BINARY(fmin, fmin) __BINARY(fmod, fmod) __BINARY(hypot, hypot) __BINARY(nextafter, nextafter)
__BINARY(pow, pow) __BINARY(remainder, remainder)

/* The functions of other shapes, for the type `T`, whose names end in `f` or in nothing. */
#define __OTHERS(T, t, f)                                                                     \
    __PURE T fma##f(T, T, T) __OPENCL(fma, t t t);                                            \
    __PURE T ldexp##f(T, int) __OPENCL(ldexp, t "i");                                         \
    __PURE T scalbn##f(T, int) __OPENCL(ldexp, t "i");                                        \
    __PURE int ilogb##f(T) __OPENCL(ilogb, t);                                                \
    __device__ T frexp##f(T, int*) __OPENCL(frexp, t "Pi");                                   \
    __device__ T modf##f(T, T*) __OPENCL(modf, t "P" t);                                      \
    __device__ T remquo##f(T, T, int*) __OPENCL(remquo, t t "Pi");                            \
    __WRAPPER void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }   \
    __WRAPPER void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); } \
    __WRAPPER long lrint##f(T x) { return rint(x); }                                          \
    __WRAPPER long lround##f(T x) { return round(x); }                                        \
    __WRAPPER long long llrint##f(T x) { return rint(x); }                                    \
    __WRAPPER long long llround##f(T x) { return round(x); }                                  \
    __WRAPPER T rhypot##f(T x, T y) { return rsqrt(x * x + y * y); }                          \
    __WRAPPER T norm3d##f(T x, T y, T z) { return sqrt(x * x + y * y + z * z); }              \
    __WRAPPER T rnorm3d##f(T x, T y, T z) { return rsqrt(x * x + y * y + z * z); }            \
    __WRAPPER T norm4d##f(T x, T y, T z, T w) { return sqrt(x * x + y * y + z * z + w * w); } \
    __WRAPPER T rnorm4d##f(T x, T y, T z, T w) { return rsqrt(x * x + y * y + z * z + w * w); }
__OTHERS(float, "f", f) __OTHERS(float, "f", ) __OTHERS(double, "d", )
#undef __OTHERS

#define __TEST(name, T, t)                                   \
    __PURE int __zoo_##name(T) __OPENCL(name, t);            \
    __WRAPPER bool name(T x) { return __zoo_##name(x); }
#define __OVERLOADS(T, t)                                                                  \
    __TEST(isnan, T, t) __TEST(isinf, T, t) __TEST(isfinite, T, t) __TEST(signbit, T, t)   \
    __PURE T pow(T, int) __OPENCL(pown, t "i");                                            \
    __PURE T abs(T) __OPENCL(fabs, t);
__OVERLOADS(float, "f") __OVERLOADS(double, "d")
#undef __OVERLOADS
#undef __TEST
__WRAPPER float nanf(const char*) { return __builtin_nanf(""); }
__WRAPPER double nan(const char*) { return __builtin_nan(""); }

__PURE int abs(int) __OPENCL(abs, "i");
__PURE long abs(long) __OPENCL(abs, "l");
__PURE long long abs(long long) __OPENCL(abs, "l");
__PURE long labs(long) __OPENCL(abs, "l");
__PURE long long llabs(long long) __OPENCL(abs, "l");

/* The host has `min` and `max` too. Where the arguments' types differ, the wider one decides. */
#define __EXTREME(name, opencl, T, t) __host__ __PURE T name(T, T) __OPENCL(opencl, t t);
#define __MIXED(name, T, U)                                      \
    __ANYWHERE T name(T x, U y) { return name(x, (T)y); }        \
    __ANYWHERE T name(U x, T y) { return name((T)x, y); }
#define __EXTREMES(name)                                                                        \
    __EXTREME(name, name, int, "i") __EXTREME(name, name, unsigned, "j")                        \
    __EXTREME(name, name, long, "l") __EXTREME(name, name, unsigned long, "m")                  \
    __EXTREME(name, name, long long, "l") __EXTREME(name, name, unsigned long long, "m")        \
    __EXTREME(name, f##name, float, "f") __EXTREME(name, f##name, double, "d")                  \
    __EXTREME(u##name, name, unsigned, "j") __EXTREME(ll##name, name, long long, "l")           \
    __EXTREME(ull##name, name, unsigned long long, "m")                                         \
    __MIXED(name, unsigned, int) __MIXED(name, unsigned long, long)                             \
    __MIXED(name, unsigned long long, long long) __MIXED(name, double, float)
__EXTREMES(min) __EXTREMES(max)
#undef __EXTREMES
#undef __MIXED
#undef __EXTREME

/* The fast intrinsics. */
#define __FAST(name) __PURE float __##name##f(float) __OPENCL(native_##name, "f");
__FAST(sin) __FAST(cos) __FAST(tan) __FAST(tanh) __FAST(exp) __FAST(exp10)
__FAST(log) __FAST(log2) __FAST(log10)
#undef __FAST
__PURE float __powf(float, float) __OPENCL(native_powr, "ff");
__PURE float __fdividef(float, float) __OPENCL(native_divide, "ff");
__WRAPPER float fdividef(float x, float y) { return x / y; }
__WRAPPER void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
__PURE float __zoo_clamp(float, float, float) __OPENCL(clamp, "fff");
__WRAPPER float __saturatef(float x) { return __zoo_clamp(x, 0, 1); }
__PURE float __frsqrt_rn(float) __OPENCL(rsqrt, "f");

/* The intrinsics that name a rounding mode, which does not change their cost. */
#define __ARITHMETIC(T, t, mode)                                      \
    __WRAPPER T __##t##add_##mode(T x, T y) { return x + y; }         \
    __WRAPPER T __##t##sub_##mode(T x, T y) { return x - y; }         \
    __WRAPPER T __##t##mul_##mode(T x, T y) { return x * y; }         \
    __WRAPPER T __##t##div_##mode(T x, T y) { return x / y; }         \
    __WRAPPER T __##t##rcp_##mode(T x) { return 1 / x; }              \
    __PURE T __##t##sqrt_##mode(T) __OPENCL(sqrt, #t);
#define __CONVERSION(T, name, I, integer, mode, rounded)                  \
    __WRAPPER I __##name##2##integer##_##mode(T x) { return rounded(x); } \
    __WRAPPER T __##integer##2##name##_##mode(I x) { return x; }
#define __CONVERSIONS(T, name, mode, rounded)                                                      \
    __CONVERSION(T, name, int, int, mode, rounded) __CONVERSION(T, name, unsigned, uint, mode, rounded) \
    __CONVERSION(T, name, long long, ll, mode, rounded)                                            \
    __CONVERSION(T, name, unsigned long long, ull, mode, rounded)
#define __MODE(mode, rounded)                                                                 \
    __ARITHMETIC(float, f, mode) __ARITHMETIC(double, d, mode)                                \
    __CONVERSIONS(float, float, mode, rounded) __CONVERSIONS(double, double, mode, rounded)   \
    __PURE float __fmaf_##mode(float, float, float) __OPENCL(fma, "fff");                     \
    __PURE double __fma_##mode(double, double, double) __OPENCL(fma, "ddd");                  \
    __WRAPPER float __double2float_##mode(double x) { return x; }
__MODE(rn, rint) __MODE(rz, ) __MODE(ru, ceil) __MODE(rd, floor)
#undef __MODE
#undef __ARITHMETIC

/* The bits of one type as another. */
#define __BITS(name, To, From) __WRAPPER To name(From x) { return __builtin_bit_cast(To, x); }
__BITS(__float_as_int, int, float) __BITS(__float_as_uint, unsigned, float)
__BITS(__int_as_float, float, int) __BITS(__uint_as_float, float, unsigned)
__BITS(__double_as_longlong, long long, double) __BITS(__longlong_as_double, double, long long)
__WRAPPER int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__WRAPPER int __double2loint(double x) { return __double_as_longlong(x); }
__WRAPPER double __hiloint2double(int high, int low) {
    return __longlong_as_double((long long)high << 32 | (unsigned)low);
}
