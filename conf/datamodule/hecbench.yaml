_target_: zoo.datamodules.hecbench.datamodule.HecBench
