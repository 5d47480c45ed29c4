# @package _global_
# Figures 8 and 9 and table 1 of Brauckmann et al., CC 2020. Add seed=0-9 for its ten repeats.
defaults:
  - override /task: devmap

sweeps:
  - model=static,random,aux_only,grewe,deeptune,inst2vec,ggnn_ast,ggnn_cdfg split=random
