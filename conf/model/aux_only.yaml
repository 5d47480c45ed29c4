# @package _global_
# Extra trees on the auxiliary inputs alone: the score to be had without reading the code.
defaults:
  - override /representation: none

model:
  _target_: zoo.models.forest.AuxOnly
  trees: 300
  min_samples_leaf: 1
