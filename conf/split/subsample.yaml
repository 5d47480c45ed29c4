_target_: zoo.datamodules.splits.Subsample
draws: 100
test_share: 0.1667
seed: 204
