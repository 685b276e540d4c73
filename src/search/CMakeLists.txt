ossicle_library(USES lang)
