ossicle_library(USES lm search HIDES align)
