"""Analyses of one function: dominators, loops, integers, trip counts and strides."""
