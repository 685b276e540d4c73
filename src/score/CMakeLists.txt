ossicle_library(USES io)
