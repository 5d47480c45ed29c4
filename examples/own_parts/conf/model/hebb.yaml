# @package _global_
defaults:
  - override /representation: count

model:
  _target_: lab.Hebb
trainer:
  max_epochs: 30
