"""OpenCL C to AST and LLVM IR. The only user of libclang, clang and llvmlite."""
