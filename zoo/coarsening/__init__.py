"""Thread coarsening, from OpenCL C to OpenCL C.

After Magni, Dubach and O'Boyle: "A large-scale cross-architecture evaluation of thread-coarsening"
(SC 2013), and "Automatic optimization of thread-coarsening for graphics processors" (PACT 2014).

A "copy" is one of the original work-items that a coarsened work-item stands for. `reading` gives a
kernel's statements, `structure` removes its returns, and `divergence` finds what differs between
the copies. `writer` then writes all copies together, and has `printer` write what one runs alone.
"""

from zoo.coarsening.geometry import coarsen_launch
from zoo.coarsening.transform import coarsen

__all__ = ["coarsen", "coarsen_launch"]
