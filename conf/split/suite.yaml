_target_: zoo.datamodules.splits.Grouped
by: suite
# One fold for each suite.
folds: null
seed: 204
