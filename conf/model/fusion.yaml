# @package _global_
# The zoo's own model: a Gaussian process on a kernel's traits and its launch sizes.
defaults:
  - override /representation: traits

model:
  _target_: zoo.models.fusion.Fusion
  # transfer is also divided and multiplied by those of these features that there are
  ratios: [instructions, work, bytes]
  # Candidates, among which each fit's own training rows decide
  slopes: [2.0, 0.0]
  cautions: [0.25, 0.0, 0.5]
