global atomic_int launches = ATOMIC_VAR_INIT(0);

void twice(float* value) { *value *= 2; }

kernel void modern(global float* data, read_only pipe int in, write_only pipe int out,
                   read_write image2d_t image) {
    int packet;
    if (read_pipe(in, &packet) == 0) write_pipe(out, &packet);
    twice(data + get_global_linear_id());
    data[0] = work_group_reduce_add(data[1]) + sub_group_shuffle(read_imagef(image, (int2)0).x, 1u);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    atomic_fetch_add(&launches, ctz(packet));
    atomic_store_explicit(&launches, 0, memory_order_release, memory_scope_work_group);
    vstore2(vload2(0, data), 1, to_global(data));
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ data[2] = 1; });
}
