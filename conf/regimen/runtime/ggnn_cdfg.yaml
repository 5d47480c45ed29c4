# @package _global_
# How the networks learn times. Their errors on the validation rows give their intervals.
validation: 0.1
model:
  aux_bins: 4
