# @package _global_
# Each tree has a leaf for every measured time, which makes it slow to grow.
model:
  trees: 100
