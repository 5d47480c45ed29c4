#define UNROLLED _Pragma("unroll 2")

__attribute__((reqd_work_group_size(64, 1, 1))) __attribute__((num_simd_work_items(4)))
__attribute__((num_compute_units(2))) __attribute__((max_global_work_dim(1)))
__kernel void intel(__global __attribute__((buffer_location("DDR"))) float* restrict data) {
    __local float __attribute__((memory("MLAB"), numbanks(8), bankwidth(16), doublepump)) tile[64];
    float __attribute__((register)) sum = 0;
#pragma unroll
#pragma ivdep array(data)
    fill: for (int i = 0; i < 64; i++) tile[i] = data[i];
#pragma loop_coalesce 2
#pragma ii 1
    UNROLLED
    add: for (int i = 0; i < 64; i++) sum += tile[i];
    data[0] = sum;
}

__kernel __attribute__((xcl_dataflow)) __attribute__((vec_type_hint(int4)))
void xilinx(__global int* data) {
    int line[16] __attribute__((xcl_array_partition(cyclic, 4, 1)));
    __attribute__((xcl_pipeline_loop(1))) __attribute__((opencl_unroll_hint(4)))
    load: for (int i = 0; i < 16; i++) {
#pragma HLS PIPELINE II=1
        line[i] = data[i];
    }
    __attribute__((xcl_pipeline_workitems)) { data[0] = line[3]; }
}
