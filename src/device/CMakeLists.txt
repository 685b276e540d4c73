find_package(fmt REQUIRED)

# The CUDA plug-in links this too, so it takes only headers from base.
ossicle_library(USES fmt::fmt HEADERS_OF base)
set_target_properties(ossicle_device PROPERTIES POSITION_INDEPENDENT_CODE ON
  DISABLE_PRECOMPILE_HEADERS ON)
