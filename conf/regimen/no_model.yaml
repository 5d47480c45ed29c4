# @package _global_
# Drops the model's settings, for a regimen that gives it another class.
model: null
