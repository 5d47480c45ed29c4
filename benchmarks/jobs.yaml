# The jobs behind the tables of the README and the docs, in the order in which `record.py --run`
# takes them. Each piece is a list of sweeps, and each sweep is the overrides of one `zoo -m`.
cheap:
  - task=devmap model=fusion,forest,aux_only,grewe split=random,kernel,application,suite
  - task=devmap model=random split=random,kernel,application,suite seed=0-2
  - task=devmap model=fusion,forest,aux_only,grewe split=random datamodule.transfer=published
  - task=coarsening model=fusion,forest,magni,random split.by=kernel
  - task=devmap datamodule=starter split=application model=fusion,forest,aux_only,random
  - task=fpga_energy platform=stratix5_gtx980 model=fusion,forest,lvq,mlp,rbf,random split=subsample,application
  # Table III of FPT 2018
  - task=fpga_energy platform=stratix5_gtx980 model=lvq model.log=false seed=0-2
  - task=fpga_energy platform=stratix5_gtx980 model=lvq model.log=false representation.features=[lp,nmi] seed=0-2
  - task=fpga_energy platform=stratix5_gtx980 model=lvq model.log=false model.neurons=8 representation.features=[lp,noi,nmi,fpops,bars] seed=0-2
  - task=fpga_energy platform=stratix5_gtx980 model=mlp model.log=false representation.features=[lp,noi,nmi,fpops,bars] seed=0-2
  - task=fpga_energy platform=stratix5_gtx980 model=mlp model.log=false model.hidden=[5,5] representation.features=[lp,nmi] seed=0-2
  - task=fpga_energy platform=stratix5_gtx980 model=rbf model.log=false model.ridge=1e-10 representation.features=[lp,noi,nmi,fpops,bars] seed=0-2
  - task=fpga_energy platform=stratix5_gtx980 model=rbf model.log=false model.ridge=1e-10 model.spread=0.03 seed=0-2

roofline:
  - task=devmap datamodule=starter,starter_calibrated,pyschedcl split=application model=roofline task.estimates=true
  - task=devmap datamodule=starter,starter_calibrated,pyschedcl split=application model=forest representation=work,sizes task.estimates=true
  - task=fpga_energy platform=stratix5_gtx980 split=application model=roofline task.energy_scale=log
  - task=fpga_energy platform=stratix5_gtx980 split=application model=forest representation=work,sizes task.energy_scale=log
  - task=coarsening datamodule=starter_coarsening split=application model=roofline
  - task=coarsening datamodule=starter_coarsening split=application model=forest representation=work,sizes
  - task=devmap datamodule=clgen split=application split.folds=4 model=roofline task.estimates=true
  - task=devmap datamodule=clgen split=application split.folds=4 model=forest representation=work,sizes task.estimates=true

# With `cheap`, this completes the README's table.
readme:
  - task=devmap model=ggnn_ast,ggnn_cdfg split=application
  - task=devmap model=ggnn_ast,ggnn_cdfg split=random
  - task=devmap model=ggnn_ast,ggnn_cdfg split=suite
  - task=coarsening model=ggnn_ast,ggnn_cdfg split.by=kernel
  - task=devmap datamodule=starter split=application model=ggnn_ast,ggnn_cdfg

# The shipped checkpoints' jobs, where they differ from the others.
cards:
  - task=coarsening model=fusion,forest,ggnn_ast,ggnn_cdfg split.by=kernel task.confidence=0.9
  - task=fpga_energy model=fusion,forest,lvq,mlp,rbf split=application task.energy_scale=log

sequences:
  - task=devmap model=deeptune,inst2vec split=application

# `fusion` draws nothing at random on this data.
seeds:
  - task=devmap model=ggnn_ast,ggnn_cdfg,forest,aux_only split=application,random,suite seed=1-2
  - task=coarsening model=ggnn_ast,ggnn_cdfg,forest,magni,random split.by=kernel seed=1-2
  - task=fpga_energy platform=stratix5_gtx980 model=forest,lvq,mlp,random split=subsample,application seed=1-2

paper:
  - task=devmap platform=amd fold=0 model=aux_only,deeptune,inst2vec,ggnn_ast,ggnn_cdfg
  - task=devmap platform=amd fold=0 model=deeptune_paper
  - task=devmap platform=amd fold=0 model=inst2vec_paper
  - task=devmap platform=amd fold=0 model=ggnn_ast_paper
  - task=devmap platform=amd fold=0 model=ggnn_cdfg_paper

# For the verdicts on CC 2020's claims.
claims:
  - task=coarsening model=ggnn_ast,ggnn_cdfg,deeptune,inst2vec,magni
  - task=coarsening model=ggnn_ast representation=ast
  - task=devmap model=deeptune,inst2vec split=random,suite
  - task=devmap model=ggnn_ast representation=ast split=random,suite

rest:
  - task=coarsening model=deeptune,deeptune_transfer,inst2vec split.by=kernel
  - task=coarsening model=ggnn_cdfg representation=cfg,cdfg,cdfg_call,programl
  - task=fpga_energy platform=stratix5_gtx980 model=ggnn_ast,ggnn_cdfg split=application
  - task=devmap model=ggnn_cdfg representation=programl split=random,suite
  - task=devmap model=ggnn_cdfg representation=cfg,cdfg,cdfg_call split=random,suite
  - task=devmap model=ggnn_ast,ggnn_cdfg split=kernel

# The leak's worth, with the seeds that the runs without it have.
leak:
  - task=devmap model=forest,aux_only split=random datamodule.transfer=published seed=1-2
  - task=devmap model=deeptune,inst2vec split=random datamodule.transfer=published
  - task=devmap model=ggnn_ast,ggnn_cdfg split=random datamodule.transfer=published seed=0-2
  - task=devmap model=ggnn_ast,ggnn_cdfg,deeptune,inst2vec split=suite datamodule.transfer=published

# The ten seeds of CC 2020.
ten_seeds:
  - task=devmap model=ggnn_ast,ggnn_cdfg split=random seed=0-9

# The cost model on current GPUs.
gpus:
  - task=runtime datamodule=hecbench,polybench split=application model=roofline
  - task=runtime datamodule=hecbench split=device split.folds=5 model=roofline
  - task=runtime datamodule=launches split=suite fold=[gemm,convolution] model=roofline

# Models of times are paired with the `roofline` of their own sweep.
contest:
  - task=runtime datamodule=starter model=roofline,ggnn_cdfg,ggnn_ast,deeptune,inst2vec,mlp,forest
  - task=runtime datamodule=hecbench split.folds=4 model=roofline,ggnn_cdfg,ggnn_ast,deeptune,inst2vec,mlp,forest
