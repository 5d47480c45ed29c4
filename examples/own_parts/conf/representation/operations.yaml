_target_: lab.Operations
