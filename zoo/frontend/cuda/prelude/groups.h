/* Cooperative groups: a block, the grid, and the tiles of a warp. <cooperative_groups.h> names them. */

namespace __zoo_groups {

struct thread_block {
    static __WRAPPER void sync() { __syncthreads(); }
    static __WRAPPER unsigned thread_rank() {
        return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    }
    static __WRAPPER unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static __WRAPPER unsigned num_threads() { return size(); }
    static __WRAPPER dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
    static __WRAPPER dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
    static __WRAPPER dim3 group_dim() { return {blockDim.x, blockDim.y, blockDim.z}; }
    static __WRAPPER dim3 dim_threads() { return group_dim(); }
};

struct grid_group {
    /* Each block meets, tells the others through one atomic, and meets again. */
    static __WRAPPER void sync() {
        static __device__ unsigned arrived;
        __syncthreads();
        if (thread_block::thread_rank() == 0) __threadfence(), atomicAdd(&arrived, 1u);
        __syncthreads();
    }
    static __WRAPPER size_t block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + (size_t)gridDim.y * blockIdx.z); }
    static __WRAPPER size_t num_blocks() { return (size_t)gridDim.x * gridDim.y * gridDim.z; }
    static __WRAPPER size_t thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    static __WRAPPER size_t size() { return num_blocks() * thread_block::size(); }
    static __WRAPPER size_t num_threads() { return size(); }
    static __WRAPPER dim3 group_dim() { return {gridDim.x, gridDim.y, gridDim.z}; }
    static __WRAPPER bool is_valid() { return true; }
};

template <unsigned threads, class Parent = void> struct thread_block_tile {
    static_assert(threads <= warpSize, "a tile of more than one warp is not counted");
    thread_block_tile() = default;
    template <class Other> __WRAPPER thread_block_tile(const thread_block_tile<threads, Other>&) {}
    static __WRAPPER void sync() { __syncwarp(); }
    static __WRAPPER unsigned thread_rank() { return thread_block::thread_rank() % threads; }
    static __WRAPPER constexpr unsigned size() { return threads; }
    static __WRAPPER constexpr unsigned num_threads() { return threads; }
    static __WRAPPER unsigned meta_group_rank() { return thread_block::thread_rank() / threads; }
    static __WRAPPER unsigned meta_group_size() { return (thread_block::size() + threads - 1) / threads; }
    static __WRAPPER int any(int vote) { return __any(vote); }
    static __WRAPPER int all(int vote) { return __all(vote); }
    static __WRAPPER unsigned ballot(int vote) { return __ballot(vote); }
    template <class T> static __WRAPPER unsigned match_any(T value) { return __match_any_sync(~0u, value); }
    template <class T> static __WRAPPER T shfl(T value, int lane) { return __shfl_sync(~0u, value, lane); }
    template <class T> static __WRAPPER T shfl_up(T value, int by) { return __shfl_up_sync(~0u, value, by); }
    template <class T> static __WRAPPER T shfl_down(T value, int by) { return __shfl_down_sync(~0u, value, by); }
    template <class T> static __WRAPPER T shfl_xor(T value, int by) { return __shfl_xor_sync(~0u, value, by); }
};

/* The threads of a warp that are active, which only a run would tell. */
struct coalesced_group : thread_block_tile<warpSize> {
    unsigned mask;
    __WRAPPER unsigned size() const { return __popc(mask); }
    __WRAPPER unsigned num_threads() const { return size(); }
    __WRAPPER unsigned thread_rank() const { return __popc(mask & ((1u << __lane_id()) - 1)); }
};

/* A block or a tile, whose kind is not part of its type. */
struct thread_group {
    unsigned threads;
    bool is_block;
    __WRAPPER thread_group(unsigned threads) : threads(threads), is_block(false) {}
    __WRAPPER thread_group(thread_block) : threads(thread_block::size()), is_block(true) {}
    template <unsigned count, class Parent>
    __WRAPPER thread_group(thread_block_tile<count, Parent>) : thread_group(count) {}
    __WRAPPER void sync() const { is_block ? __syncthreads() : __syncwarp(); }
    __WRAPPER unsigned size() const { return threads; }
    __WRAPPER unsigned num_threads() const { return threads; }
    __WRAPPER unsigned thread_rank() const { return thread_block::thread_rank() % threads; }
};

__WRAPPER thread_block this_thread_block() { return {}; }
__WRAPPER grid_group this_grid() { return {}; }
__WRAPPER coalesced_group coalesced_threads() { return {{}, __activemask()}; }
__WRAPPER thread_group tiled_partition(thread_group, unsigned threads) { return threads; }
template <unsigned threads, class Parent>
__WRAPPER thread_block_tile<threads, Parent> tiled_partition(const Parent&) { return {}; }
template <class Group> __WRAPPER void sync(const Group& group) { group.sync(); }

#define __OPERATOR(name, result) \
    template <class T> struct name { __WRAPPER T operator()(T x, T y) const { return result; } };
__OPERATOR(plus, x + y) __OPERATOR(less, y < x ? y : x) __OPERATOR(greater, x < y ? y : x)
__OPERATOR(bit_and, x & y) __OPERATOR(bit_or, x | y) __OPERATOR(bit_xor, x ^ y)
#undef __OPERATOR

/* The steps of a reduction and of a scan are written out, since a loop here would have no line. */
template <unsigned step = 1, unsigned threads, class Parent, class T, class Operator>
__WRAPPER T reduce(const thread_block_tile<threads, Parent>& tile, T value, Operator combine) {
    if constexpr (step >= threads) return value;
    else return reduce<2 * step>(tile, (T)combine(value, tile.shfl_xor(value, step)), combine);
}
template <unsigned step = 1, unsigned threads, class Parent, class T, class Operator = plus<T>>
__WRAPPER T inclusive_scan(const thread_block_tile<threads, Parent>& tile, T value, Operator combine = {}) {
    if constexpr (step >= threads) return value;
    else {
        T combined = combine(value, tile.shfl_up(value, step));
        return inclusive_scan<2 * step>(tile, tile.thread_rank() >= step ? combined : value, combine);
    }
}
template <unsigned threads, class Parent, class T, class Operator = plus<T>>
__WRAPPER T exclusive_scan(const thread_block_tile<threads, Parent>& tile, T value, Operator combine = {}) {
    T before = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
    return tile.thread_rank() ? before : T();
}

}
