_target_: zoo.datamodules.coarsening.Coarsening
