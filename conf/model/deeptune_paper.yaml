# @package _global_
# The sizes and the training of the model's own paper.
defaults:
  - deeptune
  - _self_

model:
  aux_bins: 1
task:
  learning_rate: 0.001
  weight_decay: 0.0
  schedule: constant
  batch_size: 64
trainer:
  max_epochs: 50
