# @package _global_
defaults:
  - override /representation: opcount

model:
  _target_: zoo.models.lvq.LVQ
  neurons: 4  # Raised to the number of classes where that is larger.
  rate: 0.01
  log: true  # false scales the inputs as the paper does, linearly.

trainer:
  max_epochs: 50
