"""CUDA and HIP to the same LLVM IR as OpenCL C, with the bundled clang and no toolkit.

`headers` precompiles the built-ins, `compiler` preprocesses and compiles a program, `pruning` cuts
out what does not compile, `lowering` rewrites the IR, and `names` finds a kernel by its name.
"""
