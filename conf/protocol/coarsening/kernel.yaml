# @package _global_
# As published: leave one kernel out, by name.
split:
  by: name
  folds: null
