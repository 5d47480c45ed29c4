_target_: lab.Halves
