# @package _global_
# Extra trees on any vector representation and the auxiliary inputs.
defaults:
  - override /representation: opcount

model:
  _target_: zoo.models.forest.Forest
  trees: 300
  min_samples_leaf: 1
