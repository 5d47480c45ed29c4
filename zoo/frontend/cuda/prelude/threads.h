/* Ids and sizes, barriers and fences, and the votes and shuffles of a warp. */

#define __AXIS(query, axis, number)                           \
    __declspec(property(get = __##axis)) unsigned axis;       \
    static __WRAPPER unsigned __##axis() { return __zoo_##query(number); }
#define __COORDINATES(name, query)                                      \
    __PURE size_t __zoo_##query(unsigned) __OPENCL(query, "j");         \
    struct __zoo_##name {                                               \
        __AXIS(query, x, 0) __AXIS(query, y, 1) __AXIS(query, z, 2)     \
        __WRAPPER operator uint3() const { return {x, y, z}; }          \
        __WRAPPER operator dim3() const { return {x, y, z}; }           \
    };                                                                  \
    extern const __device__ __zoo_##name name;
__COORDINATES(threadIdx, get_local_id) __COORDINATES(blockIdx, get_group_id)
__COORDINATES(blockDim, get_local_size) __COORDINATES(gridDim, get_num_groups)
#undef __COORDINATES
#undef __AXIS
constexpr int warpSize = 32;
__PURE unsigned __lane_id() __OPENCL(get_sub_group_local_id, "v");

/* OpenCL's flags are 1 for shared memory and 2 for global memory. */
__device__ void __zoo_barrier(unsigned) __OPENCL(barrier, "j");
__device__ void __zoo_warp_barrier(unsigned) __OPENCL(sub_group_barrier, "j");
__device__ void __zoo_fence(unsigned) __OPENCL(mem_fence, "j");
__WRAPPER void __syncthreads() { __zoo_barrier(3); }
__WRAPPER void __syncwarp(unsigned = ~0u) { __zoo_warp_barrier(3); }
__WRAPPER void __threadfence_block() { __zoo_fence(1); }
__WRAPPER void __threadfence() { __zoo_fence(3); }
__WRAPPER void __threadfence_system() { __zoo_fence(3); }
__WRAPPER void __trap() { __builtin_trap(); }

#define __COUNTING_BARRIER(name, opencl)                            \
    __device__ int __zoo_##opencl(int) __OPENCL(opencl, "i");       \
    __WRAPPER int name(int vote) { return __syncthreads(), __zoo_##opencl(vote != 0); }
__COUNTING_BARRIER(__syncthreads_and, work_group_all) __COUNTING_BARRIER(__syncthreads_or, work_group_any)
__COUNTING_BARRIER(__syncthreads_count, work_group_reduce_add)
#undef __COUNTING_BARRIER

/* Each function of a warp also has a `_sync` form, whose mask does not change its cost. */
#define __VOTE(T, name)                                              \
    __device__ T __##name(int) __OPENCL(sub_group_##name, "i");      \
    __WRAPPER T __##name##_sync(unsigned long long, int vote) { return __##name(vote); }
__VOTE(int, all) __VOTE(int, any) __VOTE(unsigned, ballot)
#undef __VOTE
__WRAPPER unsigned __activemask() { return __ballot(1); }

#define __SHUFFLE(T, t, name, opencl)                                                      \
    __device__ T __zoo_##opencl(T, unsigned) __OPENCL(opencl, t "j");                      \
    __WRAPPER T name(T value, int lane, int = warpSize) { return __zoo_##opencl(value, lane); } \
    __WRAPPER T name##_sync(unsigned long long, T value, int lane, int = warpSize) {       \
        return __zoo_##opencl(value, lane);                                                \
    }
#define __SHUFFLES(T, t)                                                                   \
    __SHUFFLE(T, t, __shfl, sub_group_shuffle) __SHUFFLE(T, t, __shfl_xor, sub_group_shuffle_xor) \
    __SHUFFLE(T, t, __shfl_up, sub_group_shuffle_up) __SHUFFLE(T, t, __shfl_down, sub_group_shuffle_down)
__SHUFFLES(int, "i") __SHUFFLES(unsigned, "j") __SHUFFLES(long, "l") __SHUFFLES(unsigned long, "m")
__SHUFFLES(long long, "l") __SHUFFLES(unsigned long long, "m") __SHUFFLES(float, "f") __SHUFFLES(double, "d")

#define __REDUCTION(T, t, name)                                                 \
    __device__ T __zoo_reduce_##name(T) __OPENCL(sub_group_reduce_##name, t);   \
    __WRAPPER T __reduce_##name##_sync(unsigned long long, T value) { return __zoo_reduce_##name(value); }
__REDUCTION(int, "i", add) __REDUCTION(int, "i", min) __REDUCTION(int, "i", max)
__REDUCTION(unsigned, "j", add) __REDUCTION(unsigned, "j", min) __REDUCTION(unsigned, "j", max)
__REDUCTION(unsigned, "j", and) __REDUCTION(unsigned, "j", or) __REDUCTION(unsigned, "j", xor)
#undef __REDUCTION

/* A match counts as a shuffle and a ballot. */
template <class T> __WRAPPER unsigned __match_any_sync(unsigned long long, T value) {
    return __ballot(value == __shfl(value, 0));
}
template <class T> __WRAPPER unsigned __match_all_sync(unsigned long long mask, T value, int* same) {
    return (*same = __all(value == __shfl(value, 0))) ? mask : 0;
}

/* A reading of the clock is a value that only a run would tell. */
__device__ long long clock64() __OPENCL(get_clock, "v");
__WRAPPER long clock() { return clock64(); }
