# @package _global_
# The cascade of Magni et al., PACT 2014.
defaults:
  - override /representation: magni

model:
  _target_: zoo.models.magni.Magni
  hidden: 10
  penalty: 0.1
