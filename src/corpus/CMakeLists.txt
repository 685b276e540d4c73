ossicle_library(USES augment model parallel)
