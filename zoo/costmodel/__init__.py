"""A launch's time on a device, from its counts and the device's profile, with NumPy alone.

Start reading at `fitted.Fitted.estimate`. docs/roofline.md explains the model.

- Estimating: `host`, `cpu`, `gpu` and `fpga` turn counts into terms of time, and `timing` combines
  them. A GPU's terms also depend on its `occupancy`.
- Learning: `fitting` finds how efficient devices are at each term, and `spread` how far estimates
  err. `learning` runs both, `fitted` holds the result, and `storage` writes and reads it.
- Explaining: `causes` detects what slows a launch, `findings` prices it, and `utilisation` sets the
  launch's rates beside the device's peaks.

Many functions take two sets of counts. `whole` has those of entire launches, which decide such
things as the occupancy. `work` has those to be priced, and is `whole` or one source line's part.
"""
