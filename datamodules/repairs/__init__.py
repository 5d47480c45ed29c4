"""Repairs of published sources that an identifier-renaming tool damaged.

They belong to those data sets alone. A user's kernel that does not compile is an error.
"""
