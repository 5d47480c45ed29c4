# @package _global_
# Each tree has a leaf for every measured time, so fewer of them cost as much.
model:
  trees: 100
