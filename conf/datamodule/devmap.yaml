_target_: zoo.datamodules.devmap.Devmap
