# @package _global_
defaults:
  - override /representation: opcount

model:
  _target_: zoo.models.rbf.RBF
  spread: 0.07
  ridge: 1.0e-3  # Keeps near-equal rows of different classes from causing huge weights.
  max_units: 1024
  log: true  # false scales the inputs as the paper does, linearly.

trainer:
  max_epochs: 1
