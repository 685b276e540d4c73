pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET GLOBAL sndfile)
pkg_check_modules(mpg123 REQUIRED IMPORTED_TARGET GLOBAL libmpg123>=1.27)
pkg_check_modules(soxr REQUIRED IMPORTED_TARGET GLOBAL soxr)

ossicle_library(USES io HIDES PkgConfig::sndfile PkgConfig::mpg123 PkgConfig::soxr)

# At -O2, GCC leaves a loop over a row scalar unless it knows the row's length.
target_compile_options(ossicle_audio PRIVATE -ftree-vectorize)
set_target_properties(ossicle_audio PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
