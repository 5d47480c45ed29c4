"""HeCBench's CUDA kernels, as FLOPBench profiled them, and what this project adds to them."""

from pathlib import Path

SELECTION = Path(__file__).with_name("selection.json")
"""The kernels that are taken, with their files and flags, and why each other one is left out."""
ARGUMENTS = Path(__file__).with_name("arguments.json")
"""Scalar arguments and dynamic shared memory, model-labelled from the host code."""
