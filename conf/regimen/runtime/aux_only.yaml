# @package _global_
defaults:
  - /pairing/runtime/sizes@_global_
