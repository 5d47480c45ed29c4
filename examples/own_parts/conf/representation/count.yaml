_target_: lab.Count
