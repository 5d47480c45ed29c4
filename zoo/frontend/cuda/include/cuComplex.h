#pragma once
#define __COMPLEX(T, Name, f)                                                                      \
    typedef T##2 Name;                                                                             \
    __ANYWHERE Name make_##Name(T real, T imaginary) { return {real, imaginary}; }                 \
    __ANYWHERE T cuCreal##f(Name z) { return z.x; }                                                \
    __ANYWHERE T cuCimag##f(Name z) { return z.y; }                                                \
    __ANYWHERE T cuCabs##f(Name z) { return hypot(z.x, z.y); }                                     \
    __ANYWHERE Name cuConj##f(Name z) { return {z.x, -z.y}; }                                      \
    __ANYWHERE Name cuCadd##f(Name a, Name b) { return {a.x + b.x, a.y + b.y}; }                   \
    __ANYWHERE Name cuCsub##f(Name a, Name b) { return {a.x - b.x, a.y - b.y}; }                   \
    __ANYWHERE Name cuCmul##f(Name a, Name b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
    __ANYWHERE Name cuCfma##f(Name a, Name b, Name c) { return cuCadd##f(cuCmul##f(a, b), c); }    \
    __ANYWHERE Name cuCdiv##f(Name a, Name b) {                                                    \
        T scale = 1 / (b.x * b.x + b.y * b.y);                                                     \
        Name product = cuCmul##f(a, cuConj##f(b));                                                 \
        return {product.x * scale, product.y * scale};                                             \
    }
__COMPLEX(float, cuFloatComplex, f) __COMPLEX(double, cuDoubleComplex, )
#undef __COMPLEX
typedef cuFloatComplex cuComplex;
#define make_cuComplex make_cuFloatComplex
