_target_: zoo.datamodules.convolution.Convolution
# The number of configurations that are drawn, or all
sample: 1000
seed: 0
