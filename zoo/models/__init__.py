"""One architecture per file, with no training loop and no I/O."""
