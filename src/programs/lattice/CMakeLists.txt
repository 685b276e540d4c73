ossicle_programs(
  lattice-1best lattice-add-penalty lattice-align-words-ctc lattice-best-path lattice-copy
  lattice-lmrescore lattice-oracle lattice-prune lattice-scale lattice-to-ctm-conf lattice-to-nbest
  nbest-to-ctm nbest-to-linear
  SHARING lattice-tool.cc USES lattice)
