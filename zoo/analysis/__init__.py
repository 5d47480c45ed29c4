"""A compiler's analyses of IR: control flow, loops, memory accesses and execution counts."""
