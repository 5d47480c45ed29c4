# @package _global_
# A control reads no code, and so gets none of the counts that come from it.
inputs: launch
