# @package _global_
# The small network of Brauckmann et al., CC 2020, section 5.2.
model:
  state: 4
  hidden: []
  readout: 8
  summary: []
  head: [4]
# One batch is a whole epoch here.
trainer:
  max_epochs: 100
