/* The integer intrinsics. */

__PURE int __mul24(int, int) __OPENCL(mul24, "ii");
__PURE unsigned __umul24(unsigned, unsigned) __OPENCL(mul24, "jj");
__PURE int __mulhi(int, int) __OPENCL(mul_hi, "ii");
__PURE unsigned __umulhi(unsigned, unsigned) __OPENCL(mul_hi, "jj");
__PURE long long __mul64hi(long long, long long) __OPENCL(mul_hi, "ll");
__PURE unsigned long long __umul64hi(unsigned long long, unsigned long long) __OPENCL(mul_hi, "mm");
__PURE int __hadd(int, int) __OPENCL(hadd, "ii");
__PURE unsigned __uhadd(unsigned, unsigned) __OPENCL(hadd, "jj");
__PURE int __rhadd(int, int) __OPENCL(rhadd, "ii");
__PURE unsigned __urhadd(unsigned, unsigned) __OPENCL(rhadd, "jj");
__PURE int __clz(int) __OPENCL(clz, "i");
__PURE int __popc(unsigned) __OPENCL(popcount, "j");
__PURE unsigned __brev(unsigned) __OPENCL(bit_reverse, "j");
__PURE unsigned long long __brevll(unsigned long long) __OPENCL(bit_reverse, "m");

__PURE long __zoo_clz(long) __OPENCL(clz, "l");
__PURE long __zoo_popcount(long) __OPENCL(popcount, "l");
__PURE int __zoo_ctz(int) __OPENCL(ctz, "i");
__PURE long __zoo_ctz(long) __OPENCL(ctz, "l");
__PURE unsigned __zoo_distance(int, int) __OPENCL(abs_diff, "ii");
__PURE unsigned __zoo_distance(unsigned, unsigned) __OPENCL(abs_diff, "jj");
__WRAPPER int __clzll(long long x) { return __zoo_clz(x); }
__WRAPPER int __popcll(unsigned long long x) { return __zoo_popcount(x); }
__WRAPPER int __ffs(int x) { return (__zoo_ctz(x) + 1) * (x != 0); }
__WRAPPER int __ffsll(long long x) { return (__zoo_ctz((long)x) + 1) * (x != 0); }
__WRAPPER unsigned __sad(int x, int y, unsigned sum) { return __zoo_distance(x, y) + sum; }
__WRAPPER unsigned __usad(unsigned x, unsigned y, unsigned sum) { return __zoo_distance(x, y) + sum; }

__WRAPPER unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return __builtin_elementwise_fshl(high, low, shift);
}
__WRAPPER unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return __builtin_elementwise_fshr(high, low, shift);
}
__WRAPPER unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long)high << 32 | low) << min(shift, 32u) >> 32;
}
__WRAPPER unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long)high << 32 | low) >> min(shift, 32u);
}
/* A permutation of bytes is one instruction, which `bitselect` stands for. Its value is not
   followed, and the free `shuffle2` sees to that. */
__PURE unsigned __zoo_select_bits(unsigned, unsigned, unsigned) __OPENCL(bitselect, "jjj");
__PURE unsigned __zoo_shuffle_bytes(unsigned, unsigned, unsigned) __OPENCL(shuffle2, "jjj");
__WRAPPER unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    return __zoo_select_bits(__zoo_shuffle_bytes(low, high, selector), high, selector);
}

__PURE int __dp4a(int, int, int) __OPENCL(dot_acc_sat_4x8packed_ss_int, "jji");
__PURE unsigned __dp4a(unsigned, unsigned, unsigned) __OPENCL(dot_acc_sat_4x8packed_uu_uint, "jjj");
__WRAPPER int __dp4a(char4 x, char4 y, int sum) {
    return __dp4a(__builtin_bit_cast(int, x), __builtin_bit_cast(int, y), sum);
}
__WRAPPER unsigned __dp4a(uchar4 x, uchar4 y, unsigned sum) {
    return __dp4a(__builtin_bit_cast(unsigned, x), __builtin_bit_cast(unsigned, y), sum);
}
