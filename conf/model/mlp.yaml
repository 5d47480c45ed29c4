# @package _global_
defaults:
  - override /representation: opcount

model:
  _target_: zoo.models.mlp.MLP
  hidden: [5]
  validation: 0.15  # The share of the training rows that only decides when to stop.
  patience: 6
  log: true  # false scales the inputs as the paper does, linearly.

trainer:
  max_epochs: 1000
