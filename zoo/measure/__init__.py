"""Times kernels on the local OpenCL devices. It is PyOpenCL's only user, and needs no torch."""
