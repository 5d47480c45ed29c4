n_trials: 20
# Trials that are proposed, and run, at a time
n_jobs: 1
# val_accuracy, val_speedup or val_loss; for times, val_error_factor, val_within_2x or val_loss.
# By default, the task's main score.
metric: null
# Follows from the metric
direction: null
sampler:
  _target_: optuna.samplers.TPESampler
  seed: 0
# The search space, for an experiment file: `task.learning_rate: tag(log, interval(1e-4, 1e-1))`
params: {}
