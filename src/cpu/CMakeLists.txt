pkg_check_modules(cpu_highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

ossicle_library(USES base device HIDES PkgConfig::cpu_highway)

# The shared formulas use arithmetic operators, which vectors of unknown size lack.
target_compile_definitions(ossicle_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# Device::AddScaled rounds its product, which a compiler for Arm would fuse with the sum.
set_source_files_properties(cpu-device.cc
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)

# Every tile of every kernel for int8 must round its sums alike.
set_source_files_properties(strip-kernel.cc strip-kernel-avx2.cc strip-kernel-avx512.cc
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
