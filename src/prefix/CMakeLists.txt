ossicle_library(USES lm search)
