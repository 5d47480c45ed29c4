/* The qualifiers of CUDA C++, and the macros with which the other headers declare built-ins. */

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__
#define __forceinline__ __inline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((annotate("launch_bounds", __VA_ARGS__)))
#define __maxnreg__(count) __attribute__((annotate("max_registers", count)))

/* The symbol of an OpenCL built-in. `types` are its arguments in the Itanium ABI's letters. */
#define __OPENCL(name, types) __asm__("opencl." #name "." types)
#define __PURE __device__ __attribute__((const, nothrow))
/* A wrapper leaves no call behind, and its instructions take the line of its caller. */
#define __WRAPPER __device__ __inline__ __attribute__((always_inline, nodebug))
#define __ANYWHERE __host__ __WRAPPER

/* The body of a function that does not compile calls this, with the number of its error. */
extern "C" __host__ __device__ __attribute__((noreturn)) void __zoo_refused(int);
/* An instance of this tells which kernel a name stands for. */
template <auto kernel> __global__ void __zoo_named() {}
