# @package _global_
# The LSTM on frozen statement vectors of Ben-Nun et al., NeurIPS 2018, at a third of its width.
defaults:
  - override /representation: inst2vec

model:
  _target_: zoo.models.lstm.LSTM
  embedding: 200
  width: 64
  layers: 2
  head: [32]
  max_length: 1024
  pretrained: true
  aux_bins: 16
trainer:
  max_epochs: 25
