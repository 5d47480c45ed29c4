# @package _global_
# For times, the perceptron is trained as the other networks are, and has their head.
defaults:
  - /regimen/no_model@_global_
  - /regimen/runtime/ggnn_cdfg@_global_

model:
  _target_: zoo.models.perceptron.Perceptron
  hidden: [32]
  head: [32]
