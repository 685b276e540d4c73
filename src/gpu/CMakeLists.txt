ossicle_library(USES base device HIDES cpu ${CMAKE_DL_LIBS})
