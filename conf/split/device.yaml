_target_: zoo.datamodules.splits.ByDevice
# With a number, or all, applications are held out too, in that many folds for each device.
folds: null
seed: 204
# The share of each fold's training groups that is learned from
train_share: 1.0
