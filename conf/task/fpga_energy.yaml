# @package _global_
defaults:
  - override /datamodule: fpga_energy
  - override /split: subsample

task:
  _target_: zoo.tasks.fpga_energy.Energy
  learning_rate: 0.005
  weight_decay: 0.01
  schedule: one_cycle
  clip: 1.0
  batch_size: 16
  side_weight: 0.2
  # linear, as in the paper, or log
  energy_scale: linear
