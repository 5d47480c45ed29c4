# Offline unless WANDB_MODE=online.
_target_: zoo.tracking.wandb.WandbTracker
project: kernel-zoo
entity: null
