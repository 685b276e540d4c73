ossicle_library(USES base device)
