_target_: zoo.datamodules.launches.Launches
# For task=runtime: the number of configurations that are drawn from gemm and from convolution, or all
sample: 1000
seed: 0
