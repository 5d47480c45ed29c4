_target_: zoo.datamodules.fpga_energy.FpgaEnergy
