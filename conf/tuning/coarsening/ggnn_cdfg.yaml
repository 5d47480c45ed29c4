# @package _global_
defaults:
  - /tuning/coarsening/ggnn_ast@_global_
