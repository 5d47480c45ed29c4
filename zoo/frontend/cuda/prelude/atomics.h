/* The atomic functions, each for the device, for a block and for the system. */

#define __ATOMIC(name, opencl, T, t, ...)                                                  \
    __device__ T atomic##name(T*, __VA_ARGS__) __OPENCL(atomic_##opencl, "PU3AS4V" t t);   \
    __device__ T atomic##name##_block(T*, __VA_ARGS__) __OPENCL(atomic_##opencl, "PU3AS4V" t t); \
    __device__ T atomic##name##_system(T*, __VA_ARGS__) __OPENCL(atomic_##opencl, "PU3AS4V" t t);
#define __SWAP(T, t)                                                                       \
    __device__ T atomicCAS(T*, T, T) __OPENCL(atomic_cmpxchg, "PU3AS4V" t t t);            \
    __device__ T atomicCAS_block(T*, T, T) __OPENCL(atomic_cmpxchg, "PU3AS4V" t t t);      \
    __device__ T atomicCAS_system(T*, T, T) __OPENCL(atomic_cmpxchg, "PU3AS4V" t t t);
#define __INTEGER_ATOMICS(T, t)                                                            \
    __ATOMIC(Add, add, T, t, T) __ATOMIC(Sub, sub, T, t, T) __ATOMIC(Exch, xchg, T, t, T)  \
    __ATOMIC(Min, min, T, t, T) __ATOMIC(Max, max, T, t, T) __ATOMIC(And, and, T, t, T)    \
    __ATOMIC(Or, or, T, t, T) __ATOMIC(Xor, xor, T, t, T) __SWAP(T, t)
__INTEGER_ATOMICS(int, "i") __INTEGER_ATOMICS(unsigned, "j") __INTEGER_ATOMICS(unsigned long long, "m")
__ATOMIC(Min, min, long long, "l", long long) __ATOMIC(Max, max, long long, "l", long long)
__ATOMIC(Inc, inc, unsigned, "j", unsigned) __ATOMIC(Dec, dec, unsigned, "j", unsigned)
__ATOMIC(Add, add, float, "f", float) __ATOMIC(Exch, xchg, float, "f", float)
__ATOMIC(Add, add, double, "d", double) __SWAP(unsigned short, "t")
#undef __INTEGER_ATOMICS
#undef __SWAP
