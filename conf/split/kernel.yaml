_target_: zoo.datamodules.splits.Grouped
by: kernel
folds: 10
seed: 204
