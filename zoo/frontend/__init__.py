"""Sources to syntax trees and LLVM IR. The only user of libclang, clang and llvmlite."""

from zoo.frontend.kernels import is_optimised, kernels_of, kernels_of_all

__all__ = ["is_optimised", "kernels_of", "kernels_of_all"]
