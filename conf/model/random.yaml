# @package _global_
# A fair die.
defaults:
  - override /representation: none

model:
  _target_: zoo.models.blind.Random
