"""What a launch executes, counted from the kernel's IR without running it."""
