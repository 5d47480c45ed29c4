# @package _global_
defaults:
  - override /datamodule: starter
  - override /split: application

inputs: work
task:
  _target_: zoo.tasks.runtime.Runtime
  learning_rate: 0.005
  weight_decay: 0.01
  schedule: one_cycle
  clip: 1.0
  batch_size: 16
  # On log time: huber, squared, or ranking, which adds the order within each tuning space to huber
  loss: huber
  # Learn a factor on the estimate of roofline, which is then fitted inside each fold
  residual: false
