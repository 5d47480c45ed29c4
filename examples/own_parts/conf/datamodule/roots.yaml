_target_: lab.Roots
