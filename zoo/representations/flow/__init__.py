"""Analyses of IR that representations share: control flow, integers, operations and accesses."""
