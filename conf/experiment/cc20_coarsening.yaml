# @package _global_
# Figure 11 and table 2 of Brauckmann et al., CC 2020. Add seed=0-9 for its ten repeats.
defaults:
  - override /task: coarsening

sweeps:
  - model=static,random,magni,deeptune,deeptune_transfer,inst2vec,ggnn_ast,ggnn_cdfg
