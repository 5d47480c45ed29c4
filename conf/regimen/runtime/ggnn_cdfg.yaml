# @package _global_
# How the networks learn times. Their errors on the validation rows give their intervals.
validation: 0.1
model:
  # With the counts there are about 170 inputs, and more bins for each only fit noise.
  aux_bins: 2
  batch_norm: false
trainer:
  max_epochs: 15
