"""Argument handling and terminal output, one file per command."""
