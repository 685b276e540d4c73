ossicle_library(USES audio feat)

# At -O2, GCC leaves a loop over a row scalar unless it knows the row's length.
target_compile_options(ossicle_augment PRIVATE -ftree-vectorize)
set_target_properties(ossicle_augment PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
