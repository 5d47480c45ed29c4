/* CUB's reductions of a warp and of a block, by its default method: shuffles within each warp, and
 * then one thread that combines the warps' results. The rest of CUB is not counted. */
#pragma once

namespace cub {

struct Sum { template <class T> __WRAPPER T operator()(const T& x, const T& y) const { return x + y; } };
struct Min { template <class T> __WRAPPER T operator()(const T& x, const T& y) const { return y < x ? y : x; } };
struct Max { template <class T> __WRAPPER T operator()(const T& x, const T& y) const { return x < y ? y : x; } };
template <class Key, class Value> struct KeyValuePair { Key key; Value value; };
struct ArgMax {
    template <class Pair> __WRAPPER Pair operator()(const Pair& x, const Pair& y) const {
        return x.value < y.value || (x.value == y.value && y.key < x.key) ? y : x;
    }
};
enum BlockReduceAlgorithm { BLOCK_REDUCE_WARP_REDUCTIONS };

/* A struct is shuffled a word at a time. */
template <size_t word = 0, class T> __WRAPPER T __zoo_shuffled(T value, int by) {
    if constexpr (__is_arithmetic(T)) return __shfl_down(value, by);
    else if constexpr (4 * word >= sizeof(T)) return value;
    else {
        ((int*)&value)[word] = __shfl_down(((int*)&value)[word], by);
        return __zoo_shuffled<word + 1>(value, by);
    }
}

template <class T, int threads = warpSize> struct WarpReduce {
    struct TempStorage {};
    __WRAPPER WarpReduce(TempStorage&) {}
    template <int step = 1, class Operator> static __WRAPPER T Reduce(T value, Operator combine, int = threads) {
        if constexpr (step >= threads) return value;
        else return Reduce<2 * step>(combine(value, __zoo_shuffled(value, step)), combine);
    }
    static __WRAPPER T Sum(T value, int = threads) { return Reduce(value, cub::Sum()); }
};

template <class T, int width, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int height = 1, int depth = 1>
struct BlockReduce {
    static constexpr int warps = (width * height * depth + warpSize - 1) / warpSize;
    struct TempStorage { alignas(T) char results[warps * sizeof(T)]; };
    T* results;
    __WRAPPER BlockReduce(TempStorage& storage) : results((T*)&storage) {}
    __WRAPPER BlockReduce() {
        __shared__ TempStorage storage;
        results = (T*)&storage;
    }
    template <int warp = 1, class Operator> __WRAPPER T combined(T value, Operator combine) {
        if constexpr (warp >= warps) return value;
        else return combined<warp + 1>(combine(value, results[warp]), combine);
    }
    template <class Operator> __WRAPPER T Reduce(T value, Operator combine, int = 0) {
        unsigned rank = __zoo_groups::thread_block::thread_rank();
        value = WarpReduce<T>::Reduce(value, combine);
        if (rank % warpSize == 0) results[rank / warpSize] = value;
        __syncthreads();
        return rank == 0 ? combined(value, combine) : value;
    }
    __WRAPPER T Sum(T value, int = 0) { return Reduce(value, cub::Sum()); }
};

}
