# @package _global_
defaults:
  - /tuning/coarsening/ggnn_ast@_global_
  - _self_

trainer:
  max_epochs: 500
