"""Symbolic execution of a kernel, done once for all of its launches.

`kernel.SymbolicKernel` walks the IR and holds the result. Values are the terms of `terms`, which
`values` and `formulas` derive from instructions, and `evolution` from the phis of loops. Each block
gets a path condition from `conditions`. `priors` gives a chance to what only a run could decide.
"""
