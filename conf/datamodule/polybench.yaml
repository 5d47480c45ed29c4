_target_: zoo.datamodules.polybench.Polybench
