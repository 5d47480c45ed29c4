_target_: zoo.datamodules.splits.Random
folds: 10
# 204 gives the published folds.
seed: 204
