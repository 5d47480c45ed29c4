"""Time kernels on the local OpenCL devices. The only user of PyOpenCL, and free of torch."""
