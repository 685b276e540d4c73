ossicle_library(USES model parallel)
