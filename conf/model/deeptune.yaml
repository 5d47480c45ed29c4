# @package _global_
# DeepTune, of Cummins et al., PACT 2017.
defaults:
  - override /representation: tokens

model:
  _target_: zoo.models.lstm.LSTM
  embedding: 64
  width: 64
  layers: 2
  head: [32]
  max_length: 1024
  pretrained: false
  aux_bins: 16
trainer:
  max_epochs: 25
