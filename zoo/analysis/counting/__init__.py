"""Execution counts: sums of path conditions over the ids and iterations of a launch.

`counter.ExecutionCounter` is the entry. It simplifies conditions with `overflow`, sums them with
`sums`, and finds idle lanes with `warps`. Terms are evaluated at points by `points` and over
intervals by `ranges`. `linear` and `periods` recognise the conditions that need no enumeration.
"""
