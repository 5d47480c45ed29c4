# @package _global_
defaults:
  - /tuning/coarsening/ggnn_ast_paper@_global_
