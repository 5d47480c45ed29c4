# @package _global_
# The shipped checkpoints. Each job's folds give its cards their scores on unseen code.
save: true

sweeps:
  - task=runtime datamodule=launches split=application split.folds=3 model=roofline
  - task=devmap datamodule=launches split=application split.folds=3 model=roofline
  - task=runtime datamodule=hecbench split.folds=4 model=ggnn_cdfg
  - task=fpga_energy split=application model=roofline
  - task=coarsening datamodule=starter_coarsening split=application model=roofline
  - task=devmap split=application model=fusion,ggnn_cdfg,ggnn_ast,forest
  - task=devmap split=application model=deeptune,inst2vec platform=nvidia
  - task=coarsening split.by=kernel task.confidence=0.9 model=fusion,ggnn_cdfg,ggnn_ast,forest
  - task=fpga_energy split=application task.energy_scale=log model=fusion,mlp,lvq,rbf,forest
