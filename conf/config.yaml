# Later entries override earlier ones: a task picks its data and split, a model its representation.
defaults:
  - _self_
  - hydra/zoo
  - datamodule: devmap
  - representation: none
  - split: random
  - trainer: default
  - callbacks: none
  - logger: wandb
  - task: devmap
  - model: ggnn_cdfg
  - optional pairing: ${task}/${representation}
  - optional regimen: ${task}/${model}
  - optional tuning: ${datamodule}/${model}
  - optional protocol: ${datamodule}/${split}
  - experiment: null

# all, or one of the data set's platforms
platform: all
# Seeds initialisation and batching. split.seed redraws the folds.
seed: 0
# all, or some by number or by the name of what they hold out: 3, gemm, [gemm,convolution]
fold: all
# What a model gets beside its representation. aux: the data set's own inputs. launch: also the
# launch's sizes and the device's figures. work: those and the work counts.
inputs: aux
# The share of the training rows that is held out for validation, in whole groups of the split
validation: 0
# The folder for everything that is written; by default a new one under outputs/
out: null
# Threads for one fit. Predictions can change with this number, so no launcher changes it.
threads: 1
# Processes that share a slow job's folds; by default, as many as there are free cores
workers: null
# Also cross-validate within each fold's training rows, for a nested choice among settings
inner_folds: 0
# Also fit on all rows, and save a checkpoint for each platform
save: false
# Start from the encoder of this checkpoint
pretrained: null
