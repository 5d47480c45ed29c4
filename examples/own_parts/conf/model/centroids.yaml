# @package _global_
defaults:
  - override /representation: count

model:
  _target_: lab.Centroids
trainer:
  max_epochs: 30
