# @package _global_
# Table II of Perina and Bonato (FPT 2018): 102 setups, 100 draws each, scaled as in the paper.
# MLP and RBF take all features and the two sets with which LVQ did best in the paper's table III.
defaults:
  - override /task: fpga_energy

platform: stratix5_gtx980
inner_folds: 3

sweeps:
  - >-
    model=lvq model.log=false model.neurons=2,4,8
    representation.features=[lp,noi,nmi,fpops,bars,tc,ldep],[lp],[lp,noi],[lp,nmi],[lp,fpops,bars],[lp,noi,nmi,fpops,bars],[lp,noi,nmi,fpops,bars,ldep],[noi,nmi,fpops,bars,ldep],[fpops,bars]
  - >-
    model=mlp model.log=false
    model.hidden=[5],[10],[50],[5,5],[5,10],[5,50],[10,10],[10,50],[50,50],[5,5,5],[5,5,10],[5,5,50],[5,10,10],[5,10,50],[5,50,50],[10,10,10],[10,10,50],[10,50,50],[50,50,50]
    representation.features=[lp,noi,nmi,fpops,bars,tc,ldep],[lp,nmi],[lp,noi,nmi,fpops,bars]
  - >-
    model=rbf model.log=false model.ridge=1e-10 model.spread=0.02,0.03,0.04,0.05,0.06,0.07
    representation.features=[lp,noi,nmi,fpops,bars,tc,ldep],[lp,nmi],[lp,noi,nmi,fpops,bars]
  - model=static
