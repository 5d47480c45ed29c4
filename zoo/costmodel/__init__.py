"""A launch's time on a device, from its counts and the device's profile, with NumPy alone.

`host`, `cpu`, `gpu` and `fpga` give the terms, and `timing` combines them. `fitting` learns how
efficient devices are at each term, `spread` how far estimates err, and `fitted` holds both.
"""
