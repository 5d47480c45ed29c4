# Offline unless WANDB_MODE=online.
_target_: zoo.tracking.wandb.WandbTracker
# By default WANDB_PROJECT or kernel-zoo, and WANDB_ENTITY or your login's
project: null
entity: null
# Seconds to wait for the server at each step, before the rest is logged offline
timeout: 20
