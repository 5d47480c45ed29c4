"""A compiler's analyses of IR: control flow, loops, memory accesses and execution counts.

The modules of this folder need no launch. `dominators`, `loops`, `spaces`, `accesses` and
`operations` serve all that follows. `trips`, `integers`, `strides`, `numbering` and `dependences`
define the representations `opcount`, `traits` and `cdfg`, which describe code for any launch.

The three packages count what one launch executes, and each builds on the one before:

- `symbolic` turns a kernel's values and branches into terms over its arguments, ids and iterations.
- `counting` sums those terms over a launch, which gives each block's execution count.
- `work` multiplies the counts by what each instruction costs. Start reading at `work.account`.
"""
