"""Decide where an OpenCL kernel should run, without running it."""

__version__ = "0.1.0"
