pkg_check_modules(feat_highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

ossicle_library(USES audio HIDES PkgConfig::feat_highway)

# At -O2, GCC leaves a loop over a row scalar unless it knows the row's length.
target_compile_options(ossicle_feat PRIVATE -ftree-vectorize)
set_target_properties(ossicle_feat PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
