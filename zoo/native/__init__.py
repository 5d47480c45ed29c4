"""The encoders' training passes in C, compiled for the CPU in hand on first use.

Torch runs a network one whole operation at a time, so layers as narrow as these spend their time
on memory. The C code takes a few dozen rows through all layers while they are in the cache.
"""
