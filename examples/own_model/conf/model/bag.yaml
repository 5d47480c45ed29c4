# @package _global_
defaults:
  - override /representation: tokens

model:
  _target_: bag.Bag
  width: 32
trainer:
  max_epochs: 30
