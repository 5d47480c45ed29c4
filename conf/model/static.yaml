# @package _global_
# The best fixed choice on the training rows.
defaults:
  - override /representation: none

model:
  _target_: zoo.models.blind.Static
