# @package _global_
defaults:
  - /regimen/runtime/ggnn_cdfg@_global_
