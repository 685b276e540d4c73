ossicle_library(USES graph score)
