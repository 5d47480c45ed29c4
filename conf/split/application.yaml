_target_: zoo.datamodules.splits.Grouped
by: application
folds: 10
seed: 204
