"""The programs that are versions of one another under different names, as model-labelled tables.

A table gives each family the applications that belong to it, in lower case.
"""

from collections.abc import Mapping

_WITHIN_POLYBENCH = {
    "matrix product": ("2mm", "3mm", "gemm"),
    "matrix by vector": ("atax", "bicg", "mvt"),
    "column means": ("correlation", "covariance"),
}
"""Polybench repeats these kernels in several programs, with other names."""
_ACROSS_DATA_SETS = {
    "matrix product": ("gemm", "2mm", "3mm", "mm", "syrk", "syr2k", "matmul", "wmma"),
    "matrix by vector": ("atax", "bicg", "mvt", "gesummv", "oclmatvecmul", "matvec", "gemv"),
    "2D convolution": (
        *("convolution", "2dconvolution", "convolutionseparable", "dwconv", "winograd"),
        *("filters", "bilateral", "boxfilter"),
    ),
    "sparse matrix by vector": ("spmv", "simplespmv", "amgmk"),
    "transposition": ("transpose", "mt", "matrixt", "warp"),
    "bitonic sort": ("bitonic", "bitonic-sort", "sorting"),
    "prefix sum": ("scan", "scan2", "scan3"),
    "reduction": ("reduction", "reduce"),
    "heat equation": ("heat", "heat2d"),
    "Mandelbrot set": ("mandelbrot", "fractals"),
    "B+ tree": ("bptree", "btree"),
}
"""These add to the programs that have one name in several data sets, as Rodinia's do."""


def _families(table: Mapping[str, tuple[str, ...]], application: str) -> tuple[str, ...]:
    return tuple(family for family, members in table.items() if application.lower() in members)


def within_polybench(application: str) -> tuple[str, ...]:
    """Returns the families that tie a program of Polybench to others with the same kernel."""
    return _families(_WITHIN_POLYBENCH, application)


def across_data_sets(application: str) -> tuple[str, ...]:
    """Returns the families that tie a program to those of other data sets that do the same job."""
    return _families(_ACROSS_DATA_SETS, application)
