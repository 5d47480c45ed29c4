# @package _global_
# GNN-CDFG, trained as in the artifact of Brauckmann et al., CC 2020.
defaults:
  - ggnn_cdfg
  - _self_

model:
  squash: false
  aux_bins: 1
  batch_norm: false
task:
  learning_rate: 0.0005
  weight_decay: 0.0
  schedule: constant
  batch_size: 64
trainer:
  max_epochs: 1500
