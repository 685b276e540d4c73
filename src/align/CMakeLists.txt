ossicle_library(USES search)
