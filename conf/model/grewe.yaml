# @package _global_
# The decision tree of Grewe et al., CGO 2013.
defaults:
  - override /representation: grewe

model:
  _target_: zoo.models.grewe.Grewe
  max_depth: 5
  min_samples_leaf: 5
