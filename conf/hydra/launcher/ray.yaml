_target_: zoo.sweep.ray_launcher.RayLauncher
# null: RAY_ADDRESS, or else the cluster started on this machine, or else a new local one.
address: null
# null: what `threads` and `workers` ask for.
cpus_per_job: null
gpus_per_job: 0
