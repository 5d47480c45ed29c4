# @package _global_
# DeepTune, starting from the embedding and LSTMs that it learned on device mapping.
defaults:
  - deeptune
  - _self_

pretrained: deeptune-devmap-nvidia
