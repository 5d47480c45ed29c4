# @package _global_
# GNN-CDFG of Brauckmann et al., CC 2020.
defaults:
  - override /representation: cdfg_call_mem

model:
  _target_: zoo.models.ggnn.GGNN
  state: 32
  hidden: [64, 64]
  readout: 64
  rounds: 4
  summary: [32, 32, 32]
  head: [32]
  squash: true
  aux_bins: 16
  batch_norm: true
  compress: true
trainer:
  max_epochs: 40
