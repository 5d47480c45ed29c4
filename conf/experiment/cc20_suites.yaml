# @package _global_
# Figure 10 of Brauckmann et al., CC 2020. Add seed=0-9 for its ten repeats.
defaults:
  - override /task: devmap

sweeps:
  - model=static,random,aux_only,grewe,deeptune,inst2vec,ggnn_ast,ggnn_cdfg split=suite
