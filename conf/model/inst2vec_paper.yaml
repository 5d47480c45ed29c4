# @package _global_
# The sizes and the training of the model's own paper.
defaults:
  - inst2vec
  - _self_

model:
  width: 200
  aux_bins: 1
task:
  learning_rate: 0.001
  weight_decay: 0.0
  schedule: constant
  batch_size: 64
trainer:
  max_epochs: 50
