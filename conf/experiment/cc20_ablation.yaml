# @package _global_
# Figure 12 of Brauckmann et al., CC 2020. Add seed=0-9 for its ten repeats.
sweeps:
  - task=devmap split=random,suite model=ggnn_ast representation=ast,ast_df
  - task=devmap split=random,suite model=ggnn_cdfg representation=cfg,cdfg,cdfg_call,cdfg_call_mem
  - task=devmap split=random,suite model=aux_only
  - task=coarsening model=ggnn_ast representation=ast,ast_df
  - task=coarsening model=ggnn_cdfg representation=cfg,cdfg,cdfg_call,cdfg_call_mem
