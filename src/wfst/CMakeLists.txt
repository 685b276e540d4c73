ossicle_library(USES device lattice search)
